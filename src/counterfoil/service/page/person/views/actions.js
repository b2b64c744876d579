// The policy's actions: among the wishes, and under "Try it yourself".

import { checkbox, doubtView, segments, valueInput } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { isFilled } from "../../common/entry.js";
import { valueOf } from "../../common/format.js";
import { t } from "../../common/language.js";
import { state, update } from "../state/inputs.js";
import { limitsOn, setLimit } from "../state/wishes.js";
import { limitsView } from "./limits.js";
import { limitInWords } from "./words.js";

export function actionWishes(field, position) {
  const own = limitsOn(field.name);
  const said = Object.entries(own).map(([key, value]) => limitInWords(field, key, value));
  const set = (key, value) => setLimit(field.name, key, value);
  const isBarred = own.allowed === false;
  const weights = [
    ["easy", t("easy")],
    [undefined, t("usual")],
    ["hard", t("hard")],
  ];
  return h(
    "details.feature",
    { key: field.name },
    h("summary", h("span", field.label), " ", h("span.said.set", said.join(", "))),
    () =>
      h(
        "div.stack",
        field.adjustable.includes("allowed") &&
          checkbox(t("action.rule_out"), isBarred, (on) => set("allowed", on ? false : undefined)),
        field.adjustable.includes("weight") &&
          !isBarred &&
          segments(`action-${position}`, t("action.weight"), weights, own.weight, (value) =>
            set("weight", value),
          ),
      ),
  );
}

/** An action that is not taken has no edit, and one without sizes has null. */
export function actionControl(field, id, refusal) {
  const { name, label, sizes } = field;
  const { [name]: size, ...others } = state.edits;
  const change = (to) => update({ edits: to === undefined ? others : { ...others, [name]: to } });
  const marks = { class: size !== undefined && "edited" };
  if (!sizes)
    return h(
      "div.field",
      marks,
      checkbox(label, size !== undefined, (on) => change(on ? null : undefined)),
      limitsView(field, id, size, refusal),
    );
  return h(
    "div.field",
    marks,
    h("label.name", { for: id }, label),
    valueInput(field, size, change, { id }),
    h(
      "div.slider",
      h("input", {
        type: "range",
        min: 0,
        max: sizes.length,
        value: String(isFilled(size) ? sizes.filter((one) => one <= size).length : 0),
        "aria-label": t("trial.slider", { label }),
        "aria-valuetext": valueOf(field, isFilled(size) ? size : 0),
        oninput: ({ target }) => change(sizes[target.valueAsNumber - 1]),
      }),
    ),
    limitsView({ ...field, reach: { max: sizes.at(-1) } }, id, size, refusal),
    doubtView(field, size, change, id),
  );
}
