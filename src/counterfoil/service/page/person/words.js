// Changes, wishes and objections in everyday words.

import { isSame, rounded, valueOf } from "../common/format.js";
import { list, t } from "../common/language.js";
import { fieldNamed, state } from "./state.js";

/** Percentiles of typicality from which a case counts as less common, plausible and typical. */
const REALISM = [5, 20, 50];

/** As a whole sentence. */
export function changesInWords(changes) {
  const phrase = ({ feature, to }, position) => {
    const field = fieldNamed(feature);
    return t("change.to", {
      label: position ? field.phrase : field.label,
      value: valueOf(field, to),
    });
  };
  return `${list(changes.map(phrase))}.`;
}

export const roleOf = (change) => (change.derived ? "derived" : change.role);

export const realismLevel = (typicality) => REALISM.filter((edge) => typicality >= edge).length;

export function ownWishes() {
  const { general, features } = state.wishes;
  return [[null, general], ...Object.entries(features)].flatMap(([feature, keys]) =>
    Object.entries(keys).map(([key, value]) => ({ feature, key, value })),
  );
}

export function wishInWords({ feature, key, value }) {
  if (key === "max_changes") return t("wish.max_changes", { count: value });
  if (key === "distance") return t(`distance.${value}`);
  if (feature === null)
    return t(`wish.${key}.${value > state.form.audiences[state.audience][key] ? "more" : "less"}`);
  return `${fieldNamed(feature).label}: ${limitInWords(fieldNamed(feature), key, value)}`;
}

export function limitInWords(field, key, value) {
  if (key === "weight") return t(value > field.weight ? "wish.hard" : "wish.easy");
  if (key === "direction") return t(`wish.${value}`);
  if (key === "immutable") return t("wish.immutable");
  if (key !== "allowed") return t(`wish.${key}`, { value: valueOf(field, value) });
  const offered = field.limits.allowed ?? field.choices.map((choice) => choice.value);
  const refused = offered.filter((one) => !value.some((kept) => isSame(kept, one)));
  return t("wish.allowed", { value: list(refused.map((one) => valueOf(field, one))) });
}

/** What speaks against an edited case. */
export function objections({ clashes = [], beyond_limits: beyond = [], broken_rules: rules = [] }) {
  const phrases = (names) => list(names.map((name) => fieldNamed(name).phrase));
  return [
    ...clashes.map((names) =>
      t("objection.clash", { count: names.length, labels: phrases(names) }),
    ),
    ...beyond.map((name) => t("objection.limit", { label: fieldNamed(name).phrase })),
    ...rules.map((rule) => t("objection.rule", { rule })),
  ];
}

export function measures({ distance, cost, log_density: density }) {
  const figures = { distance, cost, density };
  const known = Object.entries(figures).filter(([, value]) => value != null);
  return known.map(([name, value]) => t(`measure.${name}`, { value: rounded(value) })).join(" · ");
}
