/** Fields that hold one value. A field left empty reads as `undefined`, and is not sent. */
import { h, uniqueId } from "../ui/dom.js";

/** @import { Field, Json } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */

/** @typedef {{ label: string, required?: boolean, hint?: string, value?: Json }} Setup */

/**
 * Gives a control its label, its hint and a place for problems.
 * @param {HTMLElement} control
 * @param {Setup} setup
 * @param {() => Json} value Throws when what was typed has no meaning.
 * @param {Child} [below]
 * @returns {Field}
 */
export function labelled(control, { label, required, hint }, value, below) {
  const slot = h("p", { class: "problem", id: uniqueId() });
  const note = h("p", { class: "hint", id: uniqueId() }, hint);
  control.id = uniqueId();
  control.setAttribute("aria-describedby", `${slot.id} ${note.id}`);
  if (required) control.ariaRequired = "true";
  control.addEventListener("input", () => {
    control.ariaInvalid = null;
    slot.replaceChildren();
  });
  const name = h("label", { for: control.id }, label);
  return {
    element: h("div", { class: "field" }, name, control, below, note, slot),
    read(path, { slots, problems }) {
      slots.set(path, slot);
      try {
        return value();
      } catch (error) {
        problems.push({ path, message: /** @type {Error} */ (error).message });
      }
    },
  };
}

/** @param {Setup & { type?: string }} setup */
export function line(setup) {
  const input = h("input", { type: setup.type ?? "text", value: setup.value, dir: "auto" });
  return labelled(input, setup, () => typed(input) || undefined);
}

/** @param {Setup} setup */
export function paragraph(setup) {
  const area = h("textarea", { rows: 2, dir: "auto" }, setup.value);
  return labelled(area, setup, () => area.value.trim() || undefined);
}

/**
 * A paragraph that the API does not take empty, labelled only by its placeholder.
 * @param {Setup} setup
 */
export function message(setup) {
  const area = h("textarea", { rows: 1, dir: "auto", placeholder: `${setup.label}…` }, setup.value);
  const field = labelled(area, setup, () => {
    if (setup.required && !area.value.trim()) throw new Error("Write something first.");
    return area.value.trim() || undefined;
  });
  field.element.classList.add("bare");
  return { ...field, area };
}

/**
 * Browsers' number inputs drop what they do not expect, so `12,50` can become 1250. This one
 * takes either decimal mark, and asks where the meaning is in doubt.
 * @param {Setup} setup
 */
export function number(setup) {
  const input = h("input", { inputmode: "decimal", autocomplete: "off", value: setup.value });
  return labelled(input, setup, () => {
    const text = input.value.replace(/\s/g, "");
    if (!text) return undefined;
    const grouping = (1_000_000).toLocaleString().includes(".")
      ? /^-?[1-9]\d{0,2}[.,]\d{3}$/
      : /^-?[1-9]\d{0,2},\d{3}$/;
    if (grouping.test(text) && text !== String(setup.value)) {
      const [whole, rest] = text.split(/[.,]/);
      throw new Error(`Write ${whole}${rest} or ${whole}.${rest}0, whichever you mean.`);
    }
    if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) {
      throw new Error("Enter a number such as 1250.50, with no thousands separator.");
    }
    const value = Number(text.replace(",", "."));
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Error("This number is too large.");
    return value;
  });
}

/**
 * Typed in the browser's time zone, sent in UTC.
 * @param {Setup} setup
 */
export function moment(setup) {
  const input = h("input", { type: "datetime-local" });
  const time = new Date(setup.value ?? NaN);
  input.valueAsNumber = time.getTime() - time.getTimezoneOffset() * 60_000;
  return labelled(input, setup, () =>
    typed(input) ? new Date(input.value).toISOString() : undefined,
  );
}

/** @param {Setup} setup */
export function checkbox(setup) {
  const input = h("input", { type: "checkbox", checked: setup.value === true });
  const field = labelled(input, { ...setup, required: false }, () => input.checked);
  field.element.classList.add("check");
  return field;
}

/**
 * @param {Setup} setup
 * @param {{ value: Json, label: string }[]} options
 */
export function oneOf(setup, options) {
  const select = h(
    "select",
    {},
    h("option", {}, setup.required ? "Choose…" : "None"),
    options.map(({ value, label }) => h("option", { selected: value === setup.value }, label)),
  );
  return labelled(select, setup, () => options[select.selectedIndex - 1]?.value);
}

/**
 * For a value whose schema says too little to build a form from.
 * @param {Setup} setup
 */
export function json(setup) {
  const area = h(
    "textarea",
    { class: "code", spellcheck: "false" },
    JSON.stringify(setup.value, null, 2),
  );
  return labelled(area, { ...setup, hint: setup.hint ?? "Written as JSON." }, () =>
    area.value.trim() ? JSON.parse(area.value) : undefined,
  );
}

/**
 * A half-filled date has no value, and must not pass for an empty one.
 * @param {HTMLInputElement} input
 */
function typed(input) {
  if (input.validity.badInput) throw new Error("Complete this, or clear it.");
  return input.value.trim();
}
