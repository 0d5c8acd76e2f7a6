/** What can be done to a process or a task short of deciding it. */
import { mutate, once, query } from "../api/client.js";
import * as operations from "../api/operations.js";
import { isAdmin, oversees } from "../api/roles.js";
import { line, message, paragraph } from "../forms/controls.js";
import { form, formDialog } from "../forms/form.js";
import { personPicker } from "../forms/picker.js";
import { dialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { badge, button, iconOnly, menu, person } from "../ui/parts.js";
import { toast } from "../ui/states.js";

/** @import { App, Identity, Process, Seat, Task } from "../types.js" */

const QUIET = { class: "button quiet" };
const ANSWER = {
  type: "object",
  required: ["answer"],
  properties: { answer: { type: "string", minLength: 1, maxLength: 10_000 } },
};

/**
 * @param {string} operation
 * @param {string} id
 * @param {string} news
 */
const act = (operation, id, news) => () => mutate(operation, { id }).then(() => toast(news), toast);

/**
 * @param {App} app
 * @param {Process} process
 */
export function processMenu(app, { id, status, startedBy }) {
  const isOpen = status === "IDLED" || status === "FAILED";
  const admin = isAdmin(app);
  return menu(icon("more"), iconOnly("More actions"), [
    {
      label: oversees(app) ? "Explain who can act" : "Why can I act, or not?",
      run: () => explain(app, id),
    },
    admin &&
      status === "FAILED" && { label: "Retry", run: act(operations.RETRY, id, "Trying again") },
    admin &&
      isOpen && {
        label: "Look for approvers again",
        run: act(operations.REFRESH, id, "Approvers are up to date"),
      },
    admin && { label: "Move to a stage", run: () => move(id) },
    isOpen &&
      (admin || startedBy.id === app.me.id) && { label: "Cancel request", run: () => cancel(id) },
  ]);
}

/**
 * @param {App} app
 * @param {string} processId
 */
export function composer(app, processId) {
  const comment = message({ label: "Leave a comment", required: true });
  comment.area.dataset.key = "m";
  const run = async (/** @type {object} */ values) => {
    await mutate(operations.COMMENT, { processId, ...values });
    element.reset();
  };
  const question = button([icon("question"), "Ask someone"], () => ask(app, processId), {
    class: "button quiet ask",
  });
  const element = form({ comment }, [{ label: "Comment", style: "plain", run }], question);
  return element;
}

/**
 * @param {App} app
 * @param {Task} task
 */
export function taskTools(app, task) {
  const { id, claimedBy, group } = task;
  const anyOneWillDo = group && group.required === 1 && group.total > 1;
  return h(
    "div",
    { class: "tools" },
    claimedBy &&
      h(
        "span",
        { class: "muted" },
        `Claimed by ${claimedBy.id === app.me.id ? "you" : claimedBy.name}`,
      ),
    claimedBy && button("Release", act(operations.RELEASE, id, "Back with the group"), QUIET),
    !claimedBy &&
      anyOneWillDo &&
      button("Claim", act(operations.CLAIM, id, "It is yours alone now"), QUIET),
    (task.assignee.id === app.me.id || isAdmin(app)) &&
      button("Reassign", () => reassign(task), QUIET),
  );
}

/** @param {Seat} task */
export function reassign({ id, title, assignee }) {
  const fields = {
    to: personPicker("Give it to", { except: assignee.id }),
    comment: message({ label: "Add a comment" }),
  };
  formDialog("Reassign", title, fields, {
    label: "Reassign",
    async run({ to, comment }) {
      await mutate(operations.REASSIGN, { input: { taskId: id, to: to.id, comment } });
      toast(`Reassigned to ${to.name}`);
    },
  });
}

/**
 * @param {App} app
 * @param {string} processId
 */
function ask({ me }, processId) {
  const fields = {
    assignee: personPicker("Who", { except: me.id }),
    title: message({ label: "Your question", required: true }),
  };
  formDialog(
    "Ask someone",
    "They will see this request, and their answer joins its timeline.",
    fields,
    {
      label: "Ask",
      async run({ assignee: { id, kind, name }, title }) {
        const assignee = `/${kind === "AGENT" ? "agents" : "users"}/${id}`;
        const input = { processId, assignee, title, taskType: "input", inputSchema: ANSWER };
        await once((keyed) => mutate(operations.ASK, { input: keyed(input) }));
        toast(`Asked ${name}`);
      },
    },
  );
}

/** @param {string} processId */
function cancel(processId) {
  const text = "It leaves every inbox, and its open tasks end.";
  formDialog(
    "Cancel this request?",
    text,
    { comment: paragraph({ label: "Reason" }) },
    {
      label: "Cancel request",
      style: "danger",
      run: (values) => mutate(operations.CANCEL, { input: { processId, ...values } }),
    },
  );
}

/** @param {string} processId */
function move(processId) {
  const state = line({
    label: "State",
    required: true,
    hint: "As the scheme spells it, such as ManagerReview.",
  });
  const text = "This skips the scheme's rules, and is recorded under your name.";
  formDialog(
    "Move to a stage",
    text,
    { state, comment: paragraph({ label: "Reason" }) },
    {
      label: "Move",
      run: (values) =>
        mutate(operations.SET_STATE, {
          input: { processId, ...values, state: values.state ?? "" },
        }),
    },
  );
}

/**
 * @param {App} app
 * @param {string} processId
 */
function explain(app, processId) {
  const answer = h("div", { class: "explanation", role: "status" });

  /** @param {Identity} identity */
  async function chosen(identity) {
    try {
      const { canAct, inInbox, reasons } = (
        await query(operations.EXPLAIN, { processId, identityId: identity.id })
      ).explain;
      const verdicts = [
        canAct ? badge("good", "Can act") : badge("bad", "Cannot act"),
        badge("neutral", inInbox ? "In the inbox" : "Not in the inbox"),
      ];
      const lines = reasons.map((/** @type {string} */ reason) => h("li", {}, reason));
      fill(
        answer,
        h("p", { class: "people" }, person(identity), verdicts),
        h("ul", { class: "summary" }, lines),
      );
    } catch (error) {
      fill(answer, h("p", { class: "problem" }, /** @type {Error} */ (error).message));
    }
  }

  chosen(app.me);
  dialog("Who can act, and why", () => [
    oversees(app) && personPicker("Explain for", { chosen }).element,
    answer,
  ]);
}
