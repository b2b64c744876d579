// One option, as its account tells it. The card opens for charts, steps and answering back.

import { button } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { population } from "../../common/population.js";
import { actionField, fieldNamed, state, tastes, update } from "../state/inputs.js";
import { go } from "../state/navigation.js";
import { limitsOn, setLimit } from "../state/wishes.js";
import { planButtons } from "./plan.js";
import { choicesOf } from "./words.js";

export function card(option, position) {
  const { told, actionable } = option;
  const key = JSON.stringify(option.edits);
  const isOpen = state.opened.includes(key);
  const toggle = () =>
    update({ opened: isOpen ? state.opened.filter((one) => one !== key) : [...state.opened, key] });
  const adjust = () => {
    update({ edits: option.edits });
    go("result", "whatIf");
    document.getElementById("tab-whatIf").focus();
  };
  const title = t("option", { number: position + 1 });
  const line = (one) =>
    h(
      "li.line",
      { class: one === told.safer && "safer" },
      h("p.choice", one.text),
      isOpen && opened(option, one),
    );
  return h(
    "article.card",
    { "aria-label": title, class: isOpen && "open" },
    h("h3.stub", title),
    h(
      "div.ticket",
      h("ul.lines", choicesOf(told).map(line)),
      termsView(told, isOpen ? told.effects.map(({ text }) => text) : null),
      cautionsView(told),
      isOpen && stepsView(told),
      (isOpen || tastes().detail > 1) && detailsView(told),
      h(
        "div.closing",
        button("plain toggle", "chevron", t(isOpen ? "card.less" : "card.more"), toggle, {
          "aria-expanded": isOpen,
          "aria-label": `${t(isOpen ? "card.less" : "card.more")}: ${title}`,
        }),
        actionable &&
          h("div.row.tight", button("plain", null, t("card.try"), adjust), planButtons(option)),
      ),
    ),
  );
}

/** What follows by itself, how long it takes, its price and its outcome. */
export function termsView(told, effects) {
  const terms = [
    !effects && told.follows,
    told.duration,
    told.price,
    told.outcome,
    told.confidence,
  ];
  return [
    effects?.length > 0 &&
      h(
        "div.effects",
        h("h4", t("card.effects")),
        h(
          "ul",
          effects.map((text) => h("li", text)),
        ),
      ),
    terms.some(Boolean) && h("p.terms", terms.filter(Boolean).join(" ")),
  ];
}

export const cautionsView = ({ cautions }) =>
  cautions.length > 0 &&
  h(
    "ul.cautions",
    cautions.map((text) => h("li", text)),
  );

export const detailsView = ({ details }) =>
  details.length > 0 && h("p.quiet.small", details.join(" "));

const stepsView = ({ steps }) =>
  steps.length > 0 &&
  h(
    "div.steps",
    h("h4", t("card.steps")),
    h(
      "ol",
      steps.map((text) => h("li", text)),
    ),
  );

function opened(option, { kind, name, why, range, advice }) {
  const field = kind === "action" ? actionField(name) : fieldNamed(name);
  const change = kind === "change" && option.changes.find(({ feature }) => feature === name);
  const notes = [why, range, advice].filter(Boolean);
  return [
    notes.length > 0 && h("p.quiet.small", notes.join(" ")),
    change && chart(field, change),
    option.actionable && replies(field),
  ];
}

const chart = (field, change) =>
  h(
    "div.among",
    population(field, { now: change.from, then: change.chosen ?? change.to }),
    field.bars.length > 0 &&
      h(
        "p.legend",
        { "aria-hidden": true },
        ["now", "then", "others"].map((name) => h("span", { class: name }, t(`legend.${name}`))),
      ),
  );

function replies(field) {
  const answer = (key, value) => {
    setLimit(field.name, key, value);
    document.getElementById("options").focus(); // this card is about to be replaced
  };
  const reply = (key, value, iconName, label) =>
    field.adjustable.includes(key) &&
    limitsOn(field.name)[key] !== value &&
    button("reply", iconName, label, () => answer(key, value), {
      "aria-label": `${label}: ${field.label}`,
    });
  return h(
    "div.row.tight",
    reply("weight", "hard", "hard", t("card.hard")),
    field.action
      ? reply("allowed", false, "lock", t("action.rule_out"))
      : reply("immutable", true, "lock", t("card.lock")),
  );
}
