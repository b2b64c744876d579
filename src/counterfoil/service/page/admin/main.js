// The administrator's page: a draft of the policy, its preview, and saving it.

import { labelled } from "../common/controls.js";
import { h, patch } from "../common/dom.js";
import { language, LANGUAGES, preferredLanguage, setLanguage, t } from "../common/language.js";
import { entrance, header, takeFragment } from "../common/shell.js";
import { draft, faults, hasEntries, startFrom } from "./draft.js";
import { featuresView } from "./features.js";
import { adjustableView, generalView } from "./general.js";
import { outcomeView } from "./outcome.js";
import { previewView } from "./preview.js";
import { savingView } from "./saving.js";
import { areKeysKnown, catchUp, checkDisk, edited, isBusy, isChanged } from "./state.js";
import { onChange, review, state } from "./state.js";

const CHECK_EVERY = 5000; // milliseconds

let isFileOpen = false;
let wereKeysShown = false; // a file that is not TOML has only its text to edit

function render() {
  const isLetIn = state.review && state.error?.code !== "unauthorized";
  const content = isLetIn ? editor() : entrance(state.error, t("token.admin"), resume);
  patch(document.getElementById("app"), [
    header(changeLanguage),
    h("main.stack.roomy", { "aria-busy": isBusy() }, content),
  ]);
  document.title = `${t("admin.title")} · Counterfoil`;
}

function editor() {
  wereKeysShown ||= state.review.keys !== null;
  const texts = t("admin.texts", { language: LANGUAGES[language()] });
  const controls = [outcomeView(), generalView(), featuresView(), adjustableView()];
  return [
    h("div.intro", h("h1", t("admin.title")), h("p.lead", t("admin.lead")), h("p.quiet", texts)),
    h(
      "div.columns.halves",
      h(
        "div.stack",
        h(
          "fieldset.stack.controls",
          { disabled: !areKeysKnown(), hidden: !wereKeysShown },
          controls,
        ),
        fileView(),
      ),
      previewView(),
    ),
    savingView(),
  ];
}

/** The text with all entries written in. Until the service has done that, it cannot be edited. */
function fileView() {
  const isReady = (!hasEntries() || review()?.is_complete) && !faults().length && !state.isSettling;
  const oninput = ({ target }) => {
    const newline = state.base.text.includes("\r\n") ? "\r\n" : "\n";
    startFrom(target.value.replaceAll("\n", newline));
    edited();
  };
  const value = hasEntries() ? state.review.text : draft.text;
  isFileOpen ||= state.review.keys === null || (Boolean(state.disk.problem) && !isChanged());
  return h(
    "details.panel",
    { open: isFileOpen },
    h("summary", h("h2", t("admin.file"))),
    labelled(
      t("admin.file.lead"),
      h("textarea", { rows: 24, spellcheck: "false", readonly: !isReady, value, oninput }),
    ),
  );
}

function changeLanguage(code) {
  setLanguage(code);
  catchUp();
  render();
}

/** After a token was given, or a link opened. The draft is as it was. */
async function resume() {
  await catchUp();
  await checkDisk();
}

addEventListener("beforeunload", (event) => state.base && isChanged() && event.preventDefault());
addEventListener("hashchange", () => takeFragment() && resume());
addEventListener("focus", checkDisk);
setInterval(() => document.hidden || checkDisk(), CHECK_EVERY);
setLanguage(preferredLanguage(takeFragment().get("language")));
onChange(render);
catchUp();
