/** What has happened to a process, where it waits now, and what is predicted to follow. */
import { isAdmin } from "../api/roles.js";
import { h } from "../ui/dom.js";
import { ago, due, tone, words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, button, people, progress, standing } from "../ui/parts.js";
import { show } from "../ui/values.js";
import { reassign } from "./actions.js";

/** @import { App, HistoryRow, Identity, Process, Seat, Wait } from "../types.js" */
/** @import { Child, Part } from "../ui/dom.js" */
/** @import { IconName } from "../ui/icons.js" */

const LEFT = "no_longer_eligible";

/**
 * @param {App} app
 * @param {Process} process
 * @returns {(Part | false)[]}
 */
export function timeline(app, process) {
  const rows = process.approvalHistory.nodes;
  const predicted = rows.filter(({ pending, kind }) => pending && kind === "DECISION");
  const tasks = process.tasks.nodes.filter(({ stepId }) => stepId);

  /** @type {Part[]} */
  const current = process.waits.map((wait) => {
    const stage = takeCurrent(predicted, wait)?.localizedInitialState ?? wait.state;
    const own = tasks.filter((task) => process.waits.length === 1 || approves(wait, task.assignee));
    const vacant = (process.ended?.nodes ?? []).filter(
      (task) =>
        task.cancellationReason === LEFT && Date.parse(task.createdAt) >= Date.parse(wait.since),
    );
    const seats = isAdmin(app) ? [...own, ...vacant] : [];
    return [[wait, own, seats], () => currentStep(wait, stage, own, seats)];
  });
  const [kind, symbol, ending] = standing(process);
  const { startedBy, startedAt, finishedAt } = process;

  return [
    ["start", () => step("past", "send", [name(startedBy), " started this", when(startedAt)])],
    ...rows
      .filter(({ pending }) => !pending)
      .map((row) => /** @type {Part} */ ([row, () => pastStep(row)])),
    ...current,
    ...predicted.map(
      (row, index) =>
        /** @type {Part} */ ([
          [index, row],
          () => predictedStep(row.localizedInitialState, row.allowedTo),
        ]),
    ),
    process.status === "FINALIZED" && [
      [ending],
      () => step(`past ${kind}`, symbol, [h("strong", {}, ending), when(finishedAt)]),
    ],
  ];
}

/**
 * @param {Wait} wait
 * @param {Identity} identity
 */
const approves = (wait, identity) => wait.approvers.some(({ id }) => id === identity.id);

/**
 * A prediction begins with the stage that is open now: one row, or one for each parallel round.
 * Removes those rows, and returns the first.
 * @param {HistoryRow[]} predicted
 * @param {Wait} wait
 */
function takeCurrent(predicted, wait) {
  const isHere = (/** @type {HistoryRow | undefined} */ row) =>
    row?.initialState === wait.state && row.branch === wait.branch;
  const first = predicted.findIndex(isHere);
  if (first < 0) return undefined;
  let end = first + 1;
  while (isHere(predicted[end]) && predicted[end].allowedTo.some((each) => approves(wait, each)))
    end++;
  return predicted.splice(first, end - first)[0];
}

/**
 * @param {string} kind
 * @param {IconName | null} symbol
 * @param {Child} heading
 * @param {...Child} body
 */
const step = (kind, symbol, heading, ...body) =>
  h(
    "li",
    { class: `step ${kind}`, "aria-current": kind === "current" && "step" },
    h("span", { class: "marker" }, symbol && icon(symbol)),
    h("div", {}, h("p", {}, heading), body),
  );

/** @param {Identity | null | undefined} identity */
const name = (identity) => h("strong", {}, h("bdi", {}, identity?.name ?? "Paraph"));

/** @param {string | null} time */
const when = (time) => time && [" ", ago(time)];

/**
 * @param {string | null} state
 * @param {Identity[]} allowedTo
 */
export const predictedStep = (state, allowedTo) =>
  step(
    "predicted",
    null,
    [h("strong", {}, words(state) || "Next step"), " ", h("span", { class: "aside" }, "Expected")],
    allowedTo.length ? people(allowedTo) : h("p", {}, "Nobody is named for this stage."),
  );

/**
 * @param {Wait} wait
 * @param {string | null} state
 * @param {Seat[]} tasks
 * @param {Seat[]} seats Those that the viewer may give to someone else.
 */
