// Where values stand among real cases.

import { h } from "./dom.js";
import { fromAxis, isSame, isUnknown, percent, toAxis, valueOf } from "./format.js";
import { list, t } from "./language.js";

const MOST_CHOICES = 5;

const portion = (share) => (share < 0.01 ? `<${percent(0.01)}` : percent(share));

/** `marks` has the person's value as `now` and the other one as `then`; both are optional.
 *  `range` fixes the ends of a number's axis. */
export function population(field, marks = {}, range) {
  const known = Object.entries(marks).filter(
    ([, value]) => value !== undefined && !isUnknown(field, value),
  );
  if (field.choices.length) return shares(field, known);
  return field.bars.length > 0 && histogram(field, known, range);
}

/** The lowest and highest place on the axis, wide enough for `values` too. */
export function extent(field, values = []) {
  const places = [
    ...field.bars.map((bar) => bar.middle),
    ...values.map((value) => toAxis(field, value)),
  ];
  return [Math.min(...places), Math.max(...places)];
}

/** A sentence on what is usual. */
export function usual(field) {
  if (field.choices.length) {
    const common = field.choices.toSorted((a, b) => b.share - a.share).slice(0, 3);
    return t("usual.choices", {
      values: list(common.map(({ label, share }) => `${label} (${portion(share)})`)),
    });
  }
  if (!field.bars.length) return "";
  const total = field.bars.reduce((sum, bar) => sum + bar.share, 0);
  const edge = (part, side) => {
    let sum = 0;
    const bar = field.bars.find(({ share }) => (sum += share) >= part * total);
    const isCount = field.whole && bar.width < 5; // then the bar's own last value, not its edge
    const place = isCount
      ? bar.middle + (side * (bar.width - 1)) / 2
      : Math.round(bar.middle / bar.width + side / 2) * bar.width;
    return valueOf(field, fromAxis(field, place));
  };
  return t("usual.range", { low: edge(0.1, -1), high: edge(0.9, 1) });
}

function histogram(field, marks, range) {
  const { width } = field.bars[0];
  const [first, last] = extent(
    field,
    marks.map(([, value]) => value),
  );
  const [low, high] = range ?? [first - width / 2, last + width / 2];
  const scale = 100 / (high - low);
  const x = (place) => (place - low) * scale;
  const tallest = Math.max(...field.bars.map((bar) => bar.share)) || 1;
  const places = marks.map(([, value]) => x(toAxis(field, value)));
  const bar = ({ middle, share }) =>
    h("i.bar", {
      style: `left:${x(middle - width / 2)}%;width:${width * scale}%;height:${(100 * share) / tallest}%`,
    });
  return h(
    "div.histogram",
    { role: "img", "aria-label": usual(field) },
    h(
      "div.plot",
      field.bars.map(bar),
      places.length === 2 &&
        h("i.way", { style: `left:${Math.min(...places)}%;right:${100 - Math.max(...places)}%` }),
      marks.map(([name], k) => h("i.mark", { class: name, style: `left:${places[k]}%` })),
    ),
  );
}

function shares(field, marks) {
  const markOf = (choice) => marks.findLast(([, value]) => isSame(value, choice.value))?.[0];
  const rank = (choice) => (markOf(choice) ? 1 : 0) + choice.share;
  const shown = field.choices.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_CHOICES);
  const largest = Math.max(...shown.map((choice) => choice.share)) || 1;
  const row = (choice) =>
    h(
      "li",
      { class: markOf(choice) },
      h("span", choice.label),
      h("span.track", h("i", { style: `width:${(100 * choice.share) / largest}%` })),
      h("span", portion(choice.share)),
    );
  return h(
    "ul.shares",
    { "aria-label": t("legend.others") },
    field.choices.filter((c) => shown.includes(c)).map(row),
  );
}
