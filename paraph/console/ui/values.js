/** Shows JSON that users supplied: an object as labelled lines, a list of objects as a table. */
import { h } from "./dom.js";
import { words } from "./format.js";

/** @import { Json, JsonSchema } from "../types.js" */
/** @import { Child } from "./dom.js" */

/** @param {Json} value */
export const isObject = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value);

/**
 * @param {Json} value
 * @param {JsonSchema | null} [schema] Gives titles, and the order of members.
 * @returns {Child}
 */
export function show(value, schema) {
  if (value === null || value === undefined || value === "") return "—";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  // A number is shown digit for digit: it may be a year or an account as well as an amount.
  if (typeof value !== "object") return h("bdi", { class: "text" }, value);
  if (!Object.keys(value).length) return "—";
  if (isObject(value)) {
    const lines = members([value], schema).map(({ name, label, inner }) => [
      h("dt", {}, label),
      h("dd", {}, show(value[name], inner)),
    ]);
    return h("dl", { class: "values" }, lines);
  }
  /** @type {Json[]} */
  const items = value;
  if (items.every(isObject)) return table(items, schema?.items);
  return h(
    "ul",
    { class: "items" },
    items.map((item) => h("li", {}, show(item, schema?.items))),
  );
}

/**
 * @param {Json[]} rows
 * @param {JsonSchema} [schema]
 */
function table(rows, schema) {
  const columns = members(rows, schema);
  const head = h(
    "tr",
    {},
    columns.map(({ label }) => h("th", { scope: "col" }, label)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      columns.map(({ name, inner }) => h("td", {}, show(row[name], inner))),
    ),
  );
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/**
 * @param {object[]} objects
 * @param {JsonSchema | null} [schema]
 */
function members(objects, schema) {
  const declared = schema?.properties ?? {};
  const present = new Set(objects.flatMap(Object.keys));
  const names = new Set([...Object.keys(declared).filter((name) => present.has(name)), ...present]);
  return [...names].map((name) => {
    const inner = declared[name];
    return { name, inner, label: inner?.title ?? words(name) };
  });
}
