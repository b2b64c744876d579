// The policy's wording and limits for each feature.

import { checkbox, choiceList, labelled, searchable, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { edit, state } from "./draft.js";
import { numberKey, textKey } from "./inputs.js";

export function featuresView() {
  const fields = state.form.features.filter((field) => field.kind !== "text");
  return h(
    "section.panel.stack",
    h("h2", t("admin.features")),
    searchable("div.features", t("admin.features"), fields.map(feature)),
  );
}

function feature(field) {
  const own = state.draft.policy.features?.[field.name] ?? {};
  const assumed = (key) =>
    state.saved.policy.features?.[field.name]?.[key] === undefined ? field.limits[key] : undefined;
  const [immutable, direction] = ["immutable", "direction"].map((key) => own[key] ?? assumed(key));
  const set = (keys) => edit({ features: { [field.name]: keys } });
  const directions = [
    [null, t("either")],
    ["up", t("direction.up")],
    ["down", t("direction.down")],
  ];
  // Saying that a feature may change also overrules what was assumed from its name.
  const setDirection = (value) => set({ direction: value, ...(!value && { immutable: false }) });
  const summary = immutable
    ? [icon("lock"), t("key.immutable")]
    : direction && t(`wish.${direction}`);
  return h(
    "details.feature",
    h("summary", h("span", field.label), " ", h("span.said", summary)),
    () =>
      h(
        "div.stack",
        checkbox(t("key.immutable"), Boolean(immutable), (on) => set({ immutable: on })),
        checkbox(t("key.required"), Boolean(own.required), (on) => set({ required: on || null })),
        !immutable && [
          h(
            "div.keys",
            field.ordered &&
              labelled(t("key.direction"), select(directions, direction ?? null, setDirection)),
            field.kind !== "category" &&
              ["min", "max"].map((key) => numberKey(key, own, set, field)),
            field.kind !== "category" && numberKey("step", own, set),
            field.ordered && textKey("max_change", own, set),
            numberKey("weight", own, set),
          ),
          field.kind === "category" &&
            choiceList(t("key.allowed"), field.choices, own.allowed, (allowed) =>
              set({ allowed: allowed ?? null }),
            ),
        ],
        h(
          "div.keys.wide",
          ["label", "unit", "description", "advice"].map((key) => textKey(key, own, set)),
          numberKey("sensitivity", own, set),
        ),
      ),
  );
}
