// What the administrator has typed. Only they change it; the service's replies are kept apart.
//
// A draft is a text, plus one entry for each control that was touched. Every request carries all
// of it, so no edit depends on the reply to an earlier one, and a refused edit stays as typed.

export const draft = {
  text: "",
  entries: new Map(), // by a key's path: { path, value, typed, fault }
  offers: {}, // settings that were switched on or off for people
};

export function startFrom(text) {
  Object.assign(draft, { text, entries: new Map(), offers: {} });
}

/** `value` is what the key gets, where null removes it. With a `fault` there is no value yet. */
export function enter(path, entry) {
  draft.entries.set(JSON.stringify(path), { path, ...entry });
}

export const entryAt = (path) => draft.entries.get(JSON.stringify(path));

export const faults = () => [...draft.entries.values()].filter((entry) => entry.fault);

export const hasEntries = () => draft.entries.size > 0 || Object.keys(draft.offers).length > 0;

/** The draft as the service's `review` takes it. */
export function asQuestion() {
  const changes = Object.create(null); // a feature may have any name, even "constructor"
  for (const { path, value, fault } of draft.entries.values()) {
    if (fault) continue;
    const within = (table, key) => (table[key] ??= Object.create(null));
    path.slice(0, -1).reduce(within, changes)[path.at(-1)] = value;
  }
  return { text: draft.text, changes, offers: { ...draft.offers } };
}
