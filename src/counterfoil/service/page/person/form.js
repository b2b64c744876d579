// The first view: the person's details.

import { caseField } from "../common/case-form.js";
import { button, checkbox } from "../common/controls.js";
import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { t } from "../common/language.js";
import { problem } from "../common/shell.js";
import { setValue, startAfresh, submit } from "./dialogue.js";
import { startInterview } from "./interview.js";
import { canSettle, questions, state, staysHere, update } from "./state.js";
import { refusalInWords, suspects } from "./words.js";

let nextExample = 0;

export function formView() {
  const { form } = state;
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(
    "form.stack.roomy",
    { novalidate: true, onsubmit },
    h(
      "div.intro",
      h("h1", { tabindex: -1 }, t("title")),
      h("p.lead", t("form.lead")),
      form.introduction && h("p.quiet", form.introduction),
    ),
    h(
      "section.panel.stack",
      h(
        "div.row.apart",
        h("h2", t("form.title")),
        h(
          "div.row",
          form.examples.length > 0 && button("plain", "edit", t("form.example"), fillInExample),
          canSettle() && button("plain", "shield", t("form.interview"), startInterview),
        ),
      ),
      h("div.fields", form.features.map(field)),
      state.error && problem(refusalInWords(state.error), remedy()),
      h(
        "div.row.apart.closing",
        h("p.assurance", icon("shield"), t("form.assurance")),
        h("button.primary", t("form.submit"), icon("arrow")),
      ),
    ),
  );
}

function setSecret(name, isSecret) {
  state.secret[isSecret ? "add" : "delete"](name);
  update();
}

function field(described) {
  const { name, label, required, derived } = described;
  const excused = staysHere(described);
  const attributes = { "aria-label": `${t("form.private")}: ${label}` };
  const extra =
    !required &&
    !derived &&
    checkbox(t("form.private"), excused, (on) => setSecret(name, on), attributes);
  const options = { isChecked: state.isChecked, excused, extra };
  return caseField(
    state.form,
    described,
    state.values[name],
    (value) => setValue(name, value),
    options,
  );
}

function fillInExample() {
  const { examples } = state.form;
  startAfresh(examples[nextExample++ % examples.length]);
}

/** A model that takes no missing or new values can still be asked about people like this one. */
function remedy() {
  const gaps = suspects().filter((field) => !field.required && !field.derived);
  const leaveOut = () => {
    gaps.forEach(({ name }) => state.secret.add(name));
    submit();
  };
  return (
    state.error.code === "model_failed" &&
    gaps.length > 0 &&
    button("secondary", null, t("form.leave_out"), leaveOut)
  );
}
