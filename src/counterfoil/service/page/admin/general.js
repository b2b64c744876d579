// The policy's general keys, and what people may adjust.

import { checkbox, labelled, select } from "../common/controls.js";
import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { edit, state } from "./draft.js";
import { numberKey, textKey } from "./inputs.js";

const AUDIENCES = ["lay", "domain_expert", "ml_expert"];
const OFFERS = {
  immutable: ["features.*.immutable"],
  weight: ["features.*.weight"],
  range: ["features.*.min", "features.*.max"],
  direction: ["features.*.direction"],
  allowed: ["features.*.allowed"],
  sensitivity: ["features.*.sensitivity"],
  max_changes: ["max_changes"],
  sparsity: ["sparsity"],
  diversity: ["diversity"],
  realism: ["realism"],
  distance: ["distance"],
  audience: ["audience"],
};

export function generalView() {
  const { policy } = state.draft;
  const audiences = [
    ...AUDIENCES.map((name) => [name, t(`audience.${name}`)]),
    ...Object.keys(policy.audiences ?? {})
      .filter((name) => !AUDIENCES.includes(name))
      .map((name) => [name, name]),
  ];
  const onchange = ({ target }) =>
    edit({
      rules: target.value
        .split("\n")
        .map((rule) => rule.trim())
        .filter(Boolean),
    });
  return h(
    "section.panel.stack",
    h("h2", t("admin.general")),
    textKey("contact", policy, edit),
    h(
      "div.keys",
      labelled(
        t("key.audience"),
        select(audiences, policy.audience ?? "lay", (audience) => edit({ audience })),
      ),
      ["max_changes", "realism", "sparsity", "diversity"].map((key) =>
        numberKey(key, policy, edit),
      ),
    ),
    labelled(
      t("key.rules"),
      h("textarea", {
        rows: 3,
        spellcheck: "false",
        value: (policy.rules ?? []).join("\n"),
        onchange,
      }),
    ),
  );
}

export function adjustableView() {
  const { adjustable } = state.draft.policy;
  const all = Object.values(OFFERS).flat();
  const toggle = (patterns) => (on) =>
    edit((policy) => {
      const others = (policy.adjustable ?? all).filter((pattern) => !patterns.includes(pattern));
      return { adjustable: on ? [...others, ...patterns] : others };
    });
  const offer = ([name, patterns]) =>
    checkbox(
      t(`offer.${name}`),
      patterns.every((pattern) => (adjustable ?? all).includes(pattern)),
      toggle(patterns),
    );
  const further = (adjustable ?? []).filter((pattern) => !all.includes(pattern));
  return h(
    "section.panel.stack",
    h("h2", t("admin.adjustable")),
    h(
      "div.keys.wide",
      Object.entries(OFFERS).map(offer),
      further.map((pattern) => checkbox(pattern, true, toggle([pattern]))),
    ),
  );
}
