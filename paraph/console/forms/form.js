/** A form that sends once at a time, and puts each of the server's problems beside its field. */
import { ApiError } from "../api/client.js";
import { dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/states.js";

/** @import { Field, Json, Problem, Reading } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */

/** @typedef {Record<string, Field | false | null | undefined>} Fields By their API path. */
/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} [style]
 * @property {(values: Record<string, Json>) => unknown} run
 */

// These mean that the page was out of date, so the form is about to be replaced.
const STALE = ["CONFLICT", "COMMAND_NOT_AVAILABLE", "TASK_NOT_PENDING"];

/** @param {Fields} fields */
export function read(fields) {
  /** @type {Reading} */
  const reading = { slots: new Map(), problems: [] };
  /** @type {Record<string, Json>} */
  const values = {};
  for (const [path, field] of Object.entries(fields)) {
    if (field) values[path] = field.read(path, reading);
  }
  return { values, ...reading };
}

/**
 * @param {Fields} fields
 * @param {Action[]} actions
 * @param {Child} [aside] Shown beside the buttons.
 */
export function form(fields, actions, aside) {
  const alert = h("p", { class: "problem", role: "alert" });
  const buttons = actions.map(({ label, style = "primary" }) =>
    h("button", { class: `button ${style}`, onclick: ignoreRepeat }, label),
  );
  const element = h(
    "form",
    { class: "form", novalidate: true, onsubmit: submit, onkeydown: submitOnControlEnter },
    Object.values(fields).map((field) => field && field.element),
    alert,
    h("div", { class: "buttons" }, buttons, aside),
  );

  /** @param {KeyboardEvent} event */
  function submitOnControlEnter({ key, ctrlKey, metaKey }) {
    if (key === "Enter" && (ctrlKey || metaKey) && buttons.length === 1) buttons[0].click();
  }

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const action = actions[buttons.findIndex((button) => button === event.submitter)];
    if (!action || element.ariaBusy) return;
    for (const old of element.querySelectorAll(".problem")) old.replaceChildren();
    for (const old of element.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;

    const { values, slots, problems } = read(fields);
    element.ariaBusy = "true";
    try {
      if (problems.length) place(problems, slots);
      else await action.run(values);
    } catch (error) {
      const refusal = error instanceof ApiError ? error : new ApiError(String(error));
      if (refusal.problems.length) place(refusal.problems, slots);
      else if (STALE.includes(refusal.code) && !element.closest("dialog")) toast(refusal);
      else alert.textContent = refusal.message;
    }
    element.ariaBusy = null;
  }

  /**
   * @param {Problem[]} problems
   * @param {Reading["slots"]} slots
   */
  function place(problems, slots) {
    for (const { path, message } of problems) {
      const owners = [...slots.keys()].filter((known) => `${path}.`.startsWith(`${known}.`));
      const [nearest] = owners.sort((a, b) => b.length - a.length);
      const slot = slots.get(nearest) ?? alert;
      const rest = path.slice(nearest ? nearest.length + 1 : 0);
      slot.append(h("span", {}, rest && `${rest}: `, message));
      const control = slot.id && element.querySelector(`[aria-describedby~="${slot.id}"]`);
      if (control) control.ariaInvalid = "true";
    }
    element.querySelector(/** @type {"input"} */ ("[aria-invalid]"))?.focus();
  }

  return element;
}

/**
 * By the second click of a double click, another button may have moved under the pointer.
 * @param {MouseEvent} event
 */
function ignoreRepeat(event) {
  if (event.detail > 1) event.preventDefault();
}

/**
 * A dialog with one action, which closes when that has worked.
 * @param {string} title
 * @param {Child} introduction
 * @param {Fields} fields
 * @param {Action} action
 */
export function formDialog(title, introduction, fields, action) {
  dialog(title, (close) => [
    introduction && h("div", { class: "muted" }, introduction),
    form(fields, [{ ...action, run: async (values) => (await action.run(values), close()) }]),
  ]);
}
