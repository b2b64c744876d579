// Changes, wishes and objections in everyday words.

import { explainRefusal } from "../common/api.js";
import { isUnlisted, within } from "../common/controls.js";
import { isUnknown, rounded, valueOf } from "../common/format.js";
import { list, t } from "../common/language.js";
import { fieldNamed, state, staysHere } from "./state.js";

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
  const kept = new Set(within(field.choices, value));
  const refused = within(field.choices, field.limits.allowed).filter((one) => !kept.has(one));
  const isFewKept = kept.size > 0 && kept.size < refused.length;
  const labels = (isFewKept ? [...kept] : refused).map((choice) => choice.label);
  return t(isFewKept ? "wish.only" : "wish.allowed", { value: list(labels) });
}

/** The shared features whose values a model may not take: unknown, rare or new. */
export function suspects() {
  const values = { ...state.values, ...(state.view === "result" && state.edits) };
  const isOdd = (field, value) => isUnknown(field, value) || isUnlisted(field, value);
  return state.form.features.filter(
    (field) => !staysHere(field) && isOdd(field, values[field.name]),
  );
}

export function refusalInWords(error) {
  const field = fieldNamed(error.feature);
  if (field) return t("error.value", { label: field.label });
  const labels = error.code === "model_failed" ? suspects().map((one) => one.phrase) : [];
  return [explainRefusal(error), labels.length ? t("error.suspects", { labels: list(labels) }) : []]
    .flat()
    .join(" ");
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
