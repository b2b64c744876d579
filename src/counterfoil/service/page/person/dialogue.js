// The turns of the dialogue: what the person does, and what the service is then asked.

import { ask, onlyLatest } from "../common/api.js";
import { asFact, inputId } from "../common/case-form.js";
import { isFilled } from "../common/controls.js";
import { isSame } from "../common/format.js";
import { language } from "../common/language.js";
import { sensitivities } from "./sensitivity.js";
import {
  attempt,
  canSettle,
  NO_WISHES,
  privateCount,
  questions,
  state,
  staysHere,
  update,
} from "./state.js";

const OPTIONS = 3;
const MOST_EXCLUDED = 100;
const BUDGET = 40_000; // rows of the model: enough to tell a strong effect from a weak one
const latestResult = onlyLatest();
const latestPrivacy = onlyLatest();
const latestTrial = onlyLatest();

/** The case and the wishes, as every operation takes them. */
function question() {
  const { general, features, target } = state.wishes;
  const preferences = { ...general, features, language: language() };
  if (state.audience !== state.form.audience) preferences.audience = state.audience;
  return { ...state.shared, target, preferences };
}

export function setValue(name, value) {
  update({ values: { ...state.values, [name]: value } });
}

/** Typed values become the case here, and private ones are left out. */
export function submit() {
  const { form, secret, values } = state;
  const fields = form.features.filter((field) => !staysHere(field));
  const unanswered = fields.find((field) => !isFilled(values[field.name]));
  if (unanswered) {
    update({ view: "form", isChecked: true });
    document.getElementById(inputId(form, unanswered)).focus();
    return;
  }
  const fact = asFact(fields, values);
  const wishes = {
    ...state.wishes,
    features: without(state.wishes.features, [...secret]),
    exclude: [],
  };
  update({ shared: { fact }, wishes, earlier: [], edits: {}, trial: null });
  refresh(() => update({ view: "form" })); // the results on show belong to another case
}

export function shareOnly(names, tab = state.tab) {
  const others = questions()
    .map((field) => field.name)
    .filter((name) => !names.includes(name));
  update({ secret: new Set(others), tab });
  submit();
}

export function startAfresh({ fact, target }) {
  const wishes = { ...NO_WISHES, target: typeof target === "object" ? target : { label: target } };
  update({ values: fact, view: "form", tab: "options", isChecked: false, wishes, error: null });
}

export function refresh(recover) {
  const work = async () => {
    const { view: from, sensitivity } = state;
    const answers = await latestResult(results());
    update({ ...answers, reasons: {}, view: state.view === from ? "result" : state.view });
    const isOutdated = !state.privacy || state.sensitivity !== sensitivity; // while it waited
    if (state.tab === "privacy" && isOutdated) loadPrivacy();
    if (state.trial) await tryOut(state.edits);
  };
  attempt(work, recover);
}

async function results() {
  const decision = await outcomeWith({}, state.wishes.target);
  const operation = privateCount() ? "explain-withholding" : "explain";
  const explanation = await ask(operation, {
    ...question(),
    n: OPTIONS,
    exclude: state.wishes.exclude,
  });
  return {
    decision,
    explanation,
    privacy: state.tab === "privacy" ? await privacy(explanation.target) : null,
  };
}

export function loadPrivacy() {
  const { shared, explanation } = state;
  attempt(async () => {
    const loaded = await latestPrivacy(privacy(explanation.target));
    if (state.shared === shared && state.explanation === explanation) update({ privacy: loaded });
  });
}

async function privacy(target) {
  const { fact, preferences } = question();
  const own = { ...preferences, features: sensitivities() };
  const isAnyShared = Object.keys(fact).length > 0;
  const [attributions, sharing, least] = await Promise.all([
    isAnyShared
      ? ask("attributions", { fact, outcome: target.label, budget: BUDGET })
      : { contributions: {} },
    ask("sharing", { fact, preferences, target }),
    canSettle() ? ask("minimize", { fact, preferences: own }) : null,
  ]);
  return { attributions, sharing, least };
}

/** The model's answer; or, where values are private, its likeliest answer. */
async function outcomeWith(edits, target = state.explanation.target) {
  const asked = { ...question(), target };
  if (!privateCount()) return ask("what-if", { ...asked, edits });
  const estimate = await ask("withhold", { ...asked, fact: { ...asked.fact, ...edits } });
  const changes = Object.entries(edits).map(([feature, to]) => ({
    feature,
    from: asked.fact[feature],
    to,
  }));
  return { ...estimate, changes, reached: target && meets(estimate, target) };
}

function meets({ outcome, score }, { label, probability, min, max }) {
  if (label != null) return isSame(outcome, label) && !(score < (probability ?? -Infinity));
  return outcome >= (min ?? -Infinity) && outcome <= (max ?? Infinity);
}

/** A wish that the service refuses is taken back. */
export function wish(changes) {
  const { wishes, earlier } = state;
  update({ wishes: { ...wishes, exclude: [], ...changes }, earlier: [...earlier, wishes] });
  refresh(() => update({ wishes, earlier }));
}

export function undo() {
  update({ wishes: state.earlier.at(-1), earlier: state.earlier.slice(0, -1) });
  refresh();
}

/** Set keys for a feature or, with null, for all. Undefined takes a key back. */
export const wishFor = (name, keys) => wish(withKeys(state.wishes, name, keys));

/** `limits` are the person's own, each with its `feature` (or null) and `key`. */
export function drop(limits) {
  wish(
    limits.reduce(
      (wishes, { feature, key }) => withKeys(wishes, feature, { [key]: undefined }),
      state.wishes,
    ),
  );
}

export function showOthers() {
  const essence = ({ changes }) => {
    const decisive = changes.filter((change) => change.decisive);
    return editsOf(decisive.length ? decisive : changes);
  };
  wish({
    exclude: [...state.wishes.exclude, ...state.explanation.foils.map(essence)].slice(
      -MOST_EXCLUDED,
    ),
  });
}

export const editsOf = (changes) =>
  Object.fromEntries(
    changes.filter((change) => !change.derived).map((change) => [change.feature, change.to]),
  );

export async function tryOut(edits) {
  update({ edits });
  update({ trial: await latestTrial(outcomeWith(edits)) });
}

/** What an option would come to without one of its changes. */
export function askWhy(key, option, change) {
  const edits = editsOf(option.changes.filter((other) => other !== change));
  const { reasons } = state;
  return attempt(async () => (reasons[key] = await outcomeWith(edits)));
}

function withKeys(wishes, name, keys) {
  if (name === null) return { ...wishes, exclude: [], general: merged(wishes.general, keys) };
  const own = merged(wishes.features[name], keys);
  const features = merged(wishes.features, { [name]: Object.keys(own).length ? own : undefined });
  return { ...wishes, exclude: [], features };
}

const merged = (old, keys) =>
  Object.fromEntries(
    Object.entries({ ...old, ...keys }).filter(([, value]) => value !== undefined),
  );

const without = (object, names) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
