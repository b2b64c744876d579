// The decision in plain words, and the choice of the outcome that is wanted.

import { button, checkedInput, labelled, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { chance, outcomeOf, percent, scoreOf } from "../common/format.js";
import { icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { wish } from "./dialogue.js";
import { privateCount, state, tastes, update } from "./state.js";

const CHANCES = [0.6, 0.7, 0.8, 0.9, 0.95];

export function decisionView() {
  const { form, decision, explanation } = state;
  return h(
    "section.panel.decision",
    { class: explanation.status === "already" && "reached" },
    h(
      "div",
      h(
        "h1",
        { tabindex: -1 },
        h("span.eyebrow", form.outcome.label),
        " ",
        h("span.verdict", outcomeOf(form, decision.outcome)),
      ),
      privateCount() > 0 &&
        h("p.quiet", t("decision.estimated", { count: privateCount() }), " ", sureness(decision)),
      h("p.quiet", scoreNote(decision)),
    ),
    h("div.row.wanted", form.outcome.choices.length ? wantedLabel() : wantedRange()),
    button("secondary", "edit", t("decision.correct"), () => update({ view: "form", error: null })),
  );
}

/** With private values, an outcome is only likely. */
export const sureness = ({ confidence }) =>
  confidence != null && t("sureness", { chance: chance(confidence) });

/** For experts, and for anyone who asked for a certain chance. */
export function scoreNote({ score }) {
  const { form, explanation } = state;
  const isWanted = tastes().detail > 1 || explanation.target.probability !== null;
  if (!isWanted || score == null || !form.outcome.choices.length) return null;
  const parts = { label: outcomeOf(form, explanation.target.label), score: scoreOf(form, score) };
  return t(form.outcome.kind === "probability" ? "score.chance" : "score.raw", parts);
}

export function contactView() {
  const { contact } = state.form;
  return h(
    "footer.notes",
    h("p", icon("help"), h("span", t("no_promise"))),
    contact && h("p", icon("person"), h("span", h("strong", t("contact")), " ", contact)),
  );
}

function wantedLabel() {
  const { outcome } = state.form;
  const { label, probability } = { ...state.explanation.target, ...state.wishes.target };
  const choices = outcome.choices.map((choice) => [choice.value, choice.label]);
  const chances = [
    [null, t("decision.any_chance")],
    ...CHANCES.map((share) => [share, percent(share)]),
  ];
  const offersChance =
    outcome.kind === "probability" && (tastes().detail > 1 || probability !== null);
  return [
    labelled(
      t("decision.wanted"),
      select(choices, label, (value) => wish({ target: { label: value, probability } })),
    ),
    offersChance &&
      labelled(
        t("decision.chance"),
        select(chances, probability, (value) => wish({ target: { label, probability: value } })),
      ),
  ];
}

function wantedRange() {
  const { min, max } = state.wishes.target ?? state.explanation.target;
  const target = { min, max };
  const field = { kind: "number", unit: state.form.outcome.unit };
  const change = (end) => (value) => {
    let range = { ...target, [end]: value };
    // The service's own choice of an end, or one that now lies on the wrong side, gives way.
    if (!state.wishes.target || (range.min ?? -Infinity) > (range.max ?? Infinity))
      range = { [end]: value };
    wish({ target: (range.min ?? range.max) == null ? null : range });
  };
  return ["min", "max"].map((end) =>
    labelled(t(`decision.${end}`), checkedInput(field, target[end] ?? undefined, change(end))),
  );
}
