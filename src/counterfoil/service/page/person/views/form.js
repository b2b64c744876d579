// The first view: the person's details. It is no <form>, as Enter in any field would send all of it.

import { caseField, inputId } from "../../common/case-form.js";
import { button, checkbox, singleClick } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { icon } from "../../common/icons.js";
import { t } from "../../common/language.js";
import { canSettle, enter, newCase, pick, state, update } from "../state/inputs.js";
import { startInterview } from "../state/interview.js";
import { sent } from "../state/replies.js";
import { allow, firstGap, isPrivate, keepPrivate, sendForm } from "../state/sharing.js";
import { recipient } from "./words.js";

let examplesShown = 0;

export function formView() {
  const { form } = state;
  return h(
    "div.stack.roomy",
    h(
      "div.intro",
      h("h1", { tabindex: -1, "data-arrival": true }, t("title")),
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
      h(
        "div.row.apart.closing",
        h(
          "p.assurance",
          icon("shield"),
          t(form.record ? "record.assurance" : "form.assurance", { recipient: recipient() }),
        ),
        button("primary", null, [t("form.submit"), icon("arrow")], singleClick(submit)),
      ),
    ),
  );
}

/** Opens the form at a field that needs an answer. */
export function pointOut(field) {
  update({ isChecked: true });
  document.getElementById(inputId(state.form, field)).focus();
}

function submit() {
  const gap = firstGap();
  if (gap) pointOut(gap);
  else sendForm();
}

function field(described) {
  const { name, label, required, derived } = described;
  const excused = isPrivate(described);
  const setPrivate = (isOn) => (isOn ? keepPrivate([name]) : allow(name));
  const attributes = { "aria-label": `${t("form.private")}: ${label}` };
  const extra = [
    !required && !derived && checkbox(t("form.private"), excused, setPrivate, attributes),
    excused && derived && h("span", t("form.derived")),
    excused && sent.has(name) && h("span.sent-before", t("privacy.withdrawn")),
  ];
  const options = { isChecked: state.isChecked, excused, extra };
  return caseField(state.form, described, state.entries[name], (v) => enter(name, v), options);
}

/** It replaces what was typed, so it can be undone. */
function fillInExample() {
  const { examples } = state.form;
  const changes = newCase(examples[examplesShown++ % examples.length]);
  const isOwn =
    Object.keys(state.entries).length > 0 && !examples.some(({ fact }) => fact === state.entries);
  const before = pick(state, (key) => key in changes && key !== "released");
  const undo = () => update({ ...before, released: null, view: "form", notice: null });
  update({ ...changes, ...(isOwn && { notice: { key: "notice.example", undo } }) });
}
