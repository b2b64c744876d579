// The form for one case. In `values`, null is "I don't know" and undefined is no answer yet.

import { checkbox, doubtView, isUnlisted, valueInput } from "./controls.js";
import { h } from "./dom.js";
import { isDoubt, isFilled } from "./entry.js";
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

/** `extra` is a further control below the input. A field that is `excused` needs no answer.
 *  `label` replaces the field's own, and `input` has further attributes. */
export function caseField(form, field, value, change, options = {}) {
  const { isChecked, excused, extra, input, label = labelOf(field) } = options;
  const id = inputId(form, field);
  const isEmpty = isChecked && value === undefined;
  const isWrong = !excused && (isEmpty || isDoubt(value));
  const unknown = field.labels.missing ?? t("form.unknown");
  const doesNotKnow = isUnknown(field, value);
  const attributes = {
    id,
    disabled: doesNotKnow,
    "aria-invalid": isWrong || null,
    "aria-describedby": isWrong ? `${id}-fault` : null,
    ...input,
  };
  return h(
    "div.field",
    { class: excused && "excused" },
    h("label.name", { for: id }, label),
    valueInput(field, value, change, attributes),
    h(
      "div.row.small",
      checkbox(unknown, doesNotKnow, (on) => change(on ? null : undefined), {
        "aria-label": `${unknown}: ${field.label}`,
      }),
      extra,
    ),
    isWrong && isEmpty && h("p.fault", { id: `${id}-fault` }, t("fault.empty")),
    isWrong && doubtView(field, value, change, id),
    isUnlisted(field, value) && h("p.doubt.quiet.small", { key: value }, t("fault.unlisted")),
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

/** Yes or no is an answer to a question, not to a name. */
function labelOf({ label, question, choices }) {
  return (choices.some(({ value }) => value === true) && question) || label;
}

/** The answers as the model takes them. */
export const asFact = (fields, values) =>
  Object.fromEntries(fields.map((field) => [field.name, values[field.name] ?? field.unknown]));
