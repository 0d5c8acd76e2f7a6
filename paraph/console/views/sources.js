/** The lists: what each asks for, and how its items read as rows. */
import { INBOX, OUTBOX, PROCESSES } from "../api/operations.js";
import { oversees } from "../api/roles.js";
import { words } from "../ui/format.js";
import { standing } from "../ui/parts.js";

/** @import { App, InboxItem, Json, Row, Summary } from "../types.js" */
/** @import { IconName } from "../ui/icons.js" */

/**
 * @typedef {object} Source
 * @property {string} title
 * @property {string} [short] Its name in a phone's tab bar.
 * @property {IconName} icon
 * @property {string} [key] Its keyboard shortcut.
 * @property {string} operation
 * @property {object} [filter]
 * @property {Record<string, () => { filter?: object, orderBy?: string }>} views The default first.
 * @property {(node: Json) => Row} row
 * @property {[heading: string, text: string]} empty
 */

/** @type {Source["views"]} */
const BY_STATUS = {
  "Any status": () => ({}),
  "In progress": () => ({ filter: { status: "IDLED" } }),
  Finished: () => ({ filter: { status: "FINALIZED" } }),
  Failed: () => ({ filter: { status: "FAILED" } }),
  Cancelled: () => ({ filter: { status: "CANCELLED" } }),
};

/** @param {App} app */
export function sources(app) {
  const processes = { operation: PROCESSES, views: BY_STATUS, row: processRow };
  /** @type {Map<string, Source>} */
  const lists = new Map();
  lists.set("inbox", {
    title: "My Tasks",
    short: "Tasks",
    icon: "inbox",
    key: "g t",
    operation: INBOX,
    views: {
      "Most urgent": () => ({}),
      Newest: () => ({ orderBy: "NEWEST" }),
      Oldest: () => ({ orderBy: "OLDEST" }),
      Overdue: () => ({ filter: { dueBefore: new Date() } }),
    },
    row: inboxRow,
    empty: ["All clear", "Whatever needs you next will appear here by itself."],
  });
  lists.set("completed", {
    title: "Completed by me",
    short: "Completed",
    icon: "done",
    key: "g c",
    operation: OUTBOX,
    views: { Newest: () => ({}), Oldest: () => ({ orderBy: "OLDEST" }) },
    row: outboxRow,
    empty: ["No decisions yet", "What you decide is kept here."],
  });
  lists.set("requests", {
    ...processes,
    title: "My requests",
    short: "Requests",
    icon: "send",
    key: "g r",
    filter: { startedBy: app.me.id },
    empty: ["No requests yet", "Start one with New request, and follow it here."],
  });
  if (!oversees(app)) return lists;
  lists.set("processes", {
    ...processes,
    title: "All processes",
    short: "All",
    icon: "layers",
    empty: ["No processes yet", "Everything that anyone starts is listed here."],
  });
  lists.set("unassigned", {
    ...processes,
    title: "Unassigned",
    icon: "alert",
    filter: { unassigned: true },
    views: {},
    empty: ["Nothing is stuck", "A process shows here when nobody can act on it."],
  });
  return lists;
}

/**
 * @param {InboxItem} item
 * @returns {Row}
 */
function inboxRow(item) {
  const { process, task, onBehalfOf } = item;
  const person = task?.createdBy ?? process?.startedBy ?? null;
  const stage = task?.createdBy || !process ? "Asks you" : standing(process)[2];
  return {
    key: item.id,
    kind: task ? "task" : "process",
    id: task?.id ?? process?.id ?? "",
    title: item.title,
    person,
    note: [person?.name, stage, onBehalfOf && `For ${onBehalfOf.name}`].filter(Boolean).join(" · "),
    time: item.addedAt,
    dueAt: item.dueAt,
    process,
    item,
  };
}

/**
 * @param {Summary & { waits?: { dueAt: string | null }[] }} process
 * @returns {Row}
 */
function processRow(process) {
  return {
    key: process.id,
    kind: "process",
    id: process.id,
    title: process.title,
    person: process.startedBy,
    note: `${process.startedBy.name} · ${words(process.scheme.name)}`,
    time: process.startedAt,
    dueAt: process.waits?.flatMap(({ dueAt }) => dueAt ?? []).sort()[0],
    process,
  };
}

/** @param {{ process: Summary, lastApproval: string, lastApprovalTime: string }} item */
const outboxRow = ({ process, lastApproval, lastApprovalTime }) => ({
  ...processRow(process),
  note: `${process.startedBy.name} · You: ${words(lastApproval)}`,
  time: lastApprovalTime,
});
