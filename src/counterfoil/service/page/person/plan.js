// An option to take away, as a text file or on paper. Both are made in the browser.

import { h } from "../common/dom.js";
import { outcomeOf, valueOf } from "../common/format.js";
import { language, t } from "../common/language.js";
import { sureness } from "./decision.js";
import { fieldNamed, isShared, state, update } from "./state.js";
import { changesInWords, objections, realismLevel, roleOf } from "./words.js";

export function downloadPlan(option) {
  const blocks = sections(option).map(([heading, lines]) =>
    [heading, ...lines.map((line) => `  ${line}`)].join("\n"),
  );
  const file = new Blob([`${[title(), ...blocks].join("\n\n")}\n`], {
    type: "text/plain;charset=utf-8",
  });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: t("plan.file"),
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

export function printPlan(option) {
  update({ plan: option });
  addEventListener("afterprint", () => update({ plan: null }), { once: true });
  print();
}

/** Hidden on the screen, and alone on paper. */
export function planView() {
  const section = ([heading, lines]) =>
    h(
      "section",
      h("h2", heading),
      lines.map((line) => h("p", line)),
    );
  return state.plan && h("div.plan", h("h1", title()), sections(state.plan).map(section));
}

const title = () =>
  t("plan.title", { date: new Date().toLocaleDateString(language(), { dateStyle: "long" }) });

function sections(option) {
  const { form, decision, shared } = state;
  const change = (one) => {
    const { feature, from, to } = one;
    const role = roleOf(one); // the person's own edits have none
    const field = fieldNamed(feature);
    const move = `${field.label}: ${valueOf(field, from)} → ${valueOf(field, to)}`;
    return [role ? `${move} (${t(`role.${role}`)})` : move, field.advice];
  };
  const step = ({ changes }, k) => `${k + 1}. ${changesInWords(changes)}`;
  const all = [
    [
      form.outcome.label,
      [
        t("plan.now", { outcome: outcomeOf(form, decision.outcome) }),
        t("plan.then", { outcome: outcomeOf(form, option.outcome) }),
        sureness(option),
      ],
    ],
    [t("plan.changes"), option.changes.flatMap(change)],
    [t("card.steps"), option.steps?.length > 1 ? option.steps.map(step) : []],
    [
      t("plan.realism"),
      [
        option.typicality != null && t(`realism.${realismLevel(option.typicality)}`),
        ...objections(option),
      ],
    ],
    [
      t("form.title"),
      form.features
        .filter(isShared)
        .map((field) => `${field.label}: ${valueOf(field, shared.fact[field.name])}`),
    ],
    [t("plan.note"), [t("no_promise"), form.contact && `${t("contact")} ${form.contact}`]],
  ];
  return all
    .map(([heading, lines]) => [heading, lines.filter(Boolean)])
    .filter(([, lines]) => lines.length);
}
