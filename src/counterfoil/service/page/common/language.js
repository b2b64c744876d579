// The page's own words. Labels and the explanation's sentences come from the service.

import de from "../messages/de.js";
import en from "../messages/en.js";

const CATALOGUES = { en, de };
export const LANGUAGES = { en: "English", de: "Deutsch" };

export const language = () => document.documentElement.lang;

export function setLanguage(code) {
  document.documentElement.lang = code;
}

/** The first of these, or of the browser's languages, that the page speaks. */
export function preferredLanguage(...codes) {
  const wanted = [...codes, ...navigator.languages.map((tag) => tag.slice(0, 2))];
  return wanted.find((code) => Object.hasOwn(LANGUAGES, code)) ?? null;
}

/** A message with its {parts} filled in. "one|many" is chosen by the part `count`. */
export function t(key, parts = {}) {
  const forms = CATALOGUES[language()][key].split("|");
  return forms.at(parts.count === 1 ? 0 : -1).replace(/\{(\w+)\}/g, (_, name) => parts[name]);
}

export const has = (key) => Object.hasOwn(en, key);

export const list = (items) =>
  new Intl.ListFormat(language() === "en" ? "en-GB" : "de").format(items);
