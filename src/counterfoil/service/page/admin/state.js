// What the service has said. Each reply is kept with its question, and counts only while that fits.

import { ask } from "../common/api.js";
import { language } from "../common/language.js";
import { asQuestion, draft, enter, faults, hasEntries, startFrom } from "./draft.js";

const PAUSE = 300; // milliseconds without typing, before the draft is checked
const MOST_CASES = 20;

export const state = {
  disk: null, // the policy file, as last seen
  base: null, // the file that the draft was made from
  form: null,
  review: null,
  preview: null,
  cases: null, // to preview
  merged: null, // another's changes: { taken, clashes }, until the draft is saved or discarded
  isSettling: false, // the choices among the clashes are still to be written into the text
  lastSave: null, // "refused" or "unsure", or the revision that was saved
  isSaving: false,
  error: null,
};

let render, timer, isAsking;

export function onChange(callback) {
  render = callback;
}

export const redraw = () => render();

export const isBusy = () => Boolean(timer || isAsking || state.isSaving);

const keyOf = (...parts) => JSON.stringify(parts);
const liveKey = () => keyOf(state.disk.live);
const previewKey = () => keyOf(review().text, state.cases, language(), liveKey());

/** The review of the draft as it is now, if that has come. */
export const review = () => (state.review?.key === keyOf(asQuestion()) ? state.review : null);

export const isValid = () =>
  Boolean(review()) && !review().problem && !faults().length && !state.isSettling;

export const preview = () =>
  isValid() && state.preview?.key === previewKey() ? state.preview : null;

/** The controls show the text's keys, so they wait until the service has read that very text. */
export const areKeysKnown = () =>
  state.review?.from === draft.text && state.review.keys !== null && !state.isSettling;

export function isChanged() {
  if (faults().length || state.merged?.clashes.length) return true;
  if (!hasEntries()) return draft.text !== state.base.text;
  return !isValid() || review().text !== state.base.text;
}

/** Call after any change to the draft. */
export function edited() {
  if (state.lastSave === "refused") state.lastSave = null;
  clearTimeout(timer);
  timer = setTimeout(catchUp, PAUSE);
  render();
}

/** Asks for whatever is missing or outdated, one request at a time. */
export async function catchUp() {
  clearTimeout(timer);
  timer = null;
  if (isAsking) return;
  [isAsking, state.error] = [true, null];
  try {
    for (let step; (step = nextStep()); ) {
      render();
      await step();
    }
  } catch (error) {
    state.error = error;
  }
  isAsking = false;
  render();
}

function nextStep() {
  if (!state.disk) return async () => begin(await ask("admin/policy", {}));
  if (state.form?.key !== keyOf(language(), liveKey())) return loadForm;
  if (review()?.live !== liveKey()) return () => loadReview(asQuestion());
  if (state.isSettling && !state.merged.clashes.length) return settle;
  return isValid() && !preview() && !timer && loadPreview;
}

function begin(file) {
  Object.assign(state, { disk: file, base: file, merged: null, isSettling: false });
  startFrom(file.text);
}

async function loadForm() {
  const key = keyOf(language(), liveKey());
  const form = await ask("schema", { language: language() });
  const names = (one) => keyOf(one?.features.map((field) => field.name));
  if (names(form) !== names(state.form)) state.cases = form.examples.slice(0, 3);
  state.form = { ...form, key };
}

async function loadReview(question) {
  const about = { key: keyOf(question), from: question.text, live: liveKey() };
  const reply = { ...(await ask("admin/review", question)), ...about };
  // A draft with a fault tells nothing new about what is assumed.
  const known = (key) => [key, reply[key] ?? state.review?.[key] ?? {}];
  state.review = {
    ...reply,
    ...Object.fromEntries(["assumed", "suggested", "assumable"].map(known)),
  };
  return reply;
}

async function loadPreview() {
  const key = previewKey();
  try {
    state.preview = { ...(await askPreview(review().text, state.cases)), key };
  } catch (error) {
    if (!["invalid", "model_failed"].includes(error.code)) throw error;
    state.preview = { error, key };
  }
}

const askPreview = (text, cases) => ask("admin/preview", { text, cases, language: language() });

/** Throws the service's refusal of a case, which is then not added. */
export async function addCase(added) {
  await askPreview(isValid() ? review().text : state.base.text, [added]);
  state.cases = [added, ...state.cases].slice(0, MOST_CASES);
  catchUp();
}

export function discard() {
  begin(state.disk);
  state.lastSave = null;
  catchUp();
}

/** Saves the draft as it is at this moment, or nothing. */
export async function save() {
  if (state.isSaving) return;
  const isBlocked = faults().length || state.merged?.clashes.length;
  Object.assign(state, { isSaving: true, error: null, lastSave: null });
  render();
  try {
    const question = asQuestion();
    const checked = isBlocked ? null : await loadReview(question);
    if (checked && !checked.problem) await write(question, checked.text);
    else state.lastSave = "refused";
  } catch (error) {
    state.error = error;
    state.lastSave ??= "refused";
  }
  state.isSaving = false;
  if (state.error) render();
  else catchUp();
}

async function write(question, text) {
  try {
    const file = await ask("admin/save", { text, revision: state.base.revision });
    Object.assign(state, { disk: file, base: file, merged: null, lastSave: file.revision });
  } catch (error) {
    // Without a reply, the service may or may not have saved it.
    if (!["conflict", "invalid", "unauthorized"].includes(error.code)) state.lastSave = "unsure";
    if (error.code !== "conflict") throw error;
    await merge(question, text);
  }
}

async function merge(question, text) {
  const merged = await ask("admin/merge", { text, base: state.base.text });
  state.disk = merged.file;
  state.lastSave = "refused";
  if (keyOf(question) !== keyOf(asQuestion()) || faults().length) return; // typed on meanwhile
  Object.assign(state, { base: merged.file, merged, isSettling: merged.clashes.length > 0 });
  startFrom(merged.text);
}

export function resolve(clash, keepsMine) {
  if (keepsMine) enter(clash.path, { value: clash.mine });
  state.merged.clashes = state.merged.clashes.filter((other) => other !== clash);
  catchUp();
}

function settle() {
  startFrom(review().text);
  state.isSettling = false;
}

/** Notices another's save, an edit on disk and a reload. An untouched draft follows the file. */
export async function checkDisk() {
  const seen = state.disk;
  if (!seen || isBusy()) return;
  const file = await ask("admin/policy", {}).catch((error) => {
    if (error.code === "unauthorized") state.error = error;
  });
  if (state.disk !== seen || state.isSaving) return;
  if (!file || keyOf(file) === keyOf(seen)) return render();
  state.disk = file;
  if (isValid() && review().text === file.text) {
    state.base = file;
    if (state.lastSave === "unsure") state.lastSave = file.revision;
  } else if (!isChanged()) begin(file);
  catchUp();
}
