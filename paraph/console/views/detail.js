/** The page of one process, or of a task that belongs to none. */
import { isOffline, query } from "../api/client.js";
import {
  MORE_HISTORY,
  MORE_OFFERED,
  PROCESS,
  PROCESS_CHANGED,
  TASK,
  TASK_CHANGED,
} from "../api/operations.js";
import { isAdmin } from "../api/roles.js";
import { subscribe } from "../api/socket.js";
import { keepCurrent } from "../changes.js";
import { link } from "../routes.js";
import { h, patch } from "../ui/dom.js";
import { ago, due, words } from "../ui/format.js";
import { badge, people, person, statusBadge } from "../ui/parts.js";
import { empty, failure, loading, toast } from "../ui/states.js";
import { show } from "../ui/values.js";
import { composer, processMenu } from "./actions.js";
import { decisions } from "./decisions.js";
import { timeline } from "./timeline.js";

/** @import { App, Page, Process, Task } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */

/**
 * @param {App} app
 * @param {string | undefined} kind
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function detail(app, kind, id, signal) {
  const element = h("article", { class: "detail", tabindex: -1 }, loading());
  const offered = decisions(app, () => element.focus({ preventScroll: true }));
  const steps = h("ol", { class: "timeline", "aria-label": "Timeline" });
  let loaded = false;

  async function load() {
    const task = kind === "task" ? (await query(TASK, { id })).task : null;
    const processId = kind === "task" ? task?.process?.id : id;
    const process = processId ? await fetchProcess(app, processId) : null;
    if (!process && !task) {
      const text = "It does not exist, or it has not been shared with you.";
      return patch(element, [["missing", () => empty("question", "Not found", text)]]);
    }
    if (!loaded) {
      const operation = process ? PROCESS_CHANGED : TASK_CHANGED;
      subscribe({ operation, variables: () => ({ id: process?.id ?? id }), next: refresh }, signal);
      loaded = true;
    }
    if (process) showProcess(process);
    else showTask(task);
  }

  /** @param {Process} process */
  function showProcess(process) {
    element.classList.toggle("ended", process.status !== "IDLED");
    const { title, status, localizedState, waits, error, parameters, scheme } = process;
    const mine = process.inbox.nodes.filter(({ identity }) => identity.id === app.me.id);
    offered.update(
      process,
      mine.flatMap(({ task }) => task ?? []),
    );
    patch(steps, timeline(app, process));
    patch(element, [
      [{ title, status, localizedState, waits }, () => processHeader(app, process)],
      error !== null && [{ error }, () => h("p", { class: "notice bad" }, error)],
      Object.keys(parameters).length > 0 && [
        { parameters },
        () => section("Details", show(parameters, scheme.parameterSchema)),
      ],
      ["decisions", () => offered.element],
      ["timeline", () => section("Timeline", steps)],
      ["composer", () => composer(app, process.id)],
    ]);
  }

  /** @param {Task} task */
  function showTask(task) {
    const isMine = task.createdBy?.id !== app.me.id || task.assignee.id === app.me.id;
    offered.update(null, task.status === "PENDING" && isMine ? [task] : []);
    patch(element, [
      [[task.status, task.assignee], () => taskHeader(task)],
      ["decisions", () => offered.element],
      task.response !== null && [
        "answer",
        () => section("Answer", show(task.response, task.inputSchema)),
      ],
    ]);
  }

  /** @param {Error} error */
  function failed(error) {
    if (!loaded) patch(element, [[error.message, () => failure(error, refresh)]]);
    else if (!isOffline(error)) toast(error);
  }

  const refresh = keepCurrent(load, failed, signal);
  return element;
}

/**
 * The process with its whole timeline and all its inbox rows.
 * @param {App} app
 * @param {string} id
 */
async function fetchProcess(app, id) {
  /** @type {{ process: Process | null }} */
  const { process } = await query(PROCESS, { id, admin: isAdmin(app) });

  /** @type {(page: Page<unknown>, operation: string) => Promise<void>} */
  async function readOn({ nodes, pageInfo }, operation) {
    while (pageInfo.hasNextPage) {
      const { page } = (await query(operation, { id, after: pageInfo.endCursor })).process;
      nodes.push(...page.nodes);
      pageInfo = page.pageInfo;
    }
  }

  if (process)
    await Promise.all([
      readOn(process.approvalHistory, MORE_HISTORY),
      readOn(process.inbox, MORE_OFFERED),
    ]);
  return process;
}

/**
 * @param {string} heading
 * @param {Child} content
 */
const section = (heading, content) => h("section", {}, h("h3", {}, heading), content);

/** @param {[string, Child][]} facts */
const factList = (facts) =>
  h(
    "dl",
    { class: "values facts" },
    facts.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );

/**
 * @param {App} app
 * @param {Process} process
 */
function processHeader(app, process) {
  const approvers = new Map(
    process.waits.flatMap((wait) => wait.approvers.map((each) => [each.id, each])),
  );
  const dueAt = process.waits.flatMap((wait) => wait.dueAt ?? []).sort()[0];
  const permalink = h(
    "a",
    { href: link("process", process.id), title: "Link to this process" },
    process.id,
  );
  return h(
    "header",
    {},
    h("p", { class: "kicker" }, words(process.scheme.name), " · ", permalink),
    h(
      "div",
      { class: "headline" },
      h("h2", { dir: "auto" }, process.title),
      processMenu(app, process),
    ),
    factList([
      ["Status", [statusBadge(process), due(dueAt)]],
      ["Requested by", [person(process.startedBy), ago(process.startedAt)]],
      ["Waiting for", approvers.size > 0 && people([...approvers.values()])],
    ]),
  );
}

/** @param {Task} task */
function taskHeader(task) {
  const kind = { PENDING: "open", COMPLETED: "good", EXPIRED: "bad", CANCELLED: "neutral" }[
    task.status
  ];
  return h(
    "header",
    {},
    h("p", { class: "kicker" }, "Task"),
    h("div", { class: "headline" }, h("h2", { dir: "auto" }, task.title)),
    factList([
      ["Status", badge(kind, words(task.status.toLowerCase()))],
      ["Asked by", task.createdBy && [person(task.createdBy), ago(task.createdAt)]],
      ["Assigned to", person(task.assignee)],
      ["Answered by", task.completedBy && person(task.completedBy)],
    ]),
  );
}
