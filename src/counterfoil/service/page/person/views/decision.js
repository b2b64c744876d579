// The decision in plain words, the values behind it, and the choice of the outcome that is wanted.

import { button, labelled, select } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { percent } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { t } from "../../common/language.js";
import { isFixed } from "../state/case.js";
import { state, tastes } from "../state/inputs.js";
import { go } from "../state/navigation.js";
import { decision, isUnsettled, isWanted, target } from "../state/results.js";
import { isEstimate, isShared } from "../state/sharing.js";
import { isCrossed, wish } from "../state/wishes.js";
import { rangeView } from "./range.js";
import { absence } from "./status.js";
import { scoreNote, valueInWords, verdict } from "./words.js";

const CHANCES = [0.6, 0.7, 0.8, 0.9, 0.95];
let proposal = null; // the service's range, and the box in which the person began to change it

export function decisionView() {
  const { outcome } = state.form;
  const reply = decision();
  const { value } = reply;
  // The privacy tab says the rest itself. Text that came and went here would move its switches.
  const isBrief = state.tab === "privacy";
  return h(
    "section.panel.decision",
    { class: value && isWanted(value) && "reached" },
    h(
      "div",
      h(
        "h1",
        { tabindex: -1, "data-arrival": true, "aria-live": "polite" },
        h("span.eyebrow", isEstimate() ? t("decision.estimated", outcome) : outcome.label),
        " ",
        h("span.verdict", { class: !value && "absent" }, value ? verdict(value) : absence(reply)),
      ),
      value &&
        !isBrief &&
        h(
          "p.quiet",
          isUnsettled(value) && h("strong", t("decision.unsettled"), " "),
          isEstimate() ? value.text : scoreNote(value),
        ),
    ),
    h("div.row.wanted", outcome.choices.length ? wantedLabel() : wantedRange()),
    !isFixed() && button("plain", "edit", t("decision.correct"), () => go("form")),
    !isBrief && usedView(),
  );
}

export function contactView() {
  const { contact } = state.form;
  return h(
    "footer.notes",
    h("p", icon("help"), h("span", t("no_promise"))),
    contact && h("p", icon("person"), h("span", h("strong", t("contact")), " ", contact)),
  );
}

function usedView() {
  const values = state.form.features
    .filter(isShared)
    .map((field) => valueInWords(field, state.released[field.name]));
  return (
    values.length > 0 &&
    h(
      "details.used",
      h("summary", t("decision.used")),
      h(
        "ul",
        values.map((value) => h("li", value)),
      ),
    )
  );
}

function wantedLabel() {
  const { outcome } = state.form;
  const { label, probability = null } = target() ?? {};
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
  const { min, max } = state.wishes.target ?? target() ?? {};
  const change = (end, value, box) => {
    if (!state.wishes.target) proposal = { box, min, max };
    if (proposal?.box !== box) proposal = null;
    let range = { min: proposal?.min ?? min, max: proposal?.max ?? max, [end]: value };
    // Only an end that the service proposed gives way, and only while it lies on the wrong side.
    if (proposal && isCrossed(range)) range = { [end]: value };
    wish({ target: (range.min ?? range.max) == null ? null : range }, box);
  };
  const field = { kind: "number", unit: state.form.outcome.unit };
  return rangeView({ id: "wanted", field, range: { min, max }, labels: "decision", change });
}
