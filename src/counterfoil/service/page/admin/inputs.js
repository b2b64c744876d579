// Inputs that each set one key of the policy. An empty one removes its key.

import { labelled, checkedInput } from "../common/controls.js";
import { h } from "../common/dom.js";
import { language, t } from "../common/language.js";

const NUMBER = { kind: "number" };
const DEFAULTS = { realism: "1", sparsity: "1", diversity: "1", weight: "1", sensitivity: "1" };

export function numberKey(key, keys, set, field = NUMBER) {
  const change = (value) => set({ [key]: value ?? null });
  return labelled(
    t(`key.${key}`),
    checkedInput(field, keys[key], change, { placeholder: DEFAULTS[key] }),
  );
}

/** A text that the policy gives in several languages changes only in the page's language. */
export function textKey(key, keys, set, label = t(`key.${key}`)) {
  const isTranslated = typeof keys[key] === "object";
  const onchange = ({ target }) => {
    const text = target.value.trim() || null;
    set({ [key]: isTranslated ? { [language()]: text } : text });
  };
  const value = String((isTranslated ? keys[key][language()] : keys[key]) ?? "");
  return labelled(label, h("input", { type: "text", value, onchange }));
}
