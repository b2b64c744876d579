// The interview's steps. Each has a feature's `name`, and its `value` unless it was declined.

import { asFact } from "../../common/case-form.js";
import { askedFields, fieldNamed, pick, state, update } from "./inputs.js";
import { go } from "./navigation.js";
import { reply } from "./replies.js";
import { withSensitivities } from "./results.js";
import { allow, isPrivate, keepPrivate, release, shareOnly } from "./sharing.js";

export function startInterview() {
  const interview = {
    steps: [],
    reopened: null, // a question that the person went back to
    goesOn: false, // although the outcome is unlikely to be settled
  };
  update({ interview, isChecked: false });
  go("interview");
}

export const isRefused = (field) => isPrivate(field) && state.private[field.name] === "refused";

export const answers = () =>
  Object.fromEntries(
    state.interview.steps
      .filter((step) => "value" in step && state.private[step.name] !== "refused")
      .map(({ name, value }) => [name, value]),
  );

export function turn() {
  const refused = askedFields().filter(isRefused);
  return reply("interview", {
    fact: asFact(Object.keys(answers()).map(fieldNamed), answers()),
    withheld: refused.map(({ name }) => name),
    preferences: withSensitivities((field) => !isRefused(field)),
  });
}

export function answer(name) {
  allow(name);
  take({ name, value: state.entries[name] });
}

export function decline(name) {
  take({ name });
  allow(name); // it may have been private for a weaker reason
  keepPrivate([name]);
}

/** Ask this question again. Its answer stands until another is sent. */
export const reopen = (name) => change({ reopened: name });

export function stepBack() {
  const { steps } = state.interview;
  const last = steps.at(-1);
  if (!("value" in last)) allow(last.name);
  change({ steps: steps.slice(0, -1), reopened: last.name });
}

export const goOn = () => change({ goesOn: true });

export function finish(isSettled) {
  const values = answers();
  update({
    private: pick(state.private, (name) => !Object.hasOwn(values, name)),
    entries: { ...state.entries, ...values },
  });
  shareOnly(Object.keys(values));
  release(values);
  update({ unsettled: isSettled ? null : values });
  go("result", "options");
}

function take(step) {
  const others = state.interview.steps.filter(({ name }) => name !== step.name);
  change({ steps: [...others, step], reopened: null });
}

const change = (changes) =>
  update({ interview: { ...state.interview, ...changes }, isChecked: false });
