// What example cases are told now, and what they would be told under the draft.

import { asFact, caseField } from "../common/case-form.js";
import { isFilled, labelled, valueInput } from "../common/controls.js";
import { h } from "../common/dom.js";
import { outcomeOf, valueOf } from "../common/format.js";
import { t } from "../common/language.js";
import { previewWith, state, update } from "./draft.js";

const MOST_CASES = 20;

export function previewView() {
  const { form, preview, target } = state;
  const aim = (min) => previewWith({ target: isFilled(min) ? { min } : null });
  return h(
    "section.panel.stack.preview",
    h("div", h("h2", t("preview.title")), h("p.quiet", t("preview.lead"))),
    !form.outcome.choices.length && labelled(t("decision.min"), valueInput({ kind: "number", unit: form.outcome.unit }, target?.min, aim)),
    h("div.stack.answers", preview?.cases.map(comparison)),
    ownCase(),
  );
}

function comparison({ before, after }, position) {
  const told = ({ fact, foils, reason }) => [
    `${state.form.outcome.label}: ${outcomeOf(state.form, fact.outcome)}.`,
    ...(foils.length ? foils.map((foil) => foil.text) : [reason]),
  ];
  const differs = told(before).join() !== told(after).join();
  const side = (name, explanation) =>
    h("div.side", { class: name }, h("h4", t(`preview.${name}`)), told(explanation).map((line) => h("p", line)));
  const values = state.form.features.map((field) => `${field.label}: ${valueOf(field, state.facts[position][field.name])}`);
  return h(
    "article.comparison",
    h("h3", t("preview.case", { number: position + 1 }), " ", h("span.badge", { class: differs && "decisive" }, t(differs ? "preview.differs" : "preview.same"))),
    h("p.quiet.small", values.join(" · ")),
    side("before", before),
    differs && side("after", after),
  );
}

function ownCase() {
  const { form, newCase } = state;
  const field = (one) => caseField(form, one, newCase[one.name], (value) => update({ newCase: { ...state.newCase, [one.name]: value } }));
  const onsubmit = (event) => {
    event.preventDefault();
    const facts = [asFact(form.features, state.newCase), ...state.facts].slice(0, MOST_CASES);
    previewWith({ facts, preview: null });
  };
  return h(
    "details.feature",
    h("summary", t("preview.add")),
    h("form.stack", { onsubmit }, h("div.fields", form.features.map(field)), h("div", h("button.secondary", t("preview.submit")))),
  );
}
