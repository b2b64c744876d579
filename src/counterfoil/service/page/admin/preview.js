// What example cases are told now, and what they would be told under the draft.

import { asFact, caseField } from "../common/case-form.js";
import { checkedInput, labelled } from "../common/controls.js";
import { h } from "../common/dom.js";
import { outcomeOf, valueOf } from "../common/format.js";
import { t } from "../common/language.js";
import { addCase, state, update } from "./draft.js";

const MOST_VALUES = 20; // more would bury what the case is told

export function previewView() {
  return h(
    "section.panel.stack.preview",
    h("div", h("h2", t("preview.title")), h("p.quiet", t("preview.lead"))),
    ownCase(),
    h("div.stack", state.preview?.cases.map(comparison)),
  );
}

function comparison({ before, after }, position) {
  const told = ({ fact, foils, reason }) => [
    `${state.form.outcome.label}: ${outcomeOf(state.form, fact.outcome)}.`,
    ...(foils.length ? foils.map((foil) => foil.text) : [reason]),
  ];
  const differs = told(before).join() !== told(after).join();
  const side = (name, explanation) =>
    h(
      "div.side",
      { class: name },
      h("h4", t(`preview.${name}`)),
      told(explanation).map((line) => h("p", line)),
    );
  const values = state.form.features.map(
    (field) => `${field.label}: ${valueOf(field, state.cases[position].fact[field.name])}`,
  );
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
    values.length > MOST_VALUES
      ? h("details.small", h("summary", t("preview.values")), h("p.quiet", values.join(" · ")))
      : h("p.quiet.small", values.join(" · ")),
    side("before", before),
    differs && side("after", after),
  );
}

function ownCase() {
  const { form, newFact, newTarget } = state;
  const field = (one) =>
    caseField(form, one, newFact[one.name], (value) =>
      update({ newFact: { ...state.newFact, [one.name]: value } }),
    );
  const aim = (min) => update({ newTarget: min === undefined ? null : { min } });
  const onsubmit = (event) => {
    event.preventDefault();
    addCase({ fact: asFact(form.features, state.newFact), target: state.newTarget });
  };
  return h("details.feature", h("summary", t("preview.add")), () =>
    h(
      "form.stack",
      { onsubmit },
      h("div.fields", form.features.map(field)),
      !form.outcome.choices.length &&
        labelled(
          t("decision.min"),
          checkedInput({ kind: "number", unit: form.outcome.unit }, newTarget?.min, aim),
        ),
      h("div", h("button.secondary", t("preview.submit"))),
    ),
  );
}
