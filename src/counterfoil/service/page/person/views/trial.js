// "Try it yourself": the person's own edits, with an outcome that follows their typing.

import { button, doubtView, valueInput } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { Doubt, isFilled } from "../../common/entry.js";
import { fromAxis, isSame, isUnknown, toAxis, valueOf } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { t } from "../../common/language.js";
import { extent, population } from "../../common/population.js";
import { mayTry } from "../state/case.js";
import { fieldNamed, state, tastes, update } from "../state/inputs.js";
import { activeEdits, isWanted, openActions, trial } from "../state/results.js";
import { isShared } from "../state/sharing.js";
import { actionControl } from "./actions.js";
import { cautionsView, detailsView, termsView } from "./card.js";
import { limitsView } from "./limits.js";
import { planButtons } from "./plan.js";
import { absence } from "./status.js";
import { scoreNote, sureness, verdict } from "./words.js";

let changes = []; // of the latest answer. They stay while the next is awaited, so nothing flickers

export function trialView() {
  const edits = activeEdits();
  const reply = trial();
  if (reply.value || reply.error) changes = reply.value?.changes ?? [];
  const refused = refusals(reply, edits);
  const isOpen = (field) => mayTry(field) || Object.hasOwn(state.edits, field.name);
  const fields = state.form.features.filter(
    (field) => isShared(field) && field.kind !== "text" && isOpen(field),
  );
  const actions = openActions();
  const drawn = (view, prefix) => (field, position) =>
    view({ ...field, isTried: true }, `${prefix}-${position}`, refused.get(field.name));
  return h(
    "div.columns.trial",
    outcome(reply, Object.keys(edits).length > 0),
    h(
      "section.panel.stack",
      h("div", h("h2", t("trial.title")), h("p.quiet", t("trial.lead"))),
      h(
        "div.fields",
        actions.map(drawn(actionControl, "trial-action")),
        fields.map(drawn(control, "trial")),
      ),
    ),
  );
}

/** By field, whether its "value" or the "wait" for it is refused. Too long a wait is laid to the
 *  fields that the person has touched, whichever clock shows it. */
function refusals({ value, error }, edits) {
  const names = value ? (value.beyond_limits ?? []) : [error?.feature];
  const changeOf = (name) => value?.changes?.find(({ feature }) => feature === name);
  const typed = Object.keys(edits).filter((name) => !fieldNamed(name).action);
  const reached = typed.filter((name) => changeOf(name)?.derived);
  // Else a clock was restarted, and the person has typed the value that it had.
  const waitedFor = reached.length ? reached : typed.filter((name) => !changeOf(name));
  const blamed = (name) =>
    name === value?.wait?.clock && !typed.includes(name) && waitedFor.length
      ? waitedFor.map((one) => [one, "wait"])
      : [[name, "value"]];
  return new Map(names.flatMap(blamed));
}

function outcome(reply, isEdited) {
  const { value } = reply;
  const told = value?.told;
  const isReached = value ? isWanted(value) : null;
  const isBarred = isEdited && value?.allowed === false;
  const goal = !isReached ? "missed" : isBarred ? "barred" : "reached";
  return h(
    "section.panel.stack.live",
    { class: goal === "reached" && goal },
    h(
      "div",
      { role: "status" },
      h("p.eyebrow", t(isEdited ? "trial.would" : "trial.now")),
      h("p.verdict", { class: !value && "absent" }, value ? verdict(value) : absence(reply)),
      h(
        "p.goal",
        isReached !== null && [icon(goal === "reached" ? "check" : "close"), t(`trial.${goal}`)],
      ),
      value && h("p.small", sureness(value) || scoreNote(value)),
    ),
    h(
      "div.row.tight",
      button("plain", "undo", t("trial.reset"), () => update({ edits: {} }), {
        disabled: !isEdited,
      }),
      planButtons(told && value),
    ),
    told && [
      termsView({ ...told, outcome: null, confidence: null }), // both stand above
      cautionsView(told),
      tastes().detail > 1 && detailsView(told),
    ],
  );
}

/** A field shows the value that the model was given: the person's edit, or what follows. */
function control(field, id, refusal) {
  const own = state.released[field.name];
  const follows = changes.find(({ feature }) => feature === field.name);
  const isEdited = Object.hasOwn(activeEdits(), field.name);
  const value = isEdited ? state.edits[field.name] : follows ? follows.to : own;
  const empty = isUnknown(field, own) ? own : new Doubt("");
  const change = (typed) => update({ edits: { ...state.edits, [field.name]: typed ?? empty } });
  const isChanged = !isSame(value, own);
  const attributes = { id, ...(isFilled(value) && { "aria-describedby": `${id}-limits` }) };
  return h(
    "div.field",
    { class: isChanged && "edited" },
    h(
      "div.row.apart",
      h("label.name", { for: id }, field.label),
      isChanged &&
        h(
          "span.quiet.small",
          t(isEdited ? "trial.was" : "trial.follows", { value: valueOf(field, own) }),
        ),
    ),
    valueInput(field, value, change, refusal ? { ...attributes, "aria-invalid": true } : attributes),
    field.bars.length > 1 && slider(field, own, isFilled(value) ? value : own, change),
    limitsView(field, id, value, refusal),
    doubtView(field, value, change, id),
  );
}

function slider(field, own, value, change) {
  const [low, high] = extent(field, isUnknown(field, own) ? [] : [own]);
  const fine = 10 ** Math.floor(Math.log10((high - low) / 50));
  const step = field.limits.step ?? (field.whole ? Math.max(fine, 1) : fine);
  const attributes = {
    type: "range",
    min: Number((Math.floor(low / step) * step).toPrecision(12)),
    max: Math.ceil(high / step) * step,
    step,
    value: String(isUnknown(field, value) ? low : toAxis(field, value)),
    "aria-label": t("trial.slider", { label: field.label }),
    "aria-valuetext": valueOf(field, value),
    oninput: (event) => change(fromAxis(field, event.target.valueAsNumber)),
  };
  return h(
    "div.slider",
    population(field, { now: own }, [attributes.min, attributes.max]),
    h("input", attributes),
  );
}
