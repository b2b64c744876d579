// What each detail does to the decision, switches for sharing, and the least that is needed.

import { button } from "../common/controls.js";
import { h } from "../common/dom.js";
import { chance, number, outcomeOf, valueOf } from "../common/format.js";
import { icon } from "../common/icons.js";
import { list, t } from "../common/language.js";
import { sureness } from "./decision.js";
import { loadPrivacy, shareOnly } from "./dialogue.js";
import { startInterview } from "./interview.js";
import { sensitivityView } from "./sensitivity.js";
import { canSettle, fieldNamed, isShared, questions, state, tastes } from "./state.js";

/** Shares of the largest effect from which one is called small, and clear. */
const STRENGTHS = [0.08, 0.4];
const MOST_SCENARIOS = 4;

export function privacyView() {
  if (!state.privacy) return !state.error && h("p.waiting", t("loading"));
  const { attributions, least, sharing } = state.privacy;
  const largest = Math.max(0, ...Object.values(attributions.contributions).map(Math.abs)) || 1;
  const scenarios = sharing.scenarios
    .filter((one) => one.chance_of_change !== 0)
    .slice(0, MOST_SCENARIOS);
  return h(
    "div.columns",
    h(
      "section.panel.stack",
      h("div", h("h2", t("privacy.title")), h("p.quiet", t("privacy.lead"))),
      h(
        "p.aside.so-far",
        { role: "status" },
        h(
          "strong",
          t("privacy.so_far", { outcome: outcomeOf(state.form, state.decision.outcome) }),
        ),
        sureness(state.decision),
      ),
      h(
        "ul.details",
        questions().map((field) => detail(field, attributions, largest)),
      ),
    ),
    h(
      "div.stack",
      leastView(least),
      scenarios.length > 0 &&
        h(
          "section.panel.stack",
          h("h2", t("privacy.scenarios")),
          scenarios.map(({ text }) => h("p.small", text)),
        ),
      canSettle() &&
        h(
          "section.panel.stack",
          h("div", h("h2", t("interview.title")), h("p.quiet.small", t("interview.lead"))),
          h("div", button("secondary", null, t("interview.start"), startInterview)),
        ),
    ),
  );
}

function detail(field, attributions, largest) {
  const isOn = isShared(field);
  const others = Object.keys(state.shared.fact).filter((name) => name !== field.name);
  const onchange = () => shareOnly(isOn ? others : [...others, field.name]);
  const attributes = {
    type: "checkbox",
    role: "switch",
    checked: isOn,
    disabled: field.required,
    onchange,
  };
  return h(
    "li",
    h(
      "label.switch",
      h("input", { ...attributes, "aria-label": t("privacy.share", { label: field.label }) }),
      h(
        "span",
        h("span.what", field.label, " ", field.required && h("span.badge", t("privacy.required"))),
        h(
          "span.quiet.small",
          isOn
            ? valueOf(field, state.shared.fact[field.name])
            : [icon("lock"), t("privacy.private")],
        ),
      ),
    ),
    isOn && effect(attributions.contributions[field.name] ?? 0, attributions.outcome, largest),
  );
}

function effect(contribution, outcome, largest) {
  const size = Math.abs(contribution) / largest;
  const isFor = contribution > 0;
  const strength = STRENGTHS.filter((edge) => size >= edge).length;
  const key = outcome === null ? (isFor ? "raises" : "lowers") : isFor ? "for" : "against";
  const parts = { outcome: outcome !== null && outcomeOf(state.form, outcome) };
  const figure = number(contribution, { maximumSignificantDigits: 2, signDisplay: "exceptZero" });
  return h(
    "div.effect",
    { class: isFor ? "for" : "against" },
    h("span.scale", h("i", { style: `width:${50 * size}%` })),
    h(
      "span",
      t(strength ? `privacy.${key}.${strength}` : "privacy.hardly", parts),
      tastes().detail > 1 && ` (${figure})`,
    ),
  );
}

function leastView(least) {
  const alternative = (choice) =>
    h(
      "div",
      h("h4", t("privacy.or")),
      h("p.small", list(choice.shared.map((name) => fieldNamed(name).phrase))),
      button("plain", "check", t("privacy.only"), () => shareOnly(choice.shared)),
    );
  const found = () => [
    h("p.small", t("privacy.enough", { chance: chance(least.confidence) })),
    h(
      "ul.row.tight",
      (least.shared.length
        ? least.shared.map((name) => fieldNamed(name).label)
        : [t("privacy.nothing")]
      ).map((label) => h("li.tag", label)),
    ),
    h(
      "div",
      button("primary", null, t("privacy.only"), () => shareOnly(least.shared)),
    ),
    least.alternatives.map(alternative),
    h("p.quiet.small", t("privacy.hint")),
  ];
  return (
    least &&
    h(
      "section.panel.stack",
      h("h2", t("privacy.least")),
      least.reached ? found() : h("p.small", t("privacy.short")),
      sensitivityView(questions().filter(isShared), loadPrivacy),
    )
  );
}
