/** Starting a process: choose a scheme, fill in its form, and see who will approve. */
import { ApiError, mutate, once, query } from "../api/client.js";
import { PREVIEW, START } from "../api/operations.js";
import { keepCurrent } from "../changes.js";
import { form, read } from "../forms/form.js";
import { schemaField } from "../forms/schema.js";
import { go, link } from "../routes.js";
import { debounced, fill, h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { page } from "../ui/parts.js";
import { empty, toast } from "../ui/states.js";
import { predictedStep } from "./timeline.js";

/** @import { App, Identity, Scheme } from "../types.js" */

/**
 * @param {App} app
 * @param {string | undefined} name
 * @param {AbortSignal} signal
 */
export function startPage({ schemes }, name, signal) {
  const open = schemes.filter(({ canStart }) => canStart);
  const scheme = open.find((each) => each.name === name);
  if (scheme)
    return page(
      [h("a", { href: link("new") }, "New request"), " / ", words(name)],
      request(scheme, signal),
    );
  if (!open.length)
    return page(
      "New request",
      empty("plus", "Nothing to start", "No kind of request is open to you here."),
    );
  const cards = open.map(({ name, description, parameterSchema }) =>
    h(
      "a",
      { href: link("new", name) },
      h(
        "div",
        {},
        h("strong", {}, words(name)),
        h(
          "p",
          { class: "muted" },
          description ??
            Object.keys(parameterSchema?.properties ?? {})
              .map(words)
              .join(", "),
        ),
      ),
      icon("arrow"),
    ),
  );
  return page(
    "New request",
    h("h2", {}, "What do you need?"),
    h("div", { class: "schemes" }, cards),
  );
}

/**
 * @param {Scheme} scheme
 * @param {AbortSignal} signal
 */
function request({ name, description, parameterSchema }, signal) {
  const fields = { parameters: schemaField(parameterSchema ?? {}, "Parameters") };
  const element = form(fields, [{ label: "Submit request", run: start }]);
  const stages = h("div", { "aria-live": "polite" });
  const say = (/** @type {string} */ text) => h("p", { class: "muted" }, text);
  const incomplete = "Fill in the form to see who it goes to.";

  /** @param {object} values */
  async function start(values) {
    const { startProcess } = await once((keyed) =>
      mutate(START, { input: keyed({ scheme: name, ...values }) }),
    );
    element.inert = true;
    toast("Request submitted");
    go("requests", "process", startProcess.process.id);
  }

  async function preview() {
    const { values, problems } = read(fields);
    if (problems.length) return fill(stages, say(incomplete));
    /** @type {{ complete: boolean, stages: { state: string | null, allowedTo: Identity[] }[] }} */
    const route = (await query(PREVIEW, { scheme: name, ...values })).previewProcess;
    fill(
      stages,
      h(
        "ol",
        { class: "timeline" },
        route.stages.map(({ state, allowedTo }) => predictedStep(state, allowedTo)),
      ),
      !route.complete && say("What follows depends on the answers."),
      route.complete && !route.stages.length && say("It needs nobody's approval."),
    );
  }

  const failed = (/** @type {Error} */ error) =>
    fill(
      stages,
      say(error instanceof ApiError && error.code === "INVALID_INPUT" ? incomplete : error.message),
    );
  element.oninput = debounced(keepCurrent(preview, failed, signal));
  return [
    h("h2", {}, words(name)),
    description && say(description),
    h(
      "div",
      { class: "request" },
      element,
      h("aside", { class: "preview" }, h("h3", {}, "Who will approve"), stages),
    ),
  ];
}
