/** Small things that several views show. */
import { h, uniqueId } from "./dom.js";
import { tone, words } from "./format.js";
import { icon } from "./icons.js";

/** @import { Identity, Progress, Summary } from "../types.js" */
/** @import { Attribute, Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

const HUES = 6;
const MOST_NAMES = 8;

/** @param {Identity} identity */
export function avatar({ id, name, kind }) {
  const hue = [...id].reduce((sum, letter) => (sum * 7 + letter.charCodeAt(0)) % 997, 0) % HUES;
  const face = kind === "AGENT" ? icon("spark") : [...name][0]?.toUpperCase();
  return h("span", { class: `avatar hue-${hue}`, "aria-hidden": "true" }, face);
}

/** @param {Identity} identity */
export const person = (identity) =>
  h("span", { class: "person" }, avatar(identity), h("bdi", {}, identity.name));

/** @param {Identity[]} identities */
export function people(identities) {
  const rest = identities.length - MOST_NAMES;
  const shown = identities.slice(0, MOST_NAMES).map(person);
  return h("span", { class: "people" }, shown, rest > 0 && `and ${rest} more`);
}

/**
 * @param {string} kind
 * @param {...Child} content
 */
export const badge = (kind, ...content) => h("span", { class: `badge ${kind}` }, content);

/**
 * @param {Summary} process
 * @returns {[kind: string, icon: IconName, text: string]}
 */
export function standing({ status, localizedState }) {
  if (status === "FAILED") return ["bad", "alert", "Failed"];
  if (status === "CANCELLED") return ["neutral", "stopped", "Cancelled"];
  if (status === "IDLED") return ["open", "waiting", words(localizedState) || "In progress"];
  const kind = tone(localizedState);
  return [kind, kind === "bad" ? "refused" : "done", words(localizedState) || "Finished"];
}

/** @param {Summary} process */
export function statusBadge(process) {
  const [kind, name, text] = standing(process);
  return badge(kind, icon(name), text);
}

/** @param {Progress} group */
export function progress({ qualifying, required, responded, total }) {
  const bar = h("progress", { max: required, value: qualifying, "aria-hidden": "true" });
  const text = `${qualifying} of ${required} needed · ${responded} of ${total} answered`;
  return h("div", { class: "progress" }, bar, text);
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Record<string, Attribute>} [attributes]
 */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", class: "button", onclick, ...attributes }, label);

/** @param {string} label */
export const iconOnly = (label) => ({
  class: "button quiet square",
  "aria-label": label,
  title: label,
});

/**
 * A button that opens a short list of actions.
 * @param {Child} label
 * @param {Record<string, Attribute>} attributes
 * @param {({ label: Child, run: () => unknown } | false)[]} actions
 */
export function menu(label, attributes, actions) {
  const list = h("div", { class: "menu", id: uniqueId(), popover: true });
  for (const action of actions) {
    if (action) list.append(button(action.label, () => (list.hidePopover(), action.run())));
  }
  const opener = h("button", { type: "button", popovertarget: list.id, ...attributes }, label);
  return h("div", { class: "menu-holder" }, opener, list);
}

/**
 * @param {string} label
 * @param {string[][]} options Pairs of a value and its text.
 * @param {(value: string) => unknown} chosen
 */
export function select(label, options, chosen) {
  const choices = options.map(([value, text]) => h("option", { value }, text));
  const element = h("select", { "aria-label": label }, choices);
  element.onchange = () => chosen(element.value);
  return element;
}

/**
 * A page that has no list beside it.
 * @param {Child} title
 * @param {...Child} content
 */
export const page = (title, ...content) =>
  h(
    "div",
    { class: "item" },
    h("div", { class: "bar" }, h("h1", {}, title)),
    h("div", { class: "pane" }, h("div", { class: "page" }, content)),
  );
