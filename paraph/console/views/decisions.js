/** The cards in which the viewer decides: one for each wait that offers commands, and each task. */
import { commandChoices, decide, taskChoices } from "../api/decisions.js";
import { message } from "../forms/controls.js";
import { form, formDialog } from "../forms/form.js";
import { schemaField } from "../forms/schema.js";
import { h, patch } from "../ui/dom.js";
import { due, words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";
import { toast } from "../ui/states.js";
import { isObject, show } from "../ui/values.js";
import { taskTools } from "./actions.js";

/** @import { App, Choice, Identity, Json, Process, Task } from "../types.js" */
/** @import { Part } from "../ui/dom.js" */

/**
 * @typedef {object} Offer
 * @property {string} id Of the wait or the task.
 * @property {string} title
 * @property {Choice[]} choices
 * @property {Identity | null} onBehalfOf
 * @property {Task} [task]
 */

/**
 * @param {App} app
 * @param {() => void} decided
 */
export function decisions(app, decided) {
  const element = h("div", { class: "decisions" });
  /** @type {Set<string>} */
  const accepted = new Set();
  let draft = "";

  /**
   * @param {Process | null} process
   * @param {Task[]} tasks
   */
  function update(process, tasks) {
    const offers = [
      ...(process ? commandOffers(process) : []),
      ...tasks.map((task) => taskOffer(app, task, process)),
    ];
    // Once the page has shown a card, any later one could slip under a click that was meant for
    // the first. So it stays folded until the viewer asks for it.
    if (!accepted.size) for (const { id } of offers) accepted.add(id);

    /** @type {(offer: Offer) => (Part | false | undefined)[]} */
    const parts = (offer) => {
      const { id, choices, task } = offer;
      const unfold = () => (accepted.add(id), update(process, tasks), decided());
      if (!accepted.has(id)) return [[[id, process?.version], () => folded(offer, unfold)]];
      return [
        [[id, choices, offer.onBehalfOf], () => card(offer, process?.parameters ?? {})],
        task && [[id, task.claimedBy, task.group, task.assignee], () => taskTools(app, task)],
      ];
    };
    patch(element, offers.flatMap(parts));
  }

  /**
   * @param {Offer} offer
   * @param {Record<string, Json>} parameters
   */
  function card({ title, choices, onBehalfOf, task }, parameters) {
    /** @param {Choice} choice */
    const inputs = ({ schema }) =>
      task
        ? { response: schema && schemaField(schema, "Answer", task.suggestion?.response) }
        : { parameters: schema && schemaField(schema, "Details", parameters) };

    /** @param {Choice} choice */
    const send = (choice) => async (/** @type {Record<string, Json>} */ values) => {
      const [refusal] = await decide([choice.input(values)]);
      if (refusal) throw refusal;
      draft = "";
      toast(`Recorded: ${choice.label}`);
      decided();
    };

    /** @param {Choice} choice */
    const askForInputs = (choice) => (/** @type {Record<string, Json>} */ values) => {
      const comment = message({ label: "Add a comment", value: values.comment });
      formDialog(
        choice.label,
        null,
        { ...inputs(choice), comment },
        { label: choice.label, run: send(choice) },
      );
    };

    const [only] = choices.length === 1 ? choices : [];
    const required = choices.every(({ comment }) => comment === "required");
    const comment =
      only?.comment !== "none" &&
      message({ label: required ? "Say why" : "Add a comment", value: draft, required });
    if (comment) comment.area.oninput = () => (draft = comment.area.value);
    const actions = choices.map((choice) => ({
      ...choice,
      run: choice.schema && !only ? askForInputs(choice) : send(choice),
    }));

    return h(
      "section",
      { class: "card", tabindex: -1, "data-key": "d", "aria-label": "Your decision" },
      h(
        "header",
        {},
        h("h3", { dir: "auto" }, title),
        onBehalfOf && h("span", { class: "muted" }, `For ${onBehalfOf.name}`),
        due(task?.dueAt),
      ),
      task?.description && h("p", { class: "text", dir: "auto" }, task.description),
      task?.data != null && show(task.data),
      task?.escalatedFrom && suggestion(task),
      form({ ...(only && inputs(only)), comment }, actions),
    );
  }

  return { element, update };
}

/** @param {string | null | undefined} stage */
const heading = (stage) => (stage ? `Your decision: ${words(stage)}` : "Your decision");

/**
 * @param {Process} process
 * @returns {Offer[]}
 */
function commandOffers({ id, availableCommands, waits, localizedState }) {
  const waitIds = new Set(availableCommands.map(({ waitId }) => waitId));
  return [...waitIds].map((waitId) => {
    const commands = availableCommands.filter((command) => command.waitId === waitId);
    const stage =
      waits.length > 1 ? waits.find((wait) => wait.id === waitId)?.state : localizedState;
    return {
      id: waitId,
      title: heading(stage),
      choices: commandChoices(id, commands),
      onBehalfOf: commands.find((command) => command.onBehalfOf)?.onBehalfOf ?? null,
    };
  });
}

/**
 * @param {App} app
 * @param {Task} task
 * @param {Process | null} process
 * @returns {Offer}
 */
const taskOffer = ({ me }, task, process) => ({
  id: task.id,
  // With no title of their own, the tasks of two branches would look the same.
  title: task.title === process?.title ? heading(task.stepId) : task.title,
  choices: taskChoices(task),
  onBehalfOf: task.assignee.id === me.id ? null : task.assignee,
  task,
});

/**
 * @param {Offer} offer
 * @param {() => void} unfold
 */
const folded = ({ title }, unfold) =>
  h(
    "div",
    { class: "notice warn", role: "status" },
    h("p", {}, h("strong", {}, "This has changed, and needs you again."), h("bdi", {}, title)),
    button("Review", unfold, { "data-key": "d" }),
  );

/** @param {Task} task */
function suggestion({ suggestion, escalatedFrom, escalationReason, options, inputSchema }) {
  const { response, confidence, reasoning } = suggestion ?? {};
  const option = options.find(({ value }) => isObject(response) && value === response.action);
  const verb = response == null ? " passed this on" : " suggests";
  return h(
    "aside",
    { class: "suggestion" },
    h(
      "p",
      {},
      icon("spark"),
      h(
        "span",
        {},
        h("strong", {}, escalatedFrom?.name),
        verb,
        option && [" ", h("strong", {}, option.label)],
      ),
      confidence != null && h("span", { class: "muted" }, `${Math.round(confidence * 100)}% sure`),
    ),
    !option && response != null && show(response, inputSchema),
    h("p", { class: "text muted" }, reasoning ?? response?.comment ?? escalationReason),
  );
}
