// One option: its changes against the population, its steps, and how realistic it is.

import { button } from "../common/controls.js";
import { h } from "../common/dom.js";
import { outcomeOf, percent, valueOf } from "../common/format.js";
import { icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { population, usual } from "../common/population.js";
import { scoreNote } from "./decision.js";
import { askWhy, editsOf, tryOut, wishFor } from "./dialogue.js";
import { downloadPlan, printPlan } from "./plan.js";
import { attempt, fieldNamed, state, tastes, update } from "./state.js";
import { HARD } from "./wishes.js";
import { changesInWords, measures, objections, realismLevel, roleOf } from "./words.js";

export function card(option, position) {
  const title = t("option", { number: position + 1 });
  const tryIt = () => {
    update({ tab: "whatIf" });
    document.getElementById("tab-whatIf").focus();
    attempt(() => tryOut(editsOf(option.changes)));
  };
  return h(
    "article.card",
    { "aria-label": title },
    h("div.stub", { "aria-hidden": true }, h("span", position + 1)),
    h(
      "div.ticket",
      h("h3", option.text),
      h(
        "ul.changes",
        option.changes.map((change) => changeRow(option, change, `${position} ${change.feature}`)),
      ),
      option.steps.length > 1 &&
        h("div.steps", h("h4", t("card.steps")), h("ol", option.steps.map(step))),
      figures(option),
      h(
        "div.row.apart.closing",
        realism(option),
        h(
          "div.row.tight",
          button("plain", "sliders", t("card.try"), tryIt),
          button("plain", "download", t("card.download"), () => downloadPlan(option)),
          button("plain", "print", t("card.print"), () => printPlan(option)),
        ),
      ),
    ),
  );
}

export function realism({ typicality }) {
  if (typicality == null) return null;
  const level = realismLevel(typicality);
  const detail = t("realism.share", { share: percent(Math.min(typicality, 99) / 100) });
  return h(
    "p.realism",
    { title: detail },
    h(
      "span.pips",
      { "aria-hidden": true },
      [0, 1, 2, 3].map((pip) => h("i", { class: pip <= level && "on" })),
    ),
    t(`realism.${level}`),
    tastes().detail > 1 && ` (${detail})`,
  );
}

export function figures(point) {
  const notes = [scoreNote(point), tastes().detail > 1 && measures(point)].filter(Boolean);
  return notes.length > 0 && h("p.quiet.small", notes.join(" "));
}

function changeRow(option, change, key) {
  const field = fieldNamed(change.feature);
  const role = roleOf(change);
  const reason = state.reasons[key];
  const toggleWhy = () =>
    reason ? update({ reasons: { ...state.reasons, [key]: null } }) : askWhy(key, option, change);
  const answer = (keys) => {
    wishFor(field.name, keys);
    document.getElementById("options").focus(); // this card is about to be replaced
  };
  const reply = (setting, iconName, label, value) =>
    field.adjustable.includes(setting) &&
    state.wishes.features[field.name]?.[setting] !== value &&
    button("reply", iconName, label, () => answer({ [setting]: value }), {
      "aria-label": `${label}: ${field.label}`,
    });
  return h(
    "li.change",
    h(
      "div",
      h("p.what", h("span", field.label), " ", h("span.badge", { class: role }, t(`role.${role}`))),
      h(
        "p.move",
        h("span.now", valueOf(field, change.from)),
        icon("arrow"),
        h("span.unseen", ` ${t("card.to")} `),
        h("strong.then", valueOf(field, change.to)),
      ),
    ),
    h(
      "div.among",
      population(field, { now: change.from, then: change.to }),
      field.bars.length > 0 && legend(),
    ),
    h(
      "div.row.tight.replies",
      button("reply", "help", t("card.why"), toggleWhy, {
        "aria-expanded": Boolean(reason),
        "aria-label": `${t("card.why")} ${field.label}`,
      }),
      reply("weight", "hard", t("card.hard"), field.weight * HARD),
      reply("immutable", "lock", t("card.lock"), true),
    ),
    reason &&
      h(
        "div.aside",
        why(field, change, reason).map((sentence) => sentence && h("p", sentence)),
      ),
  );
}

const legend = () =>
  h(
    "p.legend",
    { "aria-hidden": true },
    ["now", "then", "others"].map((name) => h("span", { class: name }, t(`legend.${name}`))),
  );

/** `without` is the model's answer for the option less this change. */
function why(field, change, without) {
  const role = roleOf(change);
  const [low, high] = [change.holds_from, change.holds_to].map((end) => valueOf(field, end));
  return [
    t(`why.${role}`, { outcome: outcomeOf(state.form, without.outcome) }),
    ...(role === "accompanying" ? objections(without) : []),
    change.decisive && low !== high && t("why.holds", { low, high }),
    field.advice,
    field.description,
    usual(field),
  ];
}

function step(point) {
  const isNews = point.outcome !== state.decision.outcome || scoreNote(point);
  const outcome = [outcomeOf(state.form, point.outcome), scoreNote(point)]
    .filter(Boolean)
    .join(". ");
  return h(
    "li",
    h("span", changesInWords(point.changes)),
    " ",
    isNews && h("span.quiet", t("card.then", { outcome })),
  );
}
