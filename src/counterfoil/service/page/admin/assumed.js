// What the service assumes of a feature, in the page's language.

import { language, t } from "../common/language.js";

const span = (count, unit) =>
  Number(count).toLocaleString(language(), { style: "unit", unit, unitDisplay: "long" });

const WORDINGS = [
  [/^immutable$/, () => t("admin.fixed")],
  [/^past$/, () => t("admin.past")],
  [/^(up|down)$/, (way) => t(`direction.${way}`)],
  [/^not to unknown$/, () => t("assumed.known")],
  [/^counts (years|months|weeks|days)$/, (unit) => t(`assumed.${unit}`)],
  [/^lapses after (\S+) (\w+?)s?$/, (...time) => t("assumed.lapses", { span: span(...time) })],
  [/^wait at most (\S+) (\w+?)s?$/, (...time) => t("assumed.wait", { span: span(...time) })],
];

/** `assumed` is a list such as "past, down", or else a formula. */
export function inWords(assumed) {
  const parts = assumed.split(", ").map((part) => {
    const [pattern, say] = WORDINGS.find(([own]) => own.test(part)) ?? [];
    return say?.(...part.match(pattern).slice(1));
  });
  return parts.every(Boolean) ? parts.join(" · ") : t("assumed.formula", { formula: assumed });
}
