// The only place that talks to the service.

import { has, t } from "./language.js";

const PATIENCE = 60_000; // milliseconds; the service itself gives up on a request sooner

let token = null; // in memory only
let link = null;

export function useToken(value) {
  token = value;
}

/** With a customer's link, the service takes the case from it. */
export function useLink(value) {
  link = value;
}

export const hasToken = () => token !== null;

export class Refusal extends Error {
  /** `error` is for programmers. `message`, if there is one, is for the person. */
  constructor(code, { error, message, feature, contact, language } = {}) {
    super(error);
    this.told = message;
    this.code = code;
    this.feature = feature;
    this.contact = contact;
    this.language = language;
  }
}

export async function ask(operation, question) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let response, answer;
  try {
    response = await fetch(`${link === null ? "v1" : "link"}/${operation}`, {
      method: "POST",
      headers,
      body: JSON.stringify(link === null ? question : { ...question, fact: undefined, link }),
      signal: AbortSignal.timeout(PATIENCE),
    });
    answer = await response.json();
  } catch (error) {
    throw new Refusal(error.name === "TimeoutError" ? "timed_out" : "unreachable");
  }
  if (!response.ok) throw new Refusal(answer.code, answer);
  return answer;
}

/** For a series of questions: an answer that a later question has overtaken is thrown away. */
export function onlyLatest() {
  let newest;
  return async (answer) => {
    newest = answer;
    await Promise.allSettled([answer]);
    if (answer !== newest) throw new Refusal("overtaken");
    return answer;
  };
}

/** In the page's language. The service's own words are English, and meant for programmers. */
export const explainRefusal = ({ code, message, told }) =>
  told ?? t(has(`error.${code}`) ? `error.${code}` : "error.other", { message });
