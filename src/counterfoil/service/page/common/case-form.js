// The form for one case. In `values`, null is "I don't know" and undefined is no answer yet.

import { checkbox, faultOf, isFilled, isUnlisted, valueInput } from "./controls.js";
import { h } from "./dom.js";
import { isUnknown } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { population, usual } from "./population.js";

export const inputId = (form, field) => `field-${form.features.indexOf(field)}`;

/** What a field means, and what is usual there. */
export function meaning(field, value) {
  return [
    field.description && h("p", field.description),
    h("p", usual(field) || t("usual.none")),
    population(field, { now: isFilled(value) ? value : undefined }),
  ];
}

/** `extra` is a further control below the input. A field that is `excused` needs no answer. */
export function caseField(form, field, value, change, { isChecked, excused, extra } = {}) {
  const id = inputId(form, field);
  const isWrong = !excused && (Number.isNaN(value) || (isChecked && value === undefined));
  const doesNotKnow = isUnknown(field, value);
  const attributes = {
    id,
    disabled: doesNotKnow,
    "aria-invalid": isWrong || null,
    "aria-describedby": isWrong ? `${id}-fault` : null,
  };
  return h(
    "div.field",
    { class: excused && "excused" },
    h("label.name", { for: id }, field.label),
    valueInput(field, value, change, attributes),
    isWrong &&
      h("p.fault", { id: `${id}-fault` }, value === undefined ? t("fault.empty") : faultOf(field)),
    isUnlisted(field, value) && h("p.quiet.small", t("fault.unlisted")),
    h(
      "div.row.small",
      checkbox(t("form.unknown"), doesNotKnow, (on) => change(on ? null : undefined), {
        "aria-label": `${t("form.unknown")}: ${field.label}`,
      }),
      extra,
    ),
    h(
      "details.meaning",
      h(
        "summary",
        {
          "aria-label": t("form.meaning", { label: field.label }),
          title: t("form.meaning", { label: field.label }),
        },
        icon("help"),
      ),
      () => h("div.aside", meaning(field, value)),
    ),
  );
}

/** The answers as the model takes them. */
export const asFact = (fields, values) =>
  Object.fromEntries(fields.map((field) => [field.name, values[field.name] ?? field.unknown]));
