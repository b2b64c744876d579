// The draft and what is asked of the service. Steps run in order, as each builds on the last.

import { ask } from "../common/api.js";
import { language, setLanguage } from "../common/language.js";

export const state = {
  form: null,
  saved: null, // the file's text, keys and revision
  draft: null,
  wasSaved: false,
  cases: null, // to preview
  newFact: {},
  newTarget: null,
  preview: null,
  pending: 0,
  error: null,
};

const MOST_CASES = 20;
let render;
let queue = Promise.resolve();

export function onChange(callback) {
  render = callback;
}

export function update(changes) {
  Object.assign(state, changes);
  render();
}

export const isChanged = () => state.draft.text !== state.saved.text;

export function load(code) {
  setLanguage(code);
  inTurn(async () => {
    const [form, saved] = await Promise.all([
      ask("schema", { language: code }),
      state.saved ?? ask("admin/policy", {}),
    ]);
    update({
      form,
      saved,
      draft: state.draft ?? saved,
      cases: state.cases ?? form.examples.slice(0, 3),
    });
    await preview();
  });
}

/** `changes` are keys of the policy, where null removes one; or a function of the policy to those. */
export function edit(changes, text) {
  inTurn(async () => {
    if (text !== undefined) state.draft = { ...state.draft, text };
    const keys = typeof changes === "function" ? changes(state.draft.policy) : changes;
    update({ draft: await ask("admin/draft", { text: state.draft.text, changes: keys }) });
    if (state.pending === 1) await preview();
  });
}

export function discard() {
  edit({}, state.saved.text);
}

export function save() {
  inTurn(async () => {
    render();
    const saved = await ask("admin/save", {
      text: state.draft.text,
      revision: state.saved.revision,
    });
    update({
      saved,
      draft: saved,
      wasSaved: true,
      form: await ask("schema", { language: language() }),
    });
    await preview();
  });
}

/** A case that the service refuses is not added. */
export function addCase(added) {
  inTurn(() => preview([added, ...state.cases].slice(0, MOST_CASES)));
}

async function preview(cases = state.cases) {
  update({
    cases,
    preview: await ask("admin/preview", { text: state.draft.text, cases, language: language() }),
  });
}

function inTurn(step) {
  state.pending += 1; // not drawn yet: that would set a switch back until the draft has it
  queue = queue
    .then(() => (state.error = null))
    .then(step)
    .catch((error) => (state.error = error))
    .then(() => update({ pending: state.pending - 1 }));
}
