// Buttons, choices and the input for one feature's value.

import { h } from "./dom.js";
import { bareNumber, isSame, isUnknown, parseNumber, unitOf, valueOf } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";

const LONG_LIST = 12;

export function button(style, iconName, label, onclick, attributes = {}) {
  return h(
    "button",
    { type: "button", class: style, onclick, ...attributes },
    iconName && icon(iconName),
    label,
  );
}

export function checkbox(label, checked, change, attributes = {}) {
  const onchange = (event) => change(event.target.checked);
  return h(
    "label.check",
    h("input", { type: "checkbox", checked, onchange, ...attributes }),
    h("span", label),
  );
}

/** One of a few, side by side. `options` are pairs of a value and its label. */
export function segments(name, legend, options, chosen, change) {
  const segment = ([value, label]) =>
    h(
      "label",
      h("input", { type: "radio", name, checked: value === chosen, onchange: () => change(value) }),
      h("span", label),
    );
  return h("fieldset.segments", h("legend", legend), h("div", options.map(segment)));
}

/** Those of `choices` that `values` names; all of them if it is undefined. */
export function within(choices, values) {
  const named = new Set(values?.map(String));
  return choices.filter((choice) => !values || named.has(String(choice.value)));
}

/** `items` in an element. A long list gets a box that hides those which do not match. */
export function searchable(selector, name, items) {
  const oninput = ({ target }) => {
    for (const item of target.nextElementSibling.children)
      item.hidden = !item.firstChild.textContent.toLowerCase().includes(target.value.toLowerCase());
  };
  const attributes = { placeholder: t("search"), "aria-label": t("search.in", { name }) };
  return [
    items.length > LONG_LIST && h("input", { type: "text", ...attributes, oninput }),
    h(selector, items),
  ];
}

/** Some of `choices`. `change` gets their values, or undefined for all of them. */
export function choiceList(legend, choices, values, change) {
  const chosen = new Set(within(choices, values));
  const keep = (kept) =>
    change(kept.length < choices.length ? kept.map((choice) => choice.value) : undefined);
  const row = (choice) =>
    h(
      "div.row.apart",
      checkbox(choice.label, chosen.has(choice), (on) =>
        keep(choices.filter((one) => (one === choice ? on : chosen.has(one)))),
      ),
      choices.length > LONG_LIST &&
        button("reply", null, t("only"), () => keep([choice]), {
          "aria-label": `${t("only")}: ${choice.label}`,
        }),
    );
  return h("fieldset", h("legend", legend), searchable("div.choices", legend, choices.map(row)));
}

export function select(options, chosen, change, attributes = {}) {
  const position = options.findIndex(([value]) => isSame(value, chosen));
  const onchange = (event) => change(options[event.target.value]?.[0], event.target);
  return h(
    "select",
    { ...attributes, value: position < 0 ? "" : String(position), onchange },
    position < 0 && h("option", { value: "" }, attributes.disabled ? "" : t("choose")),
    options.map(([, label], k) => h("option", { value: String(k) }, label)),
  );
}

export const labelled = (label, control) => h("label.labelled", h("span", label), control);

/** `change` gets the value, undefined for an empty input, or NaN for one that cannot be read. */
export function valueInput(field, given, change, attributes = {}) {
  const value = isUnknown(field, given) ? undefined : given;
  if (field.kind === "category" && field.choices.length <= LONG_LIST) {
    const options = field.choices.map((choice) => [choice.value, choice.label]);
    return select(
      isUnlisted(field, value) ? [...options, [value, String(value)]] : options,
      value,
      change,
      attributes,
    );
  }
  const listId = field.kind === "category" ? `${attributes.id}-list` : null;
  const input = h("input", {
    type: field.kind === "date" ? "date" : "text",
    inputmode: field.kind === "number" && !mayBeNegative(field) ? "decimal" : null,
    list: listId,
    placeholder: listId && !attributes.disabled ? t("search") : null,
    autocomplete: "off",
    spellcheck: "false", // a spelling service would be sent the text
    "aria-invalid": Number.isNaN(value) || null,
    value: Number.isNaN(value) ? undefined : typed(field, value),
    onchange: (event) => change(read(field, event.target.value), event.target),
    ...attributes,
  });
  return h(
    "span.input",
    input,
    field.unit && h("span.unit", unitOf(field, value)),
    listId &&
      h(
        "datalist",
        { id: listId },
        field.choices.map((choice) => h("option", { value: choice.label })),
      ),
  );
}

/** Like `valueInput`, but it objects to unreadable text itself. */
export function checkedInput(field, value, change, attributes = {}) {
  const check = (typed, input) => {
    input.setCustomValidity(Number.isNaN(typed) ? faultOf(field) : "");
    if (input.reportValidity()) change(typed);
  };
  return valueInput(field, value, check, attributes);
}

export const faultOf = (field) =>
  t(`fault.${field.kind === "number" && field.whole ? "whole" : field.kind}`);

export const isFilled = (value) => value !== undefined && !Number.isNaN(value);

/** A category that is rare, new or mistyped. */
export const isUnlisted = (field, value) =>
  field.kind === "category" &&
  value !== undefined &&
  !isUnknown(field, value) &&
  !field.choices.some((choice) => isSame(choice.value, value));

const mayBeNegative = (field) => !(field.bars?.[0]?.middle >= 0); // phones' number pads lack a minus

function typed(field, value) {
  if (value === undefined) return "";
  if (field.kind === "date") return String(value).slice(0, 10);
  return field.kind === "number" ? bareNumber(field, value) : valueOf(field, value);
}

export function read(field, given) {
  const text = given.trim();
  if (!text) return undefined;
  if (field.kind === "date")
    return /^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text.slice(0, 10)) + 1 ? text : NaN;
  if (field.kind === "number") {
    const value = parseNumber(text);
    return field.whole && value % 1 ? NaN : value;
  }
  const matches = (name) => String(name).trim().toLowerCase() === text.toLowerCase();
  // Levels may differ only in case or spaces, and the model tells them apart.
  const choice =
    field.choices.find(({ label }) => label === given) ??
    field.choices.find(({ label }) => matches(label)) ??
    field.choices.find(({ value }) => matches(value));
  return choice ? choice.value : text;
}
