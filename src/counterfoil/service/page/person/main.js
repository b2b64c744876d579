// The person's page: loads the form, and draws the view that the state calls for.

import { ask, Refusal } from "../common/api.js";
import { read, select, within } from "../common/controls.js";
import { h, patch } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { has, preferredLanguage, setLanguage, t } from "../common/language.js";
import { entrance, header, problem, takeFragment } from "../common/shell.js";
import { contactView, decisionView } from "./decision.js";
import { loadPrivacy, refresh, startAfresh } from "./dialogue.js";
import { formView } from "./form.js";
import { interviewView, nextQuestion } from "./interview.js";
import { optionsView } from "./options.js";
import { planView } from "./plan.js";
import { privacyView } from "./privacy.js";
import { attempt, onChange, state, update } from "./state.js";
import { whatIfView } from "./what-if.js";
import { refusalInWords } from "./words.js";

const TABS = {
  options: ["check", optionsView],
  whatIf: ["sliders", whatIfView],
  privacy: ["shield", privacyView],
};
const VIEWS = { form: formView, interview: interviewView, result: resultView };
let shownView = state.view;

function render() {
  const content = state.form
    ? [VIEWS[state.view](), contactView()]
    : entrance(state.error, t("token.access"), start);
  const main = h("main.stack.roomy", { key: state.view, "aria-busy": state.pending > 0 }, content);
  patch(document.getElementById("app"), [
    header(changeLanguage, state.form && audiences()),
    main,
    planView(),
  ]);
  document.title = `${t("title")} · Counterfoil`;
  if (shownView !== state.view) {
    shownView = state.view;
    scrollTo(0, 0);
    document.querySelector("h1").focus({ preventScroll: true });
  }
}

function resultView() {
  return [
    decisionView(),
    h("div.tabs", { role: "tablist", onkeydown: moveBetweenTabs }, Object.keys(TABS).map(tab)),
    state.error && problem(refusalInWords(state.error)),
    h(
      "div",
      { key: state.tab, role: "tabpanel", "aria-labelledby": `tab-${state.tab}` },
      TABS[state.tab][1](),
    ),
  ];
}

function tab(name) {
  const isOpen = name === state.tab;
  const attributes = {
    id: `tab-${name}`,
    role: "tab",
    "aria-selected": isOpen,
    tabindex: isOpen ? 0 : -1,
    onclick: () => open(name),
  };
  return h("button", attributes, icon(TABS[name][0]), t(`tab.${name}`));
}

function open(name) {
  update({ tab: name, error: null });
  if (name === "privacy" && !state.privacy) loadPrivacy();
}

function moveBetweenTabs({ key }) {
  const names = Object.keys(TABS);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step) return;
  open(names.at((names.indexOf(state.tab) + step) % names.length));
  document.getElementById(`tab-${state.tab}`).focus();
}

function audiences() {
  const options = Object.keys(state.form.audiences).map((name) => [
    name,
    has(`audience.${name}`) ? t(`audience.${name}`) : name,
  ]);
  const change = (audience) => {
    update({ audience });
    if (state.view === "result") refresh();
  };
  return (
    options.length > 1 && select(options, state.audience, change, { "aria-label": t("audience") })
  );
}

async function loadForm(language) {
  const form = await ask("schema", { language });
  setLanguage(form.language);
  update({ form, audience: state.audience ?? form.audience });
}

function changeLanguage(language) {
  if (!state.form) {
    setLanguage(language);
    fragment.set("language", language);
    return update();
  }
  attempt(async () => {
    await loadForm(language);
    if (state.view === "result") refresh();
    if (state.view === "interview") nextQuestion();
  });
}

/** A host application's `#case={...}`. It fills the form; sending it is left to the person. */
function prefill(text, target) {
  let given;
  try {
    given = new Map(Object.entries(JSON.parse(text)));
  } catch {
    throw new Refusal("link");
  }
  // A program wrote this, so "1.250" has a decimal point whatever the page's language.
  const value = (field, cell) => {
    if (cell === null || cell === "") return null;
    if (field.kind === "number") return Number(cell);
    return within(field.choices, [cell])[0]?.value ?? read(field, String(cell));
  };
  const fields = state.form.features.filter((field) => given.has(field.name));
  const fact = Object.fromEntries(
    fields.map((field) => [field.name, value(field, given.get(field.name))]),
  );
  startAfresh({ fact, target });
}

let fragment = takeFragment();

function start() {
  return attempt(async () => {
    await loadForm(preferredLanguage(fragment.get("language")));
    if (Object.hasOwn(state.form.audiences, fragment.get("audience")))
      state.audience = fragment.get("audience");
    if (fragment.has("case")) prefill(fragment.get("case"), fragment.get("target"));
  });
}

addEventListener("hashchange", () => {
  fragment = takeFragment();
  start();
});
setLanguage(preferredLanguage(fragment.get("language")));
onChange(render);
start();
