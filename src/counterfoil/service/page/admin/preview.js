// What example cases are told now, and what they would be told under the draft.

import { explainRefusal } from "../common/api.js";
import { asFact, caseField } from "../common/case-form.js";
import { checkedInput, labelled } from "../common/controls.js";
import { h } from "../common/dom.js";
import { isDoubt } from "../common/entry.js";
import { valueOf } from "../common/format.js";
import { t } from "../common/language.js";
import { problem } from "../common/shell.js";
import { faults } from "./draft.js";
import { addCase, preview, redraw, review, state } from "./state.js";

const MOST_VALUES = 20; // more would bury what the case is told

const own = { fact: {}, target: null, isChecked: false, error: null };

/** In the page's language, and then in the service's own words, which name the key. */
export const refusalView = (error, ...more) =>
  problem(explainRefusal(error), error.message && h("p", { lang: "en" }, error.message), more);

export function previewView() {
  return h(
    "section.panel.stack.preview",
    { tabindex: 0, "aria-label": t("preview.title") },
    h("div", h("h2", t("preview.title")), h("p.quiet", t("preview.lead"))),
    ownCase(),
    h("div.stack", comparisons()),
  );
}

function comparisons() {
  if (preview()) return preview().cases?.map(comparison) ?? refusalView(preview().error);
  if (state.merged?.clashes.length) return h("p.aside", t("preview.clashes"));
  if (faults().length || review()?.problem) return h("p.aside", t("preview.faulty"));
  return h("p.aside", t(state.error ? "preview.failed" : "preview.waiting"));
}

function comparison({ before, after }, position) {
  const differs = before.text !== after.text;
  const side = (name, { text }, other) => {
    const own = lines(text).filter((line) => !lines(other.text).includes(line));
    const shown = own.length ? own : lines(text);
    return h(
      "div.side",
      { class: name },
      h("h4", t(`preview.${name}`)),
      shown.map((line) => h("p", line)),
    );
  };
  const { fact } = state.cases[position];
  const values = state.form.features
    .map((field) => `${field.label}: ${valueOf(field, fact[field.name] ?? null)}`)
    .join(" · ");
  return h(
    "article.comparison",
    h(
      "h3",
      t("preview.case", { number: position + 1 }),
      " ",
      h(
        "span.badge",
        { class: differs && "decisive" },
        t(differs ? "preview.differs" : "preview.same"),
      ),
    ),
    state.form.features.length > MOST_VALUES
      ? h("details.small", h("summary", t("preview.values")), h("p.quiet", values))
      : h("p.quiet.small", values),
    side("before", before, after),
    differs && side("after", after, before),
  );
}

const lines = (text) => text.split(/\s*\n\s*/).filter(Boolean);

function ownCase() {
  const { form } = state;
  const change = (changes) => {
    Object.assign(own, changes);
    redraw();
  };
  const field = (one) =>
    caseField(
      form,
      one,
      own.fact[one.name],
      (value) => change({ fact: { ...own.fact, [one.name]: value } }),
      { isChecked: own.isChecked, excused: one.derived },
    );
  const isOpen = ({ name, derived }) =>
    isDoubt(own.fact[name]) || (own.fact[name] === undefined && !derived);
  const onsubmit = (event) => {
    event.preventDefault();
    change({ isChecked: true, error: null });
    if (form.features.some(isOpen)) return event.target.querySelector("[aria-invalid]")?.focus();
    const added = { fact: asFact(form.features, own.fact), target: own.target };
    addCase(added).catch((error) => change({ error }));
  };
  const aim = (min) => change({ target: min === undefined ? null : { min } });
  return h("details.feature", h("summary", t("preview.add")), () =>
    h(
      "form.stack",
      { onsubmit },
      h("div.fields", form.features.map(field)),
      !form.outcome.choices.length &&
        labelled(
          t("decision.min"),
          checkedInput({ kind: "number", unit: form.outcome.unit }, own.target?.min, aim),
        ),
      own.error && refusalView(own.error),
      h("div", h("button.secondary", t("preview.submit"))),
    ),
  );
}
