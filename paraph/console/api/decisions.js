/** Commands and tasks as one thing: choices, each bound to the wait or task that the viewer saw. */
import { words } from "../ui/format.js";
import { ApiError, isOffline, mutate, once } from "./client.js";
import { DECIDE } from "./operations.js";

/** @import { Choice, Command, Json, Task } from "../types.js" */

/**
 * @param {string} processId
 * @param {Command[]} commands
 * @returns {Choice[]}
 */
export function commandChoices(processId, commands) {
  const forward = commands.find((command) => command.classifier === "DIRECT");
  return commands.map((command) => ({
    name: command.name,
    label: words(command.localizedName),
    style: command === forward ? "primary" : "plain",
    schema: Object.keys(command.inputSchema?.properties ?? {}).length ? command.inputSchema : null,
    comment: command.commentRequired ? "required" : "optional",
    input: ({ parameters, comment }) => ({
      command: {
        processId,
        command: command.name,
        waitId: command.waitId,
        onBehalfOf: command.onBehalfOf?.id,
        parameters,
        comment,
      },
    }),
  }));
}

/**
 * @param {Pick<Task, "id" | "options" | "inputSchema">} task
 * @returns {Choice[]}
 */
export function taskChoices({ id, options, inputSchema }) {
  const answer = (/** @type {Json} */ response) => ({ task: { taskId: id, response } });
  if (options.length) {
    return options.map(({ value, label, style }, index) => ({
      name: value,
      label: words(label),
      style: style === "danger" ? "danger" : index === 0 ? "primary" : "plain",
      schema: null,
      comment: "optional",
      input: ({ comment }) => answer({ action: value, comment }),
    }));
  }
  const name = inputSchema ? "Submit" : "Mark as done";
  return [
    {
      name,
      label: name,
      style: "primary",
      schema: inputSchema,
      comment: inputSchema ? "none" : "optional",
      input: ({ response, comment }) => answer(inputSchema ? response : { comment }),
    },
  ];
}

/**
 * Resolves to each decision's refusal, or null where it went through.
 * @param {ReturnType<Choice["input"]>[]} decisions
 * @returns {Promise<(ApiError | null)[]>}
 */
export const decide = (decisions) =>
  once(async (keyed) => {
    const input = decisions.map((decision) =>
      "task" in decision ? { task: keyed(decision.task) } : { command: keyed(decision.command) },
    );
    /** @type {{ error: { message: string, code: string } | null }[]} */
    const results = (await mutate(DECIDE, { input })).decide;
    const refusals = results.map(({ error }) => error && new ApiError(error.message, error));
    // That one may have committed, so the keys are kept for the next try.
    const unknown = refusals.find((error) => error && isOffline(error));
    if (unknown) throw unknown;
    return refusals;
  });
