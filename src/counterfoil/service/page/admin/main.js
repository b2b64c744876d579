// The administrator's page: a draft of the policy, its preview, and saving it.

import { explainRefusal } from "../common/api.js";
import { button, labelled } from "../common/controls.js";
import { h, patch } from "../common/dom.js";
import { language, preferredLanguage, setLanguage, t } from "../common/language.js";
import { entrance, header, problem, takeFragment } from "../common/shell.js";
import { discard, edit, isChanged, load, onChange, save, state } from "./draft.js";
import { featuresView } from "./features.js";
import { adjustableView, generalView } from "./general.js";
import { outcomeView } from "./outcome.js";
import { previewView } from "./preview.js";

function render() {
  const content = state.draft
    ? editor()
    : entrance(state.error, t("token.admin"), () => load(language()));
  patch(document.getElementById("app"), [
    header(load),
    h("main.stack.roomy", { "aria-busy": state.pending > 0 }, content),
  ]);
  document.title = `${t("admin.title")} · Counterfoil`;
}

function editor() {
  const onchange = (event) => edit({}, event.target.value);
  const file = h("textarea", { rows: 24, spellcheck: "false", value: state.draft.text, onchange });
  return [
    h("div.intro", h("h1", t("admin.title")), h("p.lead", t("admin.lead"))),
    h(
      "div.columns.halves",
      h(
        "div.stack",
        outcomeView(),
        generalView(),
        featuresView(),
        adjustableView(),
        h(
          "details.panel",
          h("summary", h("h2", t("admin.file"))),
          labelled(t("admin.file.lead"), file),
        ),
      ),
      previewView(),
    ),
    h(
      "div.panel.stack.saving",
      state.error &&
        problem(explainRefusal(state.error), h("p", { lang: "en" }, state.error.message)),
      h(
        "div.row.apart",
        h(
          "p",
          { role: "status" },
          t(isChanged() ? "admin.unsaved" : state.wasSaved ? "admin.saved" : "admin.unchanged"),
        ),
        h(
          "div.row",
          button("secondary", "undo", t("admin.discard"), discard, { disabled: !isChanged() }),
          button("primary", "check", t("admin.save"), save),
        ),
      ),
    ),
  ];
}

addEventListener("beforeunload", (event) => state.draft && isChanged() && event.preventDefault());
setLanguage(preferredLanguage(takeFragment().get("language")));
onChange(render);
load(language());
