/** Modal dialogs. The browser traps the focus, closes on Escape and gives the focus back. */
import { h, uniqueId } from "./dom.js";
import { icon } from "./icons.js";
import { button, iconOnly } from "./parts.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 */
export function dialog(title, content) {
  const close = () => element.close();
  const heading = h("h2", { id: uniqueId() }, title);
  /** @type {HTMLDialogElement} */
  const element = h(
    "dialog",
    { "aria-labelledby": heading.id, onclose: () => element.remove() },
    h("header", {}, heading, button(icon("close"), close, iconOnly("Close"))),
    content(close),
  );
  addEventListener("hashchange", close, { once: true }); // it is about the page that opened it
  document.body.append(element);
  element.showModal();
  element.querySelector(/** @type {"input"} */ ("input, textarea, select"))?.focus();
}
