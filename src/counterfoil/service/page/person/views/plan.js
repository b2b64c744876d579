// An option to take away, as a text file or on paper. The service lays it out.

import { ask, Refusal } from "../../common/api.js";
import { button } from "../../common/controls.js";
import { h } from "../../common/dom.js";
import { t } from "../../common/language.js";
import { isLinkFault } from "../state/case.js";
import { state, update } from "../state/inputs.js";
import { options, target, voice } from "../state/results.js";
import { isEstimate, sharedFact } from "../state/sharing.js";

const SECOND_TAP = 1000; // milliseconds after a plan, in which the same one is not made again
const underWay = new Set();

/** Without an `option` for the inputs on the screen, they do not work. */
export function planButtons(option) {
  const attributes = { disabled: !option };
  const search = options().value && options().question;
  const by = (deliver) => () => issue(deliver, request(option, search));
  return [
    button("plain", "download", t("card.download"), by(download), attributes),
    button("plain", "print", t("card.print"), by(printOut), attributes),
  ];
}

/** Hidden on the screen, and alone on paper. */
export function planView() {
  const section = ([heading, lines]) =>
    h(
      "section",
      h("h2", heading),
      lines.map((line) => h("p", { class: kindOf(line) }, unbroken(line))),
    );
  return state.plan && h("div.plan", h("h1", state.plan.title), state.plan.sections.map(section));
}

/** No line ends at a hyphen, as a PDF's reader would drop that from the signed text. */
const unbroken = (line) =>
  line.split(/(\S*-\S*)/).map((part, k) => (k % 2 ? h("span.unbroken", part) : part));

/** A note on the line before, or one of a receipt's lines. */
const kindOf = (line) => (line.startsWith(" ") ? "note" : /^[\w.-]{40,}$/.test(line) && "code");

/** Only what the page has sent before: the shared values, the edits and the wishes. */
function request({ edits }, search) {
  const { preferences, n, exclude } = search ?? {};
  const question = { fact: sharedFact(), target: target(), preferences: voice(), edits };
  return { ...question, search: search && { preferences, n, exclude }, revision: state.form.revision };
}

async function issue(deliver, question) {
  const tap = JSON.stringify([deliver.name, question]);
  if (underWay.has(tap)) return;
  underWay.add(tap);
  const maySign = state.form.receipts && !isEstimate();
  try {
    const { plan: signed } = maySign ? await ask("receipt", question) : {};
    deliver(signed ?? withNote(await ask("plan", question)));
    await new Promise((resolve) => setTimeout(resolve, SECOND_TAP));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const failure = maySign ? "receipt.failed" : "plan.failed";
    update({ notice: { key: isLinkFault(error) ? `error.${error.code}` : failure } });
  } finally {
    underWay.delete(tap);
  }
}

/** Where plans are usually signed, one that is not says why. */
function withNote({ title, sections }) {
  const note = state.form.receipts ? [[t("receipt.title"), [t("receipt.none")]]] : [];
  return { title, sections: [...sections, ...note] };
}

function download({ title, sections }) {
  const blocks = sections.map(([heading, lines]) =>
    [heading, ...lines.map((line) => `  ${line}`)].join("\n"),
  );
  const file = new Blob([`${[title, ...blocks].join("\n\n")}\n`], {
    type: "text/plain;charset=utf-8",
  });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: t("plan.file"),
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

function printOut(content) {
  update({ plan: content });
  addEventListener("afterprint", () => update({ plan: null }), { once: true });
  print();
}
