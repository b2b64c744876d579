// The person's own edits, with the live outcome.

import { button, checkedInput } from "../common/controls.js";
import { h } from "../common/dom.js";
import { fromAxis, isSame, isUnknown, outcomeOf, toAxis, valueOf } from "../common/format.js";
import { t } from "../common/language.js";
import { extent, population } from "../common/population.js";
import { figures, realism } from "./card.js";
import { sureness } from "./decision.js";
import { tryOut } from "./dialogue.js";
import { downloadPlan, printPlan } from "./plan.js";
import { attempt, isShared, privateCount, state, update } from "./state.js";
import { objections } from "./words.js";

const PAUSE = 60; // milliseconds; a dragged slider would otherwise ask at every pixel
let timer;

export function whatIfView() {
  const fields = state.form.features.filter(
    (field) => isShared(field) && !field.derived && field.kind !== "text",
  );
  return h(
    "div.columns.trial",
    outcome(state.trial ?? { ...state.decision, reached: state.explanation.status === "already" }),
    h(
      "section.panel.stack",
      h("div", h("h2", t("trial.title")), h("p.quiet", t("trial.lead"))),
      h("div.fields", fields.map(control)),
    ),
  );
}

function outcome(trial) {
  const isEdited = trial.changes.length > 0;
  return h(
    "section.panel.stack.live",
    { class: trial.reached && "reached" },
    h(
      "div",
      { role: "status" },
      h("p.eyebrow", t(isEdited ? "trial.would" : "trial.now")),
      h("p.verdict", outcomeOf(state.form, trial.outcome)),
      h("p.quiet", t(trial.reached ? "trial.reached" : "trial.missed")),
      privateCount() > 0 && h("p.small", sureness(trial)),
    ),
    figures(trial),
    realism(trial),
    isEdited &&
      h(
        "ul.objections",
        objections(trial).map((text) => h("li", text)),
      ),
    h(
      "div.row.tight",
      button("plain", "undo", t("trial.reset"), () => edit({}), { disabled: !isEdited }),
      button("plain", "download", t("card.download"), () => downloadPlan(trial), {
        disabled: !isEdited,
      }),
      button("plain", "print", t("card.print"), () => printPlan(trial), { disabled: !isEdited }),
    ),
  );
}

function edit(edits) {
  update({ edits });
  clearTimeout(timer);
  timer = setTimeout(() => attempt(() => tryOut(state.edits)), PAUSE);
}

function control(field, position) {
  const id = `trial-${position}`;
  const own = state.shared.fact[field.name];
  const value = state.edits[field.name] ?? own;
  const change = (typed) => {
    const { [field.name]: _, ...others } = state.edits;
    edit(typed !== undefined && !isSame(typed, own) ? { ...others, [field.name]: typed } : others);
  };
  const isEdited = !isSame(value, own);
  return h(
    "div.field",
    { class: isEdited && "edited" },
    h(
      "div.row.apart",
      h("label.name", { for: id }, field.label),
      isEdited && h("span.quiet.small", t("trial.was", { value: valueOf(field, own) })),
    ),
    checkedInput(field, value, change, { id }),
    field.bars.length > 1 && slider(field, own, value, change),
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
