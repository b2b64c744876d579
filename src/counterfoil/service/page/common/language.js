// The page's own words. Labels and the explanation's sentences come from the service.

import CATALOGUES from "../languages.js"; // the service makes it from languages/*/page/*.toml

const CODES = Object.keys(CATALOGUES); // the default comes first
const PLURALS = ["zero", "one", "two", "few", "many", "other"];

export const LANGUAGES = Object.fromEntries(CODES.map((code) => [code, CATALOGUES[code].name]));

export const language = () => document.documentElement.lang;

const catalogue = () => CATALOGUES[language()];

/** Without a code, or with one that the page lacks, the default language. */
export function setLanguage(code) {
  document.documentElement.lang = CODES.includes(code) ? code : CODES[0];
  document.documentElement.dir = catalogue().direction;
  // What the document itself holds once per language.
  for (const version of document.querySelectorAll("[data-translation]"))
    version.hidden = version.lang !== language();
}

/** The first of these, or of the browser's languages, that the page speaks. */
export function preferredLanguage(...codes) {
  const tags = [...codes, ...navigator.languages].filter(Boolean).map((tag) => tag.toLowerCase());
  const base = (tag) => tag.split("-")[0];
  const match = (tag) =>
    CODES.find((code) => code.toLowerCase() === tag) ??
    CODES.find((code) => code === base(tag)) ??
    CODES.find((code) => base(code) === base(tag));
  return tags.map(match).find(Boolean) ?? null;
}

/** A message with its {parts} filled in. The number `count` picks the plural form. */
export function t(key, parts = {}) {
  let message = catalogue().messages[key];
  if (typeof message === "object")
    message = message[new Intl.PluralRules(language()).select(parts.count)] ?? message.other;
  const values = { ...parts, count: parts.count?.toLocaleString(language()) };
  return message.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export const has = (key) => Object.hasOwn(catalogue().messages, key);

export const list = (items) =>
  new Intl.ListFormat(catalogue().list_locale ?? language()).format(items);

/** The form of a policy's unit, such as "year|years", that goes with the value. */
export function unitForm(unit, value) {
  const rules = new Intl.PluralRules(language());
  const [forms, category] = [unit.split("|"), rules.select(value)];
  const categories = PLURALS.filter((c) => rules.resolvedOptions().pluralCategories.includes(c));
  if (forms.length === categories.length) return forms[categories.indexOf(category)];
  return forms.at(category === "one" ? 0 : -1);
}

/** A formatted number with its unit, on the side where the language puts it. */
export function withUnit(text, unit) {
  if (!unit) return text;
  if (catalogue().units_before.includes(unit)) return text.replace(/^-?/, (sign) => sign + unit);
  return catalogue().units_attached.includes(unit) ? text + unit : `${text}\u00a0${unit}`;
}

/** The mark between thousands. */
export const groupMark = () =>
  new Intl.NumberFormat(language()).formatToParts(1e6).find(({ type }) => type === "group").value;
