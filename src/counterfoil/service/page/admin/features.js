// The policy's wording and limits for each feature.

import { checkbox, choiceList, labelled, searchable, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { isSame } from "../common/format.js";
import { icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { inWords } from "./assumed.js";
import { changeKey, dateKey, numberKey, set, textKey, valueAt, written } from "./inputs.js";
import { state } from "./state.js";
import { ownOf, switchesOf } from "./switches.js";

const TEXTS = ["label", "unit", "description", "advice", "question"];

export function featuresView() {
  const fields = state.form.features.filter((field) => field.kind !== "text");
  return h(
    "section.panel.stack",
    h("h2", t("admin.features")),
    searchable("div.features", t("admin.features"), fields.map(feature)),
  );
}

function feature(field) {
  const at = (key) => ["features", field.name, key];
  const switches = switchesOf(field);
  const { isOpen, position, turn } = switches;
  const [immutable, past, direction] = ["immutable", "past", "direction"].map((k) => position(k));
  // The review lags behind an edit, so `isOpen` says whether anything is assumed.
  const [suggested, reviewed] = [state.review.suggested, state.review.assumed].map((table) =>
    ownOf(table, field.name),
  );
  const assumed = (isOpen() && (suggested || reviewed)) || "";
  const own = past ? t("admin.past") : direction && t(`direction.${direction}`);
  const flag = (key) => checkbox(t(`key.${key}`), Boolean(position(key)), (on) => turn(key, on));
  const summary = immutable
    ? [icon("lock"), t("admin.fixed")]
    : assumed
      ? inWords(assumed)
      : own;
  return h(
    "details.feature",
    { key: field.name },
    h(
      "summary",
      h("span", field.label, " ", field.label !== field.name && h("code", field.name)),
      " ",
      h("span.said", field.derived && [t("admin.calculated"), summary && " · "], summary),
    ),
    () =>
      h(
        "div.stack",
        h("p.quiet.small", { hidden: !assumed }, t("admin.assumed", { what: inWords(assumed) })),
        h("p.quiet.small", { hidden: !field.derived }, t("admin.calculated.lead")),
        ["immutable", "past", "required"].map(flag),
        // Hidden and not left out, so that the inputs below keep their place and their focus.
        h("div.stack", { hidden: Boolean(immutable) }, limits(field, at, switches)),
        h(
          "div.keys.wide",
          TEXTS.map((key) => textKey(at(key))),
          numberKey(at("sensitivity")),
        ),
      ),
  );
}

function limits(field, at, { position, turn }) {
  const directions = [
    [null, t("either")],
    ["up", t("direction.up")],
    ["down", t("direction.down")],
  ];
  const setDirection = (value) => turn("direction", value);
  const bound = field.kind === "date" ? dateKey : numberKey;
  return [
    h(
      "div.keys",
      field.ordered &&
        labelled(t("key.direction"), select(directions, position("direction"), setDirection)),
      field.kind !== "category" && [bound(at("min")), bound(at("max")), numberKey(at("step"))],
      field.ordered && changeKey(at("max_change")),
      numberKey(at("weight")),
    ),
    field.kind === "category" && allowed(field, at("allowed"), position),
  ];
}

/** The policy may name a category that is too rare for the form to list. */
function allowed({ choices }, path, position) {
  const isListed = (value) => choices.some((choice) => isSame(choice.value, value));
  const rare = [written(path) ?? []].flat().filter((value) => !isListed(value));
  const all = [...choices, ...rare.map((value) => ({ value, label: String(value) }))];
  const assumed = position("allowed", { allowed: null }) || null;
  const whole = rare.length || assumed ? all.map((choice) => choice.value) : null;
  const chosen = position("allowed") === false ? undefined : [position("allowed")].flat();
  const isAssumed = (values) =>
    values?.length === assumed?.length && values?.every((v) => assumed.some((a) => isSame(a, v)));
  const change = (values) => set(path, isAssumed(values) ? null : (values ?? whole));
  return choiceList(t("key.allowed"), all, chosen, change);
}