function currentStep(wait, state, tasks, seats) {
  const rounds = new Map(
    tasks.flatMap(({ title, group }) => (group && group.required > 1 ? [[title, group]] : [])),
  );
  const holder = tasks.find(({ claimedBy }) => claimedBy)?.claimedBy;

  return step(
    "current",
    null,
    [
      h("strong", {}, words(state) || "Waiting"),
      " ",
      h("span", { class: "aside" }, "Now"),
      " ",
      due(wait.dueAt),
    ],
    wait.approvers.length ? people(wait.approvers) : h("p", {}, "It is in nobody's inbox."),
    holder && h("p", {}, "Claimed by ", name(holder)),
    [...rounds].map(([title, group]) => [rounds.size > 1 && h("p", {}, title), progress(group)]),
    seats.length > 0 &&
      h(
        "div",
        { class: "buttons" },
        seats.map((task) => button(`Reassign from ${task.assignee.name}`, () => reassign(task))),
      ),
  );
}

/** @param {HistoryRow} row */
function pastStep(row) {
  const [symbol, kind, deed] = describe(row);
  const { task, comment, changes, onBehalfOf } = row;
  const isQuestion = row.triggerName === "Question" && row.kind === "COMMENT";
  const isAnswer = task?.inputSchema && (row.kind === "DECISION" || row.triggerName === "Answer");
  const said = comment ?? (isQuestion ? task?.title : isAnswer ? task.response?.answer : null);
  const edits = Object.entries(changes ?? {}).map(([key, { from, to }]) => [
    h("dt", {}, words(key)),
    h("dd", {}, h("del", {}, show(from)), icon("arrow"), h("ins", {}, show(to))),
  ]);
  return step(
    `past ${kind}`,
    symbol,
    [
      row.identity && [name(row.identity), onBehalfOf && [", for ", name(onBehalfOf), ","], " "],
      deed,
      when(row.transitionTime),
    ],
    edits.length > 0 && h("dl", { class: "values" }, edits),
    row.kind === "DECISION" && isAnswer && task.response != null
      ? show(task.response, task.inputSchema)
      : said != null && h("blockquote", {}, show(said)),
  );
}

/**
 * @param {HistoryRow} row
 * @returns {[IconName, kind: string, Child]}
 */
function describe({ kind, triggerName, task, identity, ...row }) {
  const stage = words(row.localizedInitialState);
  const moved = [
    identity ? "moved this to " : "Moved to ",
    h("strong", {}, words(row.localizedDestinationState) || "the next step"),
  ];
  switch (kind) {
    case "DECISION": {
      if (triggerName === "SetState") return ["arrow", "", moved];
      if (task && !task.options.length)
        return ["done", "", ["completed ", h("strong", {}, stage || task.title)]];
      const label =
        task?.options.find(({ value }) => value === triggerName)?.label ?? row.localizedTriggerName;
      const mood = tone(triggerName);
      return [
        mood === "bad" ? "refused" : "done",
        mood,
        ["chose ", badge(mood, words(label)), stage && ` at ${stage}`],
      ];
    }
    case "MOVE":
      return triggerName === "Fail" ? ["alert", "bad", "Failed"] : ["arrow", "", moved];
    case "EDIT":
      if (triggerName === "Retry") return ["arrow", "", "tried again"];
      if (triggerName === "Migrate")
        return ["layers", "", "moved this to a newer version of its scheme"];
      return ["edit", "", "changed the details"];
    case "CANCELLATION":
      return ["stopped", "", "cancelled this"];
    case "ESCALATION":
      return [
        "spark",
        "",
        [identity ? "passed this to " : "Passed to ", recipients(row.allowedTo, task)],
      ];
    case "REASSIGNMENT":
      if (triggerName === "Claim") return ["person", "", "claimed the task"];
      if (triggerName === "Release") return ["person", "", "released the task"];
      return ["person", "", ["reassigned the task to ", recipients(row.allowedTo, task)]];
    case "COMMENT":
      if (triggerName === "Question")
        return ["question", "", ["asked ", recipients(row.allowedTo, task)]];
      return ["comment", "", triggerName === "Answer" ? "answered" : "commented"];
  }
}

/**
 * The row knows who it was then. The task may have moved on since.
 * @param {Identity[]} allowedTo
 * @param {HistoryRow["task"]} task
 */
const recipients = (allowedTo, task) =>
  allowedTo.length
    ? allowedTo.map((each, index) => [index > 0 && ", ", name(each)])
    : name(task?.assignee);
