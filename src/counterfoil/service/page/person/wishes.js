// Where the person answers back. Only what the policy lets them adjust is drawn.

import {
  checkbox,
  checkedInput,
  choiceList,
  labelled,
  searchable,
  segments,
  select,
  within,
} from "../common/controls.js";
import { h } from "../common/dom.js";
import { valueOf } from "../common/format.js";
import { icon } from "../common/icons.js";
import { list, t } from "../common/language.js";
import { wishFor } from "./dialogue.js";
import { isShared, state, tastes } from "./state.js";
import { limitInWords } from "./words.js";

export const HARD = 4; // times the policy's weight; easy is as many times less
const DISTANCES = ["harmonized", "manhattan", "euclidean"];
const OFFERED = ["weight", "immutable", "direction", "min", "max", "allowed"];

export function wishesView() {
  const { form } = state;
  const shared = form.features.filter(isShared);
  const open = shared.filter((field) => field.adjustable.some((key) => OFFERED.includes(key)));
  const fixed = shared.filter((field) => field.limits.immutable);
  const general = generalControls();
  if (!open.length && !general.some(Boolean)) return null;
  return h(
    "section.panel.stack.wishes",
    h(
      "div",
      h("h2", { id: "wishes", tabindex: -1 }, t("wishes.title")),
      h("p.quiet.small", t("wishes.lead")),
    ),
    general,
    searchable("div.features", t("form.title"), open.map(feature)),
    fixed.length > 0 &&
      h("p.quiet.small", t("wishes.fixed", { labels: list(fixed.map((field) => field.phrase)) })),
  );
}

function generalControls() {
  const { adjustable, max_changes: most, audiences } = state.form;
  const { general } = state.wishes;
  const set = (key) => (value) => wishFor(null, { [key]: value });
  const counts = [1, 2, 3]
    .filter((count) => count < (most ?? Infinity))
    .map((count) => [count, String(count)]);
  const taste = (key) => {
    const usual = audiences[state.audience][key];
    const options = [
      usual > 0 && [0, t(`${key}.less`)],
      [undefined, t("usual")],
      [4 * (usual || 1), t(`${key}.more`)],
    ];
    return (
      adjustable.includes(key) &&
      segments(key, t(`wishes.${key}`), options.filter(Boolean), general[key], set(key))
    );
  };
  const mayCount = adjustable.includes("max_changes") && counts.length > 0;
  const isExpert = tastes().detail > 1;
  return [
    mayCount &&
      segments(
        "changes",
        t("wishes.changes"),
        [...counts, [undefined, most ? String(most) : t("any")]],
        general.max_changes,
        set("max_changes"),
      ),
    (isExpert || !mayCount) && taste("sparsity"),
    taste("diversity"),
    isExpert && taste("realism"),
    tastes().detail > 2 &&
      adjustable.includes("distance") &&
      labelled(
        t("wishes.distance"),
        select(
          DISTANCES.map((name) => [name, t(`distance.${name}`)]),
          tastes().distance,
          set("distance"),
        ),
      ),
  ];
}

function feature(field, position) {
  const own = state.wishes.features[field.name] ?? {};
  const may = (key) => field.adjustable.includes(key);
  const set = (keys) => wishFor(field.name, keys);
  const said = Object.entries(own).map(([key, value]) => limitInWords(field, key, value));
  const directions = [
    [undefined, t("either")],
    ["up", t("direction.up")],
    ["down", t("direction.down")],
  ];
  return h(
    "details.feature",
    { key: field.name },
    h(
      "summary",
      h("span", field.label),
      " ",
      h(
        "span.said",
        { class: said.length > 0 && "set" },
        own.immutable && icon("lock"),
        said.join(", ") || valueOf(field, state.shared.fact[field.name]),
      ),
    ),
    () =>
      h(
        "div.stack",
        may("immutable") &&
          checkbox(t("card.lock"), Boolean(own.immutable), (on) =>
            set({ immutable: on || undefined }),
          ),
        !own.immutable && [
          may("weight") &&
            segments(
              `weight-${position}`,
              t("wishes.weight"),
              difficulties(field),
              own.weight,
              (weight) => set({ weight }),
            ),
          may("direction") &&
            segments(
              `direction-${position}`,
              t("wishes.direction"),
              directions,
              own.direction,
              (direction) => set({ direction }),
            ),
          (may("min") || may("max")) &&
            h(
              "div.pair",
              ["min", "max"].filter(may).map((end) => rangeEnd(field, end, own, set)),
            ),
          may("allowed") &&
            choiceList(
              t("wishes.allowed"),
              within(field.choices, field.limits.allowed),
              own.allowed,
              (allowed) => set({ allowed }),
            ),
        ],
      ),
  );
}

const difficulties = ({ weight }) => [
  [weight / HARD, t("easy")],
  [undefined, t("usual")],
  [weight * HARD, t("hard")],
];

/** Beyond the policy's own limit, that limit holds. An end that crosses the other replaces it. */
function rangeEnd(field, end, own, set) {
  const isBeyond = (value, limit) => (end === "min" ? value < limit : value > limit);
  const other = end === "min" ? "max" : "min";
  const change = (typed) => {
    const value = isBeyond(typed, field.limits[end]) ? field.limits[end] : typed;
    set({ [end]: value, ...(isBeyond(own[other], value) && { [other]: undefined }) });
  };
  return labelled(t(`wishes.${end}`), checkedInput(field, own[end], change));
}
