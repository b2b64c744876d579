// What the administrator has typed. Only they change it; the service's replies are kept apart.
//
// A draft is a text, plus one entry for each control that was touched. Every request carries all
// of it, so no edit depends on the reply to an earlier one, and a refused edit stays as typed.

export const draft = {
  text: "",
  entries: new Map(), // by a key's path: { path, value, typed, fault, note, before }
  offers: {}, // settings that were switched on or off for people
};

export function startFrom(text) {
  Object.assign(draft, { text, entries: new Map(), offers: {} });
}

/** `value` is what the key gets, where null removes it. With a `fault` there is no value yet. */
export function enter(path, entry) {
  draft.entries.set(JSON.stringify(path), { path, ...entry });
}

/** Makes the entries of the switch at `path`, in a way that `undo` takes back. */
export function overrule(path, entries) {
  const before = entries.map((entry) => [entry.path, entryAt(entry.path)]);
  for (const entry of entries) enter(entry.path, entry);
  entryAt(path).before = before.map(([own, entry]) => [own, entry, entryAt(own)]);
}

/** Puts back what was there before `overrule`, bar keys that have been set anew since. */
export function undo(path) {
  for (const [own, entry, made] of entryAt(path)?.before ?? []) {
    if (entryAt(own) !== made) continue;
    if (entry) draft.entries.set(JSON.stringify(own), entry);
    else draft.entries.delete(JSON.stringify(own));
  }
}

export const entryAt = (path) => draft.entries.get(JSON.stringify(path));

export const faults = () => [...draft.entries.values()].filter((entry) => entry.fault);

export const hasEntries = () => draft.entries.size > 0 || Object.keys(draft.offers).length > 0;

/** The draft as the service's `review` takes it. */
export function asQuestion() {
  // A feature may have any name, even "constructor".
  const [changes, notes] = [Object.create(null), Object.create(null)];
  const within = (table, key) => (table[key] ??= Object.create(null));
  for (const { path, value, fault, note } of draft.entries.values()) {
    if (fault) continue;
    path.slice(0, -1).reduce(within, changes)[path.at(-1)] = value;
    if (note) within(notes, path[1])[path[2]] = note;
  }
  return { text: draft.text, changes, notes, offers: { ...draft.offers } };
}
