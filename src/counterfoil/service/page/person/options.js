// The options, or why there are none and what would help.

import { button } from "../common/controls.js";
import { h } from "../common/dom.js";
import { outcomeOf } from "../common/format.js";
import { list, t } from "../common/language.js";
import { card } from "./card.js";
import { drop, showOthers, undo, wish } from "./dialogue.js";
import { fieldNamed, state } from "./state.js";
import { wishesView } from "./wishes.js";
import { changesInWords, ownWishes, wishInWords } from "./words.js";

export function optionsView() {
  const { found, foils, status, reason } = state.explanation;
  const wishes = status !== "already" && wishesView();
  const tools = h(
    "div.row.tight",
    button("plain", "undo", t("undo"), undo, { disabled: !state.earlier.length }),
    button("plain", "others", t("options.others"), showOthers, { disabled: !found }),
    wishes &&
      button("plain jump", "sliders", t("wishes.title"), () =>
        document.getElementById("wishes").focus(),
      ),
  );
  const title = found
    ? t("options.title", { count: foils.length })
    : t(status === "already" ? "options.already" : "options.none");
  return h(
    "div.columns",
    h(
      "div.stack",
      h(
        "div.row.apart",
        h("h2", { id: "options", tabindex: -1, "aria-live": "polite" }, title),
        tools,
      ),
      chips(),
      h("div.stack", found ? [foils.map(card), reason && h("p.quiet", reason)] : nothingFound()),
      assumptions(),
    ),
    wishes,
  );
}

function chips() {
  const chip = (own) =>
    h(
      "li",
      button("chip", "close", wishInWords(own), () => drop([own]), {
        "aria-label": t("wishes.remove", { wish: wishInWords(own) }),
      }),
    );
  const wishes = ownWishes();
  return wishes.length > 0 && h("ul.row", { "aria-label": t("wishes.title") }, wishes.map(chip));
}

function nothingFound() {
  const { reason, relaxations, nearest_miss: miss } = state.explanation;
  const relaxation = ({ limits, foil }) =>
    h(
      "div.remedy",
      h(
        "p",
        h(
          "strong",
          t("options.relax", {
            wishes: list(limits.map((own) => t("quoted", { text: wishInWords(own) }))),
          }),
        ),
        " ",
        changesInWords(foil.changes),
      ),
      button("primary", null, t("options.apply", { count: limits.length }), () => drop(limits)),
    );
  return h(
    "section.panel.stack",
    { key: "nothing" },
    h("p.lead", reason),
    miss?.changes.length > 0 &&
      h(
        "p.quiet",
        t("options.nearest", {
          changes: changesInWords(miss.changes),
          outcome: outcomeOf(state.form, miss.outcome),
        }),
      ),
    relaxations.map(relaxation),
    state.wishes.exclude.length > 0 &&
      h(
        "div",
        button("primary", null, t("options.again"), () => wish({})),
      ),
  );
}

function assumptions() {
  const made = Object.entries(state.explanation.assumptions);
  return ["immutable", "up"].map((kind) => {
    const labels = made
      .filter(([, assumed]) => assumed === kind)
      .map(([name]) => fieldNamed(name).phrase);
    return labels.length > 0 && h("p.quiet.small", t(`assumed.${kind}`, { labels: list(labels) }));
  });
}
