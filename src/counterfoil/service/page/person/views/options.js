// The options side by side, or why there are none and what would help.

import { button } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { pick, state } from "../state/inputs.js";
import { retry } from "../state/replies.js";
import { decision, isOnlyUnsure, options, toldOptions } from "../state/results.js";
import { isEstimate } from "../state/sharing.js";
import { activeLimits, drop, exclude, limitsBehind, undo, wish } from "../state/wishes.js";
import { card } from "./card.js";
import { reasonsView } from "./reasons.js";
import { absence, replyView } from "./status.js";
import { wishesView } from "./wishes.js";
import { wishInWords } from "./words.js";

const FOOTNOTES = ["rivals", "assumptions"];

export function optionsView() {
  const reply = options();
  const { value } = reply;
  // The letter's refusal still stands, so "nothing needs to change" would mislead.
  if (value?.status === "already" && decision().value?.difference) return null;
  const wishes = value?.status !== "already" && wishesView(glimpse(reply));
  const tools = h(
    "div.row.tight",
    state.earlierWishes.length > 0 && button("plain", "undo", t("undo"), undo),
    button("plain", "others", t("options.others"), () => exclude(value.foils.map(essence)), {
      disabled: !value?.found,
    }),
  );
  return h(
    "div.comparison",
    reasonsView(),
    wishes,
    h(
      "div.stack.offers",
      h(
        "div.row.apart",
        h("h2", { id: "options", tabindex: -1, "aria-live": "polite" }, title(value)),
        tools,
      ),
      chips(),
      replyView("options", reply, explanationView),
    ),
  );
}

function title(explanation) {
  if (!explanation) return t("tab.options");
  const { status, foils, account } = explanation;
  if (status === "already") return t(isEstimate() ? "options.probably" : "options.already");
  if (!foils.length) return t(status === "timed_out" ? "options.timed_out" : "options.none");
  if (account.hindsight) return account.hindsight;
  if (isOnlyUnsure()) return t("options.surer", { count: foils.length });
  return account.lead ?? t("options.title", { count: foils.length });
}

/** On a narrow screen the options are out of sight, so the wishes show what became of them. */
function glimpse(reply) {
  const { value } = reply;
  const isAdvice = value?.found && !value.account.hindsight;
  const show = () => {
    document.getElementById("options").focus({ preventScroll: true });
    document.getElementById("options").scrollIntoView();
  };
  return h(
    "div.glimpse",
    h(
      "div.row.apart",
      h(
        "strong",
        isAdvice
          ? t("options.title", { count: value.foils.length })
          : value
            ? title(value)
            : absence(reply),
      ),
      button("plain", null, t("options.show"), show),
    ),
    isAdvice &&
      h(
        "ol",
        value.account.options.map(({ lines }) => h("li", lines.map(({ text }) => text).join(" "))),
      ),
  );
}

/** What makes an option the one that it is. */
function essence({ edits, changes, taken }) {
  const decisive = [...changes, ...taken]
    .filter(({ role }) => role === "decisive")
    .map(({ feature, action }) => feature ?? `actions.${action}`);
  return decisive.length ? pick(edits, (name) => decisive.includes(name)) : edits;
}

function chips() {
  const chip = (limit) =>
    h(
      "li",
      button("chip", "close", wishInWords(limit), () => drop([limit]), {
        "aria-label": t("wishes.remove", { wish: wishInWords(limit) }),
      }),
    );
  const limits = activeLimits();
  return limits.length > 0 && h("ul.row", { "aria-label": t("wishes.title") }, limits.map(chip));
}

function explanationView(explanation) {
  const { found, status, account, timed_out: isCutShort } = explanation;
  const said = (...kinds) =>
    account.remarks.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text);
  const causes =
    status === "already" && isEstimate()
      ? [t("options.probably_lead")]
      : said("reason", "nearest_miss", "in_the_way");
  const ways = remedies(explanation, said("relaxation"));
  const footnotes = [...(found ? causes : []), ...said(...FOOTNOTES)];
  return [
    found && isOnlyUnsure() && h("p", t("options.surer_lead")),
    found ? [ways, h("div.cards", toldOptions(explanation).map(card))] : nothingFound(causes, ways),
    isCutShort &&
      h(
        "div.remedy",
        h("p", t("options.cut_short")),
        button("primary", null, t("error.retry"), retry),
      ),
    footnotes.length > 0 && h("p.quiet.small", footnotes.join(" ")),
  ];
}

/** The wishes that stand in the way of advice, each with a button that drops it. */
function remedies({ relaxations }, texts) {
  // A range and its rule are two limits to the service, and one wish to the person.
  const ways = relaxations
    .map(({ limits }, k) => ({ limits: limitsBehind(limits), text: texts[k] }))
    .filter(({ limits }, k, all) => k === all.findIndex((one) => isSameList(one.limits, limits)));
  const remedy = ({ limits, text }) =>
    h(
      "div.remedy",
      h("p", text),
      button("primary", null, t("options.apply", { count: limits.length }), () => drop(limits)),
    );
  return ways.map(remedy);
}

const nothingFound = (causes, ways) =>
  h(
    "section.panel.stack",
    { key: "nothing" },
    causes.map((text) => h("p", text)),
    ways,
    state.wishes.exclude.length > 0 &&
      h(
        "div",
        button("primary", null, t("options.again"), () => wish({})),
      ),
  );

const isSameList = (a, b) => a.length === b.length && a.every((item, k) => item === b[k]);
