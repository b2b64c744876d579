// The view of the results: the decision, and three tabs below it.

import { button } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { icon } from "../../common/icons.js";
import { t } from "../../common/language.js";
import { isFixed } from "../state/case.js";
import { state } from "../state/inputs.js";
import { go } from "../state/navigation.js";
import { unsentFields } from "../state/sharing.js";
import { termsView } from "./case.js";
import { decisionView } from "./decision.js";
import { optionsView } from "./options.js";
import { privacyView } from "./privacy.js";
import { trialView } from "./trial.js";
import { phrases } from "./words.js";

const TABS = {
  options: ["check", optionsView],
  whatIf: ["sliders", trialView],
  privacy: ["shield", privacyView],
};

const offeredTabs = () => Object.keys(TABS).filter((name) => name !== "privacy" || !isFixed());

export function resultView() {
  const unsent = unsentFields();
  if (unsent.length) return unsentView(unsent);
  return h(
    "div.stack.roomy",
    decisionView(),
    termsView(),
    h("div.tabs", { role: "tablist", onkeydown: moveBetweenTabs }, offeredTabs().map(tab)),
    h(
      "div",
      { key: state.tab, role: "tabpanel", "aria-labelledby": `tab-${state.tab}` },
      TABS[state.tab][1](),
    ),
  );
}

/** The form was edited and left by the browser's Back, or the policy now needs more. */
const unsentView = (fields) =>
  h(
    "section.panel.narrow.stack",
    h("h1", { tabindex: -1, "data-arrival": true }, t("unsent.title")),
    h("p", t("unsent.lead", { labels: phrases(fields) })),
    h(
      "div",
      button("primary", "edit", t("interview.leave"), () => go("form")),
    ),
  );

function tab(name) {
  const isOpen = name === state.tab;
  const attributes = {
    id: `tab-${name}`,
    role: "tab",
    "aria-selected": isOpen,
    tabindex: isOpen ? 0 : -1,
    onclick: () => go("result", name),
  };
  return h("button", attributes, icon(TABS[name][0]), t(`tab.${name}`));
}

function moveBetweenTabs({ key }) {
  const names = offeredTabs();
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step) return;
  go("result", names.at((names.indexOf(state.tab) + step) % names.length));
  document.getElementById(`tab-${state.tab}`).focus();
}
