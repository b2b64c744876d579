// Controls that each set one key of the policy, given by its path. An empty one removes its key.

import { labelled } from "../common/controls.js";
import { h } from "../common/dom.js";
import { number, parseNumber } from "../common/format.js";
import { language, LANGUAGES, t } from "../common/language.js";
import { enter, entryAt } from "./draft.js";
import { edited, review, state } from "./state.js";

const DEFAULTS = { realism: "1", sparsity: "1", diversity: "1", weight: "1", sensitivity: "1" };

const isTable = (value) => value?.constructor === Object;

/** What the draft's text says, before the entries. */
export const written = (path) =>
  path.reduce(
    (table, key) => (isTable(table) && Object.hasOwn(table, key) ? table[key] : undefined),
    state.review?.keys,
  );

export const valueAt = (path) => (entryAt(path) ? entryAt(path).value : written(path)) ?? null;

export function set(path, value, more = {}) {
  enter(path, { value, ...more });
  edited();
}

/** `parse` turns what was typed into `{ value }` or `{ fault }`. */
function typedKey(path, shown, parse, attributes = {}, tag = "input") {
  const [entry, label] = [entryAt(path), t(`key.${path.at(-1)}`)];
  const oninput = ({ target }) => {
    const { value = null, fault } = target.value.trim() ? parse(target.value.trim()) : {};
    set(path, value, { typed: target.value, fault: fault && { label, ...fault } });
  };
  const problem = review()?.problem ?? "";
  const isNamed =
    problem.includes(path.slice(0, -1).join(".")) &&
    new RegExp(`\\b${path.at(-1)}\\b`).test(problem);
  return labelled(
    label,
    h(tag, {
      type: tag === "input" ? "text" : null,
      value: entry?.typed ?? shown,
      "aria-invalid": Boolean(entry?.fault || isNamed) || null,
      placeholder: DEFAULTS[path.at(-1)],
      spellcheck: "false",
      oninput,
      ...attributes,
    }),
  );
}

/** Without a mark between thousands, so that what is shown can be typed again. */
function asTyped(value) {
  if (typeof value !== "number") return String(value ?? "");
  const text = number(value, { maximumSignificantDigits: 15, useGrouping: false });
  return parseAmount(text).fault ? `${text}0` : text;
}

/** "12.000" on an English page may well be meant as twelve thousand, so it is not read as 12. */
function parseAmount(text) {
  const value = parseNumber(text);
  if (Number.isNaN(value)) return { fault: { key: "fault.number" } };
  if (!/^[-+]?[1-9]\d{0,2}[.,]\d{3}$/.test(text) || Math.abs(value) >= 1000) return { value };
  const parts = { large: text.replace(/[.,]/, ""), small: `${text}0` };
  return { fault: { key: "admin.ambiguous", parts } };
}

export const numberKey = (path) => typedKey(path, asTyped(written(path)), parseAmount);

export const dateKey = (path) =>
  typedKey(path, String(written(path) ?? ""), (value) => ({ value }), { type: "date" });

/** An amount, or a share such as "20%". */
export function changeKey(path) {
  const parse = (text) => {
    const { value, fault } = parseAmount(text.replace(/\s*%$/, "") || "%");
    return { value: text.endsWith("%") ? `${value}%` : value, fault };
  };
  return typedKey(path, asTyped(written(path)), parse);
}

export function rulesKey() {
  const onOneLine = (rule) => String(rule).replace(/\n\s*/g, " ");
  const rules = [written(["rules"]) ?? []].flat().map(onOneLine);
  const oninput = ({ target }) => {
    const lines = target.value.split("\n").map((line) => line.trim());
    const typed = lines.filter(Boolean);
    // An empty list stays, as the comments inside it would go with it.
    set(["rules"], typed.length || written(["rules"]) ? typed : null, { typed: target.value });
  };
  const isNamed = /\brules?\b/.test(review()?.problem ?? "");
  const attributes = { rows: 4, oninput, "aria-invalid": isNamed || null };
  return typedKey(["rules"], rules.join("\n"), null, attributes, "textarea");
}

/** Changes a text in the page's language only. A plain text is in the policy's own language. */
export function textKey(path, label = t(`key.${path.at(-1)}`)) {
  const [old, home] = [written(path), written(["language"]) ?? Object.keys(LANGUAGES)[0]];
  const texts = { ...(isTable(old) ? old : { [home]: old }), ...entryAt(path)?.typed };
  const oninput = ({ target }) => {
    const typed = { ...entryAt(path)?.typed, [language()]: target.value };
    const pairs = Object.entries({ ...texts, ...typed }).map(([code, text]) => [
      code,
      Object.hasOwn(typed, code) ? text.trim() || null : (text ?? null),
    ]);
    const isPlain = !isTable(old) && pairs.every(([code, text]) => code === home || !text);
    set(path, isPlain ? pairs[0][1] : Object.fromEntries(pairs), { typed });
  };
  const value = String(texts[language()] ?? "");
  const placeholder = Object.values(texts).find(Boolean); // what people see while this is empty
  return labelled(label, h("input", { type: "text", value, placeholder, oninput }));
}
