// What a host application puts after the "#". It fills the form; sending is left to the person.

import { readCell } from "../../common/entry.js";
import { newCase, state, update } from "./inputs.js";
import { isOutcome } from "./policy.js";

/** What cannot be used is left out with a notice, so that the form works all the same. */
export function applyLink(fragment) {
  const { form } = state;
  const [audience, label] = [fragment.get("audience"), fragment.get("target")];
  if (audience !== form.audience && Object.hasOwn(form.audiences, audience)) update({ audience });
  if (!fragment.has("case")) return;
  const cells = cellsOf(fragment.get("case"));
  const fields = form.features.filter((field) => cells.has(field.name));
  if (!fields.length) return update({ notice: { key: "notice.link_case" } });
  const fact = Object.fromEntries(
    fields.map((field) => [field.name, readCell(field, cells.get(field.name))]),
  );
  const target = isOutcome(form, label) ? label : null;
  const notice = label && !target ? { key: "notice.link_target" } : null;
  update({ ...newCase({ fact, target }), view: "form", tab: "options", notice });
}

function cellsOf(text) {
  try {
    return new Map(Object.entries(JSON.parse(text)));
  } catch {
    return new Map();
  }
}
