// Under "Try it yourself": what a field allows, and which of its limits a value breaks.

import { within } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { isSame, percent, toAxis, valueOf } from "../../common/format.js";
import { list, t } from "../../common/language.js";
import { state } from "../state/inputs.js";
import { limitsOn } from "../state/wishes.js";
import { limitInWords } from "./words.js";

const BINDING = ["immutable", "direction", "min", "max", "max_change", "step", "allowed"];

/** The policy's limits and the person's own. With a `refusal`, those that `value` breaks. */
export function limitsView(field, id, value, refusal) {
  const binding = (limits) =>
    BINDING.filter((key) => limits[key] != null && (key !== "immutable" || limits[key])).map(
      (key) => [key, limits[key]],
    );
  const all = {
    policy: binding({ ...field.reach, ...field.limits }),
    own: binding(limitsOn(field.name)),
  };
  const inWords = (test) =>
    Object.entries(all).flatMap(([whose, limits]) => {
      const named = limits.filter(test).map(([key, limit]) => phrase(field, key, limit));
      return named.length ? [t(`limits.${whose}`, { limits: list(named) })] : [];
    });
  const broken = refusal ? inWords(([key, limit]) => breaks(field, value, key, limit)) : [];
  const said = [
    ...(refusal ? [t("limits.refused")] : []),
    ...(refusal === "wait" ? [t("limits.wait")] : broken.length ? broken : inWords(() => true)),
  ];
  return h("p.small", { id: `${id}-limits`, class: refusal ? "fault" : "quiet" }, said.join(" "));
}

function phrase(field, key, limit) {
  if (key === "allowed" && !field.action)
    return t("wish.only", { value: list(within(field.choices, limit).map(({ label }) => label)) });
  if (key !== "max_change" && key !== "step") return limitInWords(field, key, limit);
  if (typeof limit === "string") return t(`limits.${key}`, { value: percent(shareOf(limit), 2) });
  const isAmount = field.kind === "number";
  return t(`limits.${key}`, { value: isAmount ? valueOf({ ...field, labels: {} }, limit) : limit });
}

/** The service decides whether a value is refused. This only picks the limit to point at. */
function breaks(field, value, key, limit) {
  if (field.action) return key === "allowed" || value > limit;
  if (key === "immutable") return true;
  if (key === "allowed") return !limit.some((one) => isSame(one, value));
  const place = (one) =>
    field.choices.length
      ? field.choices.findIndex((choice) => isSame(choice.value, one))
      : toAxis(field, one);
  const move = place(value) - place(state.released[field.name]);
  if (key === "direction") return move < 0 === (limit === "up");
  if (key === "min") return place(value) < place(limit);
  if (key === "max") return place(value) > place(limit);
  if (key === "step") return Math.abs(value / limit - Math.round(value / limit)) > 1e-6;
  const own = Math.abs(state.released[field.name]);
  return Math.abs(move) > (typeof limit === "string" ? shareOf(limit) * own : limit);
}

/** Of a `max_change` such as "60%". */
const shareOf = (limit) => parseFloat(limit) / 100;
