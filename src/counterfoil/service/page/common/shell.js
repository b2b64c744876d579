// What both pages have: the header, the request for a token, and what the address brings along.

import { explainRefusal, hasToken, useToken } from "./api.js";
import { button, labelled, select } from "./controls.js";
import { h } from "./dom.js";
import { LANGUAGES, language, t } from "./language.js";

/** The part after "#", which browsers never send. It is removed from the address at once. */
export function takeFragment() {
  const fragment = new URLSearchParams(
    // Elsewhere "+" stands for a space, but tokens are often pasted as they are.
    location.hash.slice(1).replace(/(^|&)token=[^&]*/, (token) => token.replaceAll("+", "%2B")),
  );
  history.replaceState(null, "", location.pathname);
  if (fragment.has("token")) useToken(fragment.get("token"));
  return fragment;
}

export function header(changeLanguage, ...extras) {
  return h(
    "header.top",
    h(
      "span.brand",
      h("img", { src: "page/icon.svg", alt: "", width: 30, height: 30 }),
      h("span", "Counterfoil"),
    ),
    h(
      "div.row",
      extras,
      select(Object.entries(LANGUAGES), language(), changeLanguage, {
        "aria-label": t("language"),
      }),
    ),
  );
}

export const problem = (text, ...more) => h("div.problem", { role: "alert" }, h("p", text), more);

/** Stands in for the page until the service lets it in. */
export function entrance(error, label, retry) {
  if (!error) return h("p.waiting", t("loading"));
  if (error.code !== "unauthorized")
    return h(
      "section.panel.narrow.stack",
      h("h1", t("error.title")),
      problem(explainRefusal(error), button("secondary", null, t("error.retry"), () => retry())),
    );
  const onsubmit = (event) => {
    event.preventDefault();
    useToken(event.target.elements.token.value.trim());
    retry();
  };
  return h(
    "form.panel.narrow.stack",
    { onsubmit },
    h("h1", t("token.title")),
    labelled(
      label,
      h("input", {
        type: "password",
        name: "token",
        required: true,
        pattern: "[ -~]+",
        autocomplete: "off",
      }),
    ),
    hasToken() && problem(explainRefusal(error)),
    h("button.primary", t("continue")),
  );
}
