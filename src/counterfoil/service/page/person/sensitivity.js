// How much the person minds sharing each detail. It steers the least to share, and the interview.

import { searchable, segments } from "../common/controls.js";
import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { state, update } from "./state.js";

const FACTOR = 5; // times the policy's sensitivity; "I don't mind" is as many times less

/** As the features of preferences. */
export const sensitivities = () =>
  Object.fromEntries(
    Object.entries(state.sensitivity)
      .filter(([, sensitivity]) => sensitivity !== undefined)
      .map(([name, sensitivity]) => [name, { sensitivity }]),
  );

export function sensitivityView(fields, changed) {
  const open = fields.filter(
    (field) => field.adjustable.includes("sensitivity") && !state.secret.has(field.name),
  );
  const control = ({ name, label, sensitivity }) => {
    const options = [
      [sensitivity / FACTOR, t("sensitivity.low")],
      [undefined, t("usual")],
      [(sensitivity || 1) * FACTOR, t("sensitivity.high")],
    ];
    return segments(`sensitivity ${name}`, label, options, state.sensitivity[name], (value) => {
      update({ sensitivity: { ...state.sensitivity, [name]: value } });
      changed();
    });
  };
  const title = t("sensitivity.title");
  return (
    open.length > 0 &&
    h("details.feature", h("summary", title), () =>
      h("div.stack", searchable("div.stack", title, open.map(control))),
    )
  );
}
