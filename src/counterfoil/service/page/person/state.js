// Everything that the page knows. It lives in this tab's memory, and nowhere else.

import { Refusal } from "../common/api.js";

export const NO_WISHES = { general: {}, features: {}, target: null, exclude: [] };

export const state = {
  form: null, // the service's description of the features
  view: "form", // or "interview" or "result"
  tab: "options", // or "whatIf" or "privacy"
  audience: null,
  values: {}, // as typed. Only `submit` turns them into something that is sent
  secret: new Set(),
  sensitivity: {}, // by feature, where the person has said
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
  pending: 0,
  error: null,
};

let render;

export function onChange(callback) {
  render = callback;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  render();
}

/** Run `work` with the page marked as busy. If it is refused, show why and call `recover`. */
export async function attempt(work, recover) {
  update({ pending: state.pending + 1, error: null });
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === "overtaken") return;
    state.error = error;
    recover?.();
  } finally {
    update({ pending: state.pending - 1 });
  }
}

export const fieldNamed = (name) => state.form.features.find((field) => field.name === name);

export const tastes = () => ({ ...state.form.audiences[state.audience], ...state.wishes.general });

/** A calculated value could give away a private one, so it is then left to the service. */
export const staysHere = (field) =>
  state.secret.has(field.name) || (field.derived && state.secret.size > 0);

/** An interview and the least to share need a decision; a plain number is never settled. */
export const canSettle = () => state.form.outcome.choices.length > 0;

export const questions = () => state.form.features.filter((field) => !field.derived);

export const privateCount = () => questions().filter((field) => !isShared(field)).length;

export const isShared = (field) => Object.hasOwn(state.shared.fact, field.name);
