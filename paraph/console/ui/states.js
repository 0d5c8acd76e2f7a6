/** What a pane shows when it is loading, empty or broken, and passing messages. */
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { button, iconOnly } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

export function loading() {
  const lines = Array.from({ length: 5 }, () => h("div"));
  return h("div", { class: "loading", role: "progressbar", "aria-label": "Loading" }, lines);
}

/**
 * @param {IconName} name
 * @param {string} heading
 * @param {Child} [text]
 * @param {Child} [action]
 */
export const empty = (name, heading, text, action) =>
  h("div", { class: "empty" }, icon(name), h("h2", {}, heading), h("p", {}, text), action);

/**
 * @param {Error} error
 * @param {() => unknown} retry
 */
export function failure(error, retry) {
  const element = empty(
    "alert",
    "This could not be loaded",
    error.message,
    button("Try again", retry),
  );
  element.role = "alert";
  return element;
}

/**
 * Good news goes away by itself. A refusal stays until it has been read.
 * @param {string | Error} news
 */
export function toast(news) {
  const failed = news instanceof Error;
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: `toast ${failed ? "bad" : "good"}` },
    icon(failed ? "alert" : "done"),
    h("p", {}, failed ? news.message : news),
    failed && button(icon("close"), () => element.remove(), iconOnly("Dismiss")),
  );
  document.getElementById("toasts")?.replaceChildren(element);
  if (!failed) setTimeout(() => element.remove(), 4000);
}
