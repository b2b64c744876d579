// The turns of the dialogue: what the person does, and what the service is then asked.

import { ask, onlyLatest } from "../common/api.js";
import { asFact } from "../common/case-form.js";
import { language } from "../common/language.js";
import { attempt, NO_WISHES, state, update } from "./state.js";

const OPTIONS = 3;
const MOST_EXCLUDED = 100;
const latestResult = onlyLatest();
const latestTrial = onlyLatest();

/** The case and the wishes, as every operation takes them. */
export function question() {
  const { general, features, target } = state.wishes;
  const preferences = { ...general, features, language: language() };
  if (state.audience !== state.form.audience) preferences.audience = state.audience;
  return { ...state.shared, target, preferences };
}

/** The one place where typed values become a request. Private ones are left out here. */
export function shareable() {
  const fields = state.form.features.filter((field) => !state.secret.has(field.name));
  return { fact: asFact(fields, state.values), withheld: [...state.secret] };
}

export async function submit() {
  const features = without(state.wishes.features, [...state.secret]);
  const wishes = { ...state.wishes, features, exclude: [] };
  update({ shared: shareable(), wishes, earlier: [], edits: {}, trial: null });
  if (await refresh()) update({ view: "result" });
}

export function startAfresh(values) {
  update({ values, view: "form", tab: "options", isChecked: false, wishes: NO_WISHES, error: null });
}

export function refresh() {
  return attempt(async () => {
    update({ ...(await latestResult(results())), reasons: {} });
    if (state.trial) await tryOut(state.edits);
  });
}

async function results() {
  const decision = await ask("what-if", question());
  if (!state.form.outcome.choices.length && !state.wishes.target) {
    const higher = decision.outcome + Math.abs(decision.outcome) / 10;
    state.wishes = { ...state.wishes, target: { min: Number(higher.toPrecision(2)) } };
  }
  const [explanation, privacy] = await Promise.all([
    ask("explain", { ...question(), n: OPTIONS, exclude: state.wishes.exclude }),
    state.tab === "privacy" ? ask("privacy", question()) : null,
  ]);
  return { decision, explanation, privacy };
}

/** A wish that the service refuses is taken back. */
export async function wish(changes) {
  const { wishes, earlier } = state;
  update({ wishes: { ...wishes, exclude: [], ...changes }, earlier: [...earlier, wishes] });
  if (!(await refresh())) update({ wishes, earlier });
}

export function undo() {
  update({ wishes: state.earlier.at(-1), earlier: state.earlier.slice(0, -1) });
  refresh();
}

/** Set keys for a feature or, with null, for all. Undefined takes a key back. */
export const wishFor = (name, keys) => wish(withKeys(state.wishes, name, keys));

/** `limits` are the person's own, each with its `feature` (or null) and `key`. */
export function drop(limits) {
  wish(limits.reduce((wishes, { feature, key }) => withKeys(wishes, feature, { [key]: undefined }), state.wishes));
}

export function showOthers() {
  const essence = ({ changes }) => {
    const decisive = changes.filter((change) => change.decisive);
    return editsOf(decisive.length ? decisive : changes);
  };
  wish({ exclude: [...state.wishes.exclude, ...state.explanation.foils.map(essence)].slice(-MOST_EXCLUDED) });
}

export const editsOf = (changes) =>
  Object.fromEntries(changes.filter((change) => !change.derived).map((change) => [change.feature, change.to]));

export async function tryOut(edits) {
  update({ edits });
  update({ trial: await latestTrial(ask("what-if", { ...question(), target: aim(), edits })) });
}

/** What an option would come to without one of its changes. */
export function askWhy(key, option, change) {
  const edits = editsOf(option.changes.filter((other) => other !== change));
  const { reasons } = state;
  return attempt(async () => (reasons[key] = await ask("what-if", { ...question(), target: aim(), edits })));
}

const aim = () => state.explanation.target;

function withKeys(wishes, name, keys) {
  if (name === null) return { ...wishes, exclude: [], general: merged(wishes.general, keys) };
  const own = merged(wishes.features[name], keys);
  const features = merged(wishes.features, { [name]: Object.keys(own).length ? own : undefined });
  return { ...wishes, exclude: [], features };
}

const merged = (old, keys) => Object.fromEntries(Object.entries({ ...old, ...keys }).filter(([, value]) => value !== undefined));

const without = (object, names) => Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
