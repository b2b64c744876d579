// What the model's outcomes are called, and which one people want.

import { labelled, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { set, textKey, valueAt, written } from "./inputs.js";
import { state } from "./state.js";

const FAVOURABLE = ["outcome", "favourable"];

export function outcomeView() {
  const { choices } = state.form.outcome;
  const wanted = [[null, t("key.favourable.none")], ...choices.map((c) => [c.value, c.label])];
  return h(
    "section.panel.stack",
    h("h2", t("admin.outcome")),
    h(
      "div.keys.wide",
      textKey(["outcome", "label"]),
      choices.length
        ? labelled(
            t("key.favourable"),
            select(wanted, valueAt(FAVOURABLE), (value) => set(FAVOURABLE, value)),
          )
        : textKey(["outcome", "unit"]),
      choices.map(({ value }) => wording(value)),
    ),
  );
}

function wording(value) {
  const at = (key) => ["outcome", "labels", key];
  const pythons = { true: "True", false: "False" }[value]; // a file may spell it so, and that wins
  const key = typeof value === "boolean" && written(at(pythons)) ? pythons : String(value);
  return textKey(at(key), t("key.labels", { outcome: key }));
}
