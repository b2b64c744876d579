// How much the person minds sharing each detail. It steers the least to share, and the interview.

import { searchable, segments } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { state, update } from "../state/inputs.js";
import { recipient } from "./words.js";

export function sensitivityView(fields) {
  const open = fields.filter((field) => field.adjustable.includes("sensitivity"));
  const levels = [
    ["low", t("sensitivity.low")],
    [undefined, t("usual")],
    ["high", t("sensitivity.high")],
  ];
  const control = ({ name, label }) =>
    segments(`sensitivity ${name}`, label, levels, state.sensitivity[name], (level) =>
      update({ sensitivity: { ...state.sensitivity, [name]: level } }),
    );
  const title = t("sensitivity.title");
  return (
    open.length > 0 &&
    h("details.feature", { key: "sensitivity" }, h("summary", title), () =>
      h(
        "div.stack",
        h("p.quiet.small", t("sensitivity.lead", { recipient: recipient() })),
        searchable("div.stack", title, open.map(control)),
      ),
    )
  );
}
