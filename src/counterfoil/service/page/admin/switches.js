// A feature's switches. Each can be turned back to what was there, also after a save.
//
// Any word on `immutable`, `past` or `direction` ends all that is assumed of a feature. So the
// limits that should stay are written with it, and notes in the file say what to take back.

import { entryAt, overrule, undo } from "./draft.js";
import { valueAt } from "./inputs.js";
import { edited, state } from "./state.js";

const OWN_WORD = ["immutable", "past", "direction"];
const LIMITS = [...OWN_WORD, "allowed", "forbid"];

export const ownOf = (table, name) => (Object.hasOwn(table, name) ? table[name] : undefined);

export function switchesOf({ name }) {
  const at = (key) => ["features", name, key];
  const assumable = ownOf(state.review.assumable, name) ?? {};
  const noteOn = (key) => (entryAt(at(key)) ?? { note: writtenNote(key) }).note ?? "";
  const writtenNote = (key) => ownOf(state.review.notes, name)?.[key];

  /** With the `changes`, if any are given. */
  const said = (key, changes = {}) => (key in changes ? changes[key] : valueAt(at(key)));
  const isOpen = (changes) => OWN_WORD.every((key) => said(key, changes) === null);

  /** What a key comes to, be it said or assumed. */
  function position(key, changes) {
    const off = key === "direction" ? null : false;
    return said(key, changes) ?? (isOpen(changes) ? assumable[key] : null) ?? off;
  }

  /** The keys as they were before this switch was turned. */
  function earlier(key) {
    const carried = LIMITS.filter((other) => noteOn(other) === `came with ${key}`);
    const was = JSON.parse(noteOn(key).match(/^was (.*)/)?.[1] ?? null);
    return { ...Object.fromEntries(carried.map((other) => [other, null])), [key]: was };
  }

  /** The assumed limits that would else end. A lock needs none. */
  function companions(key, value) {
    const isKept = (other) => other !== key && said(other) === null;
    const isAssumed = OWN_WORD.every(
      (other) => other === key || said(other) === null || (other === "immutable" && said(other)),
    );
    if (!isAssumed || (key === "immutable" && value) || key === "required") return {};
    const kept = Object.fromEntries(Object.entries(assumable).filter(([other]) => isKept(other)));
    // Only `immutable = false` can say that there is no direction.
    return position(key, { ...kept, [key]: value }) === value ? kept : { immutable: false };
  }

  function entriesFor(key, value) {
    const entries = (keys, note) =>
      Object.entries(keys).map(([own, given]) => ({ path: at(own), value: given, note }));
    if (position(key, earlier(key)) === value) return entries(earlier(key));
    const was = earlier(key)[key] ?? said(key);
    const note = was === null || value === null ? undefined : `was ${JSON.stringify(was)}`;
    return [
      ...entries({ [key]: value }, note),
      ...entries(companions(key, value), `came with ${key}`),
    ];
  }

  function turn(key, value) {
    undo(at(key));
    if (position(key) !== value) overrule(at(key), entriesFor(key, value));
    edited();
  }

  return { isOpen, position, turn };
}
