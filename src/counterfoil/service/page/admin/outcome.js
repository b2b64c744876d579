// What the model's outcomes are called, and which one people want.

import { labelled, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { edit, state } from "./draft.js";
import { textKey } from "./inputs.js";

export function outcomeView() {
  const own = state.draft.policy.outcome ?? {};
  const set = (keys) => edit({ outcome: keys });
  const { choices } = state.form.outcome;
  const wanted = [[null, t("key.favourable.none")], ...choices.map((c) => [c.value, c.label])];
  const wording = (name) =>
    textKey(
      name,
      own.labels ?? {},
      (labels) => set({ labels }),
      t("key.labels", { outcome: name }),
    );
  return h(
    "section.panel.stack",
    h("h2", t("admin.outcome")),
    h(
      "div.keys.wide",
      textKey("label", own, set),
      choices.length
        ? labelled(
            t("key.favourable"),
            select(wanted, own.favourable ?? null, (favourable) => set({ favourable })),
          )
        : textKey("unit", own, set),
      choices.map((choice) => wording(String(choice.value))),
    ),
  );
}
