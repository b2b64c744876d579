// The interview: one question at a time, until the outcome is settled.

import { ask } from "../common/api.js";
import { asFact, caseField, inputId } from "../common/case-form.js";
import { button, isFilled } from "../common/controls.js";
import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { language, t } from "../common/language.js";
import { problem } from "../common/shell.js";
import { setValue, shareOnly } from "./dialogue.js";
import { sensitivities, sensitivityView } from "./sensitivity.js";
import { attempt, fieldNamed, questions, state, update } from "./state.js";
import { refusalInWords } from "./words.js";

/** What is already marked private is not asked for. */
export function startInterview() {
  nextQuestion([]);
}

export function nextQuestion(answered = state.interview.answered) {
  attempt(async () => {
    const fact = asFact(answered.map(fieldNamed), state.values);
    const turn = await ask("interview", {
      fact,
      withheld: [...state.secret],
      preferences: { language: language(), features: sensitivities() },
    });
    const isSameQuestion = state.view === "interview" && turn.question === state.interview.question;
    update({ view: "interview", interview: { ...turn, answered }, isChecked: false });
    if (isSameQuestion) return;
    const { question } = turn;
    document
      .getElementById(
        question === null ? "interview-end" : inputId(state.form, fieldNamed(question)),
      )
      .focus();
  });
}

export function interviewView() {
  const open = questions().filter(({ name }) => !state.interview.answered.includes(name));
  return h(
    "section.panel.narrow.stack",
    h("div", h("h1", { tabindex: -1 }, t("interview.title")), h("p.quiet", t("interview.lead"))),
    state.interview.question === null ? end() : question(),
    state.interview.question !== null && sensitivityView(open, () => nextQuestion()),
    state.error && problem(refusalInWords(state.error)),
    h(
      "div.closing",
      button("plain", "undo", t("interview.leave"), () => update({ view: "form", error: null })),
    ),
  );
}

function question() {
  const { question: name, prompt, answered, refused } = state.interview;
  const field = fieldNamed(name);
  const onsubmit = (event) => {
    event.preventDefault();
    if (isFilled(state.values[name])) nextQuestion([...answered, name]);
    else update({ isChecked: true });
  };
  const refuse = () => {
    state.secret.add(name);
    nextQuestion();
  };
  const count = { number: answered.length + refused.length + 1, total: questions().length };
  return h(
    "form.stack",
    { key: name, novalidate: true, onsubmit },
    h("div", h("p.eyebrow", t("interview.count", count)), h("h2", prompt)),
    caseField(state.form, field, state.values[name], (value) => setValue(name, value), {
      isChecked: state.isChecked,
    }),
    h(
      "div.row",
      h("button.primary", t("interview.send"), icon("arrow")),
      !field.required && button("secondary", "shield", t("interview.refuse"), refuse),
    ),
  );
}

function end() {
  const { text, answered } = state.interview;
  return h(
    "div.stack",
    h("h2", { id: "interview-end", tabindex: -1 }, t("interview.done")),
    h("p.lead", text),
    h("p.quiet", t("interview.shared", { count: answered.length, total: questions().length })),
    h(
      "div",
      button("primary", null, t("form.submit"), () => shareOnly(answered, "options")),
    ),
  );
}
