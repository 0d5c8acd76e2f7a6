/** Shortcuts. An element takes one by naming it in `data-key`, so only the open page answers. */
import { dialog } from "./ui/dialog.js";
import { h } from "./ui/dom.js";

const HELP = [
  ["j", "Open the next item"],
  ["k", "Open the previous item"],
  ["x", "Select the open item"],
  ["d", "Go to the decision"],
  ["m", "Write a comment"],
  ["/", "Search"],
  ["n", "New request"],
  ["g t", "My Tasks"],
  ["g c", "Completed by me"],
  ["g r", "My requests"],
  ["g s", "Settings"],
  ["Esc", "Leave a field, or close the item"],
  ["?", "Show this list"],
];
const TYPING = "textarea, select, input:not([type=checkbox], [type=radio])";

export function showShortcuts() {
  const rows = HELP.map(([keys, meaning]) => [
    h("dt", {}, meaning),
    h(
      "dd",
      {},
      keys.split(" ").map((key) => h("kbd", {}, key)),
    ),
  ]);
  dialog("Keyboard shortcuts", () => h("dl", { class: "shortcuts" }, rows));
}

export function listenForShortcuts() {
  let prefix = "";
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open], :popover-open")) return;
    if (target.matches(TYPING)) return event.key === "Escape" ? target.blur() : undefined;

    const keys = prefix + event.key;
    prefix = keys === "g" ? "g " : "";
    const element = document.querySelector(`[data-key="${CSS.escape(keys)}"]`);
    if (!(element instanceof HTMLElement)) return;
    event.preventDefault();
    if (element.matches("a, button, [type=checkbox]")) element.click();
    else element.focus();
  });
}
