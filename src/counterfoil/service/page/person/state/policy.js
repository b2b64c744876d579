// Loads the form, and keeps the open page in step with the policy in force.

import { ask, onlyLatest, Refusal } from "../../common/api.js";
import { isSame } from "../../common/format.js";
import { language, setLanguage } from "../../common/language.js";
import { askedLanguage, ownCase } from "./case.js";
import { fieldIn, pick, state, update } from "./inputs.js";

const CHECK_EVERY = 30_000; // milliseconds
const latest = onlyLatest();
let wantedLanguage;

/** The page changes its language together with the labels, once those have come. */
export async function loadForm(code = wantedLanguage) {
  wantedLanguage = code;
  update({ loading: { isPending: true } });
  try {
    const form = await latest(ask("schema", askedLanguage(code)));
    const isNew = state.form && state.form.revision !== form.revision;
    setLanguage(form.language);
    wantedLanguage = language();
    update({ ...(isNew && adaptedTo(form)), ...ownCase(form), form, loading: {} });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.language) setLanguage(error.language);
    if (error.code !== "overtaken") update({ loading: { error } });
  }
}

/** A request under an old revision is refused anyway. This serves a page that is only being read. */
export function followPolicy() {
  const check = async () => {
    if (document.hidden || !state.form) return;
    const now = await ask("revision", {}).catch(() => state.form); // the next check may get through
    if (now.revision !== state.form.revision) loadForm();
  };
  setInterval(check, CHECK_EVERY);
  addEventListener("focus", check);
  document.addEventListener("visibilitychange", check);
}

export const isOutcome = (form, label) =>
  form.outcome.choices.some((choice) => isSame(choice.value, label));

/** The inputs, less what the new form no longer offers. */
function adaptedTo(form) {
  const field = (name) => fieldIn(form, name);
  const isOffered = ({ feature, key, value }) =>
    (feature === null ? form : field(feature))?.adjustable.includes(key) &&
    !(["max_changes", "budget"].includes(key) && value > (form[key] ?? Infinity));
  const isAim = ({ label }) =>
    label == null ? !form.outcome.choices.length : isOutcome(form, label);
  const offered = ({ limits, target }) => ({
    limits: limits.filter(isOffered),
    target: target && isAim(target) ? target : null,
    exclude: [],
  });
  const { wishes, interview } = state;
  return {
    consent: null,
    wishes: offered(wishes),
    earlierWishes: state.earlierWishes.map(offered),
    audience: Object.hasOwn(form.audiences, state.audience) ? state.audience : null,
    sensitivity: pick(state.sensitivity, (feature) => isOffered({ feature, key: "sensitivity" })),
    interview: interview && {
      ...interview,
      steps: interview.steps.filter(({ name }) => field(name)),
      reopened: null,
    },
    notice: {
      key: "notice.policy",
      dropped: wishes.limits.filter(
        (limit) => !isOffered(limit) && (limit.feature === null || field(limit.feature)),
      ),
    },
  };
}
