// The confirmation before values are first sent. It lies over the page, which stays where it is.

import { button, singleClick } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { confirm, dismiss } from "../state/consent.js";
import { fieldNamed, state } from "../state/inputs.js";
import { recipient, valueInWords } from "./words.js";

export function consentView() {
  const { values = {}, isSeen } = state.consent ?? {};
  const listed = Object.entries(values).map(([name, value]) =>
    valueInWords(fieldNamed(name), value),
  );
  const count = listed.length;
  const answer = (style, key, act) =>
    button(style, null, t(key), singleClick(act), { disabled: !isSeen });
  return h(
    "dialog.panel.consent",
    { id: "consent", "aria-labelledby": state.consent && "consent-title", oncancel: dismiss },
    state.consent &&
      h(
        "div.stack",
        h(
          "h2",
          { id: "consent-title", tabindex: -1, autofocus: true },
          t("consent.title", { count }),
        ),
        h(
          "ul",
          listed.map((text) => h("li", text)),
        ),
        h("p.quiet.small", t("consent.lead", { count, recipient: recipient() })),
        h(
          "div.row",
          answer("secondary", "consent.no", dismiss),
          answer("primary", "consent.yes", confirm),
        ),
      ),
  );
}

/** After drawing. The browser keeps the focus inside the dialog, and then gives it back. */
export function showConsent() {
  const dialog = document.getElementById("consent");
  if (state.consent && !dialog.open) dialog.showModal();
  if (!state.consent && dialog.open) dialog.close();
}

/** Once an answer has closed the dialog, a double click's second half would land on the page. */
let beganInDialog = false;
function keepFromPage(event) {
  if (event.detail <= 1) beganInDialog = Boolean(event.target.closest?.("dialog"));
  else if (beganInDialog && !state.consent) {
    event.preventDefault();
    event.stopPropagation();
  }
}
for (const type of ["mousedown", "click"]) addEventListener(type, keepFromPage, { capture: true });
