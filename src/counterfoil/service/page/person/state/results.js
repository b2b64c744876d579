// Each result, as the reply to the request that the present inputs call for.

import { isDoubt } from "../../common/entry.js";
import { isSame } from "../../common/format.js";
import { language } from "../../common/language.js";
import { actionFields, askedFields, fieldNamed, pick, state } from "./inputs.js";
import { NO_REPLY, reply } from "./replies.js";
import { isEstimate, isShared, sharedFact } from "./sharing.js";
import { isTyping, isUsable, preferences, rules, unusableFields } from "./wishes.js";

const OPTIONS = 3;
const BUDGET = 40_000; // rows of the model: enough to tell a strong effect from a weak one
const SETTLED = 0.95; // the service's default confidence
const TYPING_PAUSE = 120; // milliseconds; else each key and each pixel of a slider would ask
const WISH_PAUSE = 400; // likewise, before a search
const SENSITIVITY = 5; // "high" is this many times the policy's, and "low" as many times less
let proposed = {}; // the service's default target, and the case that it was chosen for

/** The preferences that every request has. */
export const voice = () => ({ language: language(), audience: state.audience ?? undefined });

export const isTargetUsable = () => isUsable(state.wishes.target ?? {});

const whileWishing = () => ({ pause: isTyping() ? WISH_PAUSE : 0 });

const chosenTarget = () => (isTargetUsable() ? state.wishes.target : null);

export const decision = () => outcomeWith({}, chosenTarget(), whileWishing());

export const reasons = () =>
  reply("reasons", { fact: sharedFact(), preferences: voice() }, { isOptional: true });

export function options() {
  if (!isTargetUsable() || unusableFields().length) return NO_REPLY;
  const own = rules();
  const question = {
    fact: sharedFact(),
    target: state.wishes.target,
    preferences: { ...preferences(), rules: own.length ? own : undefined, ...voice() },
    n: OPTIONS,
    exclude: state.wishes.exclude,
  };
  return reply(isEstimate() ? "explain-withholding" : "explain", question, whileWishing());
}

/** An explanation's foils, each with its part of the account as `told`. */
export const toldOptions = ({ foils, account }) =>
  foils.map((foil, k) => ({ ...foil, told: account.options[k] }));

/** Whether an estimate of the decision is too unsure to rely on. */
export const isUnsettled = ({ confidence }) =>
  isEstimate() && ((confidence ?? 1) < SETTLED || state.unsettled === state.released);

/** The outcome that is wanted: the person's choice, or else the service's once that is known. */
export function target() {
  if (state.wishes.target) return isTargetUsable() ? state.wishes.target : null;
  const about = JSON.stringify([sharedFact(), state.form.revision]);
  if (proposed.about !== about && options().value)
    proposed = { about, target: options().value.target };
  return proposed.about === about ? proposed.target : null;
}

/** Whether a decision or an estimate is the wanted outcome; null if that cannot be told. */
export function isWanted(result) {
  if (!target() || result.too_close) return null;
  if (result.reached != null) return result.reached;
  const { label, probability, min, max } = target();
  if (label == null)
    return result.outcome >= (min ?? -Infinity) && result.outcome <= (max ?? Infinity);
  const isLabel = [label].flat().some((one) => isSame(one, result.outcome));
  return isLabel && !(result.score < (probability ?? -Infinity));
}

/** Whether the wanted outcome is the likelier one already, so that options only make it surer. */
export function isOnlyUnsure() {
  const { now } = options().value ?? {};
  return Boolean(now && isWanted(now));
}

/** The actions that the person can take, each with its `sizes` or null. */
export function openActions() {
  if (!state.form.actions.length) return [];
  const open = reply("actions", { fact: sharedFact() }).value?.actions ?? {};
  return actionFields()
    .filter(({ action }) => Object.hasOwn(open, action))
    .map((field) => ({ ...field, sizes: open[field.action] }));
}

/** The person's edits. One that repeats their own value counts too, as that might else follow. */
export const activeEdits = () =>
  pick(state.edits, (name, value) => {
    const field = fieldNamed(name);
    if (field?.action) return value !== 0;
    return field && isShared(field) && !field.derived;
  });

export function trial() {
  const edits = activeEdits();
  if (!Object.keys(edits).length) return decision();
  if (Object.values(edits).some(isDoubt)) return NO_REPLY;
  const tried = outcomeWith(edits, target(), { pause: TYPING_PAUSE });
  if (!tried.value) return tried;
  // Edits that are an option's keep all that it says. Its chance is the lower of two estimates.
  const { value: explanation } = options();
  const option = (explanation?.found ? toldOptions(explanation) : []).find(
    (foil) => foil.actionable && JSON.stringify(foil.edits) === JSON.stringify(edits),
  );
  if (isEstimate() && option) return { value: option };
  return { value: { ...tried.value, edits, told: option?.told ?? tried.value.account.options[0] } };
}

export function attributions() {
  const fact = sharedFact();
  if (!target() || !Object.keys(fact).length) return NO_REPLY;
  return reply("attributions", { fact, outcome: [target().label].flat()[0], budget: BUDGET });
}

export const scenarios = () =>
  target()
    ? reply("sharing", { fact: sharedFact(), target: target(), preferences: voice() })
    : NO_REPLY;

export const leastToShare = () =>
  reply("minimize", { fact: sharedFact(), preferences: withSensitivities(isShared) });

/** The very request that the page makes once only these of the shared features are left. */
export function decisionWithOnly(names) {
  const kept = (name) => names.includes(name) && !fieldNamed(name).derived;
  if (
    askedFields()
      .filter(isShared)
      .every(({ name }) => kept(name))
  )
    return decision();
  const fact = pick(sharedFact(), kept);
  return reply("withhold", { fact, target: chosenTarget(), preferences: voice() });
}

/** Preferences with the person's ratings of the features that pass `test`. */
export function withSensitivities(test) {
  const rated = Object.entries(state.sensitivity).filter(
    ([name, level]) => level && test(fieldNamed(name)),
  );
  const features = rated.map(([name, level]) => {
    const usual = fieldNamed(name).sensitivity;
    const sensitivity = level === "high" ? (usual || 1) * SENSITIVITY : usual / SENSITIVITY;
    return [name, { sensitivity }];
  });
  return { features: Object.fromEntries(features), ...voice() };
}

/** The model's answer; or, where values are private, its likeliest answer. */
function outcomeWith(edits, wanted, timing) {
  const fact = sharedFact();
  const isEdited = Object.keys(edits).length > 0;
  if (isEstimate() && !isEdited)
    return reply("withhold", { fact, target: wanted, preferences: voice() }, timing);
  // Wishes do not alter an outcome, but the service points out the edits that go against them.
  const wishes = isEdited && !unusableFields().length ? preferences() : {};
  const body = { fact, edits, target: wanted, preferences: { ...wishes, ...voice() } };
  return reply(isEstimate() ? "what-if-withholding" : "what-if", body, timing);
}
