/** Names and times, as people say them. */
import { h } from "./dom.js";

/**
 * `ManagerReview` and `cost_centre` become words. Anything else was written for people already.
 * @param {string | null | undefined} name
 */
export function words(name) {
  if (!name || !/^[A-Za-z][A-Za-z0-9_]*$|^[a-z-]+$/.test(name)) return name ?? "";
  const spaced = name
    .replace(/[_-]+/g, " ")
    .replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, " ")
    .replace(/ [A-Z](?=[a-z])/g, (start) => start.toLowerCase());
  return spaced[0].toUpperCase() + spaced.slice(1);
}

/**
 * A colour for a state or an answer. A scheme does not say which are good news, so a name that is
 * not plainly one or the other stays neutral.
 * @param {string | null} name
 */
export function tone(name) {
  if (/^(reject|declin|den(y|ied)|refus|fail|expired|stopped)/i.test(name ?? "")) return "bad";
  return /^(approved?|accept(ed)?|done|completed)$/i.test(name ?? "") ? "good" : "neutral";
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} time */
export const fullTime = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {number} milliseconds */
function span(milliseconds) {
  const minutes = Math.max(1, Math.round(Math.abs(milliseconds) / 60_000));
  if (minutes < 60) return `${minutes}m`;
  const hours = Math.round(minutes / 60);
  return hours < 24 ? `${hours}h` : `${Math.round(hours / 24)}d`;
}

/** @param {HTMLTimeElement} element */
function tell(element) {
  const age = Date.now() - Date.parse(element.dateTime);
  if (element.classList.contains("due")) {
    element.classList.toggle("bad", age > 0);
    element.textContent = age > 0 ? `Overdue by ${span(age)}` : `Due in ${span(age)}`;
  } else {
    element.textContent = age < 60_000 ? "just now" : `${span(age)} ago`;
  }
  return element;
}

/** @param {string} time */
export const ago = (time) => tell(h("time", { datetime: time, title: fullTime(time) }));

/** @param {string | null | undefined} time */
export const due = (time) =>
  time && tell(h("time", { class: "badge due", datetime: time, title: fullTime(time) }));

setInterval(() => document.querySelectorAll("time").forEach(tell), 20_000);
