/** Builds fields from a JSON Schema. Checking the values is left to the server. */
import { h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button, iconOnly } from "../ui/parts.js";
import { checkbox, json, line, moment, number, oneOf, paragraph } from "./controls.js";

/** @import { Field, Json, JsonSchema } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Setup } from "./controls.js" */

/** @typedef {{ root: JsonSchema, depth: number }} Scope */

const DEEPEST = 6; // a schema may refer to itself
const LONGEST_LINE = 200;
/** @type {Record<string, string>} */
const INPUT_TYPES = { date: "date", email: "email", uri: "url" };

/**
 * @param {JsonSchema} schema
 * @param {string} label For a schema that is a single value.
 * @param {Json} [value]
 */
export const schemaField = (schema, label, value) =>
  field(schema, { label, value, required: true }, { root: schema, depth: 0 });

/**
 * @param {JsonSchema} declared
 * @param {Setup} given
 * @param {Scope} scope
 * @returns {Field}
 */
function field(declared, given, { root, depth }) {
  const schema = resolve(declared, root);
  const setup = {
    label: schema.title ?? given.label,
    hint: schema.description,
    required: given.required,
    value: given.value ?? schema.default ?? undefined,
  };
  const inner = { root, depth: depth + 1 };
  const types = [schema.type ?? (schema.properties && "object")]
    .flat()
    .filter((type) => type !== "null");
  const options = optionsOf(schema);
  if (options) return oneOf(setup, options);

  switch (types.length === 1 && depth < DEEPEST && types[0]) {
    case "boolean":
      return checkbox(setup);
    case "integer":
    case "number":
      return number(setup);
    case "string":
      if (schema.format === "date-time") return moment(setup);
      if (!schema.format && schema.maxLength > LONGEST_LINE) return paragraph(setup);
      return line({ ...setup, type: INPUT_TYPES[schema.format] });
    case "object":
      return schema.properties ? object(schema, setup, inner) : json(setup);
    case "array": {
      const choices = optionsOf(resolve(schema.items, root));
      if (choices) return several(setup, choices);
      return schema.items ? list(schema, setup, inner) : json(setup);
    }
    default:
      return json(setup);
  }
}

/**
 * Follows a local `$ref`, and reads "this or null" as "this".
 * @param {JsonSchema | undefined} schema
 * @param {JsonSchema} root
 * @returns {JsonSchema}
 */
function resolve(schema, root) {
  /** @type {JsonSchema[]} */
  const forms =
    schema?.anyOf?.filter((/** @type {JsonSchema} */ form) => form.type !== "null") ?? [];
  const merged = { ...(forms.length === 1 && forms[0]), ...schema };
  if (!merged.$ref?.startsWith("#")) return merged;
  /** @type {string[]} */
  const steps = merged.$ref.split("/").slice(1);
  return { ...steps.reduce((node, step) => node?.[step], root), ...merged };
}

/**
 * @param {JsonSchema} schema
 * @returns {{ value: Json, label: string }[] | undefined}
 */
function optionsOf(schema) {
  /** @type {JsonSchema[] | undefined} */
  const forms =
    schema.enum?.map((/** @type {Json} */ value) => ({ const: value })) ??
    schema.oneOf ??
    ("const" in schema ? [schema] : undefined);
  if (!forms?.every((form) => form.const !== undefined)) return undefined;
  return forms.map(({ const: value, title }) => ({
    value,
    label: title ?? (typeof value === "string" ? value : JSON.stringify(value)),
  }));
}

/**
 * @param {string} kind
 * @param {Setup} setup
 * @param {Child} content
 * @param {Field["read"]} read
 * @returns {Field}
 */
function group(kind, { label, hint }, content, read) {
  const slot = h("p", { class: "problem", role: "alert" });
  const note = h("p", { class: "hint" }, hint);
  return {
    element: h("fieldset", { class: `group ${kind}` }, h("legend", {}, label), note, content, slot),
    read: (path, reading) => (reading.slots.set(path, slot), read(path, reading)),
  };
}

/**
 * @param {JsonSchema} schema
 * @param {Setup} setup
 * @param {Scope} scope
 */
function object(schema, setup, scope) {
  const members = Object.entries(schema.properties).map(([name, inner]) => {
    const required = schema.required?.includes(name);
    return {
      name,
      ...field(inner, { label: words(name), required, value: setup.value?.[name] }, scope),
    };
  });
  const content = h(
    "div",
    { class: "members" },
    members.map(({ element }) => element),
  );
  return group("object", setup, content, (path, reading) => {
    const entries = members.map(({ name, read }) => [name, read(`${path}.${name}`, reading)]);
    const untouched = entries.every(([, value]) => value === undefined || value === false);
    return untouched && !setup.required && !setup.value ? undefined : Object.fromEntries(entries);
  });
}

/**
 * @param {JsonSchema} schema
 * @param {Setup} setup
 * @param {Scope} scope
 */
function list(schema, setup, scope) {
  /** @type {Set<Field>} */
  const items = new Set();
  const rows = h("div", { class: "rows" });
  const edited = () => rows.dispatchEvent(new Event("input", { bubbles: true }));

  /** @param {Json} [value] */
  function add(value) {
    const item = field(schema.items, { label: setup.label, required: true, value }, scope);
    function remove() {
      items.delete(item);
      row.remove();
      more.focus();
      edited();
    }
    const row = h(
      "div",
      { class: "entry" },
      item.element,
      button(icon("close"), remove, iconOnly("Remove")),
    );
    items.add(item);
    rows.append(row);
    return row;
  }

  const more = button(
    [icon("plus"), "Add"],
    () => (
      add()
        .querySelector(/** @type {"input"} */ ("input, select, textarea"))
        ?.focus(),
      edited()
    ),
    { "aria-label": `Add to ${setup.label}` },
  );
  const least = setup.required ? (schema.minItems ?? 0) : 0;
  for (const value of Array.isArray(setup.value) ? setup.value : Array(least)) add(value);

  return group("list", setup, [rows, more], (path, reading) => {
    const values = [...items].map((item, index) => item.read(`${path}.${index}`, reading) ?? null);
    return values.length || setup.required || setup.value ? values : undefined;
  });
}

/**
 * @param {Setup} setup
 * @param {{ value: Json, label: string }[]} options
 */
export function several(setup, options) {
  const boxes = options.map(({ value }) =>
    h("input", { type: "checkbox", checked: setup.value?.includes(value) }),
  );
  const labels = options.map(({ label }, index) => h("label", {}, boxes[index], label));
  return group("several", setup, h("div", { class: "boxes" }, labels), () => {
    const values = options.filter((_, index) => boxes[index].checked).map(({ value }) => value);
    return values.length || setup.required || setup.value ? values : undefined;
  });
}
