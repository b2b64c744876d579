// Everything that the page knows. It lives in this tab's memory, and nowhere else.

export const NO_WISHES = { general: {}, features: {}, target: null, exclude: [] };

export const state = {
  form: null, // the service's description of the features
  view: "form", // or "interview" or "result"
  tab: "options", // or "whatIf" or "privacy"
  audience: null,
  values: {}, // as typed. Only `submit` turns them into something that is sent
  secret: new Set(),
  isChecked: false,
  shared: null, // the submitted case, without its private values
  decision: null,
  wishes: NO_WISHES,
  earlier: [], // wishes, for undo
  explanation: null,
  reasons: {}, // for a suggested change, once asked for
  edits: {},
  trial: null,
  privacy: null,
  interview: null,
  plan: null, // the option to print
  pending: false,
  error: null,
};

let render;
let turn = 0;

export function onChange(callback) {
  render = callback;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  render();
}

/** Run `work` with the page marked as busy. Returns whether it succeeded, and shows why not. */
export async function attempt(work) {
  const own = ++turn;
  update({ pending: true, error: null });
  try {
    await work();
    return true;
  } catch (error) {
    if (!error.code) throw error;
    state.error = error;
    return false;
  } finally {
    update({ pending: turn !== own && state.pending });
  }
}

export const fieldNamed = (name) => state.form.features.find((field) => field.name === name);

export const tastes = () => ({ ...state.form.audiences[state.audience], ...state.wishes.general });

/** A calculated value could give away a private one, so it is then left to the service. */
export const staysHere = (field) => state.secret.has(field.name) || (field.derived && state.secret.size > 0);

export const questions = () => state.form.features.filter((field) => !field.derived);

export const privateCount = () => questions().filter((field) => !isShared(field)).length;

export const isShared = (field) => Object.hasOwn(state.shared.fact, field.name);
