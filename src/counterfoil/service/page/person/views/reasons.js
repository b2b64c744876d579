// Why the case was decided as it was. It comes before what could be changed.

import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { reasons } from "../state/results.js";
import { isEstimate } from "../state/sharing.js";
import { replyView } from "./status.js";

/** Reasons need every value. With private ones, the privacy tab shows what the others do. */
export function reasonsView() {
  if (isEstimate()) return h("p.quiet.small.reasons", t("reasons.private"));
  const reply = reasons();
  if (reply.value?.reasons.length === 0) return null;
  return h(
    "section.panel.reasons",
    reply.error ? h("p.quiet", t("reasons.failed")) : replyView("reasons", reply, listView),
  );
}

const reasonsTitle = ({ favourable }) =>
  t(favourable === null ? "reasons.title" : `reasons.${favourable ? "for" : "against"}`);

const listView = ({ favourable, baseline, reasons: found }) => [
  h("div.row", h("h2", reasonsTitle({ favourable })), h("p.quiet.small", t(`reasons.${baseline}`))),
  h(
    "ol",
    found.map(({ told }) => h("li", told)),
  ),
];
