/** A live list, with the open item beside it. */
import { isOffline, query } from "../api/client.js";
import { ANY_PROCESS_CHANGED, INBOX, PROCESS_CHANGED } from "../api/operations.js";
import { oversees } from "../api/roles.js";
import { subscribe } from "../api/socket.js";
import { announceChange, keepCurrent } from "../changes.js";
import { currentRoute, go, link } from "../routes.js";
import { fill, h, patch } from "../ui/dom.js";
import { ago, due } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { avatar, badge, button, iconOnly, statusBadge } from "../ui/parts.js";
import { empty, failure, loading } from "../ui/states.js";
import { selection } from "./bulk.js";
import { detail } from "./detail.js";
import { filters } from "./filters.js";

/** @import { App, Json, Page, Route, Row } from "../types.js" */
/** @import { Source } from "./sources.js" */

const PAGE_SIZE = 50;
const MOST_WATCHED = 50; // a connection takes 100 subscriptions
const USUAL_PRIORITY = 3;
const BUSY_TENANT_MS = 1000;

/**
 * @param {App} app
 * @param {Source} source
 * @param {AbortSignal} signal
 */
export function worklist(app, source, signal) {
  const { section } = currentRoute();
  const isInbox = source.operation === INBOX;
  const list = h("ul", { class: "rows", "aria-label": source.title });
  const footer = h("div", { class: "rest" }, loading());
  const count = h("span", { class: "count" });
  const pane = h("div", { class: "pane" });
  const selected = selection();
  const controls = filters(app, source, () => ((pages = 1), refresh()));
  const watch = isInbox ? () => {} : watcher(app, signal);

  /** @type {Row[]} */
  let rows = [];
  let pages = 1;
  let position = -1; // of the open row; between two rows once it has left the list
  let leave = new AbortController();

  async function load() {
    /** @type {Map<string, Row>} */
    const found = new Map();
    /** @type {Page<Json> | undefined} */
    let page;
    let number = 0;
    do {
      const after = page?.pageInfo.endCursor;
      page = /** @type {Page<Json>} */ (
        (await query(source.operation, { ...controls.variables(), first: PAGE_SIZE, after })).page
      );
      for (const row of page.nodes.map(source.row)) found.set(row.key, row);
    } while (++number < pages && page.pageInfo.hasNextPage);

    rows = [...found.values()];
    count.textContent = page.totalCount ? page.totalCount.toLocaleString() : "";
    selected.keep(rows);
    patch(
      list,
      rows.map((row) => [row, () => draw(row)]),
    );
    const nothing = controls.narrowed()
      ? empty("search", "No matches", "Try other words or fewer filters.")
      : empty(source.icon, ...source.empty);
    patch(footer, [
      !rows.length && [nothing.textContent, () => nothing],
      page.pageInfo.hasNextPage && ["more", () => button("Show more", () => (pages++, refresh()))],
    ]);
    markOpen();
    watch(rows);
  }

  /** @param {Error} error */
  function failed(error) {
    if (isOffline(error) && rows.length) return; // the last list is more use than an error
    list.replaceChildren();
    fill(footer, failure(error, refresh));
  }

  /** @param {Row} row */
  function draw(row) {
    const marks = [
      (row.item?.priority ?? 0) > USUAL_PRIORITY && badge("warn", icon("flag"), "High"),
      row.item?.task?.group &&
        row.item.task.group.required > 1 &&
        badge("neutral", `${row.item.task.group.qualifying} of ${row.item.task.group.required}`),
      due(row.dueAt),
      !isInbox && row.process && statusBadge(row.process),
    ];
    const text = h(
      "a",
      { href: link(section, row.kind, row.id) },
      h("span", { class: "line" }, h("bdi", { class: "title" }, row.title), ago(row.time)),
      h("span", { class: "line" }, h("span", { class: "note" }, row.note), marks),
    );
    return h(
      "li",
      { class: "row" },
      isInbox && selected.checkbox(row),
      row.person && avatar(row.person),
      text,
    );
  }

  function markOpen() {
    const { kind, id } = currentRoute();
    const exact = rows.findIndex((row) => row.kind === kind && row.id === id);
    const open =
      exact < 0 && kind === "process" ? rows.findIndex((row) => row.process?.id === id) : exact;
    position = open >= 0 ? open : id && position >= 0 ? Math.ceil(position) - 0.5 : -1;
    [...list.children].forEach((row, index) => {
      row.lastElementChild?.setAttribute("aria-current", String(index === open));
      row.querySelector("input")?.setAttribute("data-key", index === open ? "x" : "none");
    });
  }

  /** @param {1 | -1} direction */
  function step(direction) {
    const index = direction > 0 ? Math.floor(position) + 1 : Math.ceil(position) - 1;
    if (!rows[index]) return;
    go(section, rows[index].kind, rows[index].id);
    list.children[index]?.querySelector("a")?.focus();
  }

  const refresh = keepCurrent(load, failed, signal);
  const toolbar = h(
    "div",
    { class: "bar" },
    h(
      "a",
      { class: "button quiet", href: link(section), "data-key": "Escape" },
      icon("back"),
      source.title,
    ),
    button(icon("up"), () => step(-1), { ...iconOnly("Previous item"), "data-key": "k" }),
    button(icon("down"), () => step(1), { ...iconOnly("Next item"), "data-key": "j" }),
  );
  const heading = h(
    "div",
    { class: "bar" },
    h("h1", {}, source.title),
    count,
    isInbox && selected.all,
  );
  const element = h(
    "div",
    { class: "split" },
    h(
      "section",
      { class: "list" },
      heading,
      controls.element,
      h("div", { class: "scroll" }, list, footer),
      selected.bar,
    ),
    h("section", { class: "item", "aria-label": "Open item" }, toolbar, pane),
  );

  /** @param {Route} route */
  function open({ kind, id }) {
    leave.abort();
    leave = new AbortController();
    element.classList.toggle("opened", Boolean(id));
    const hint = ["Choose one from the list, or press ", h("kbd", {}, "j"), "."];
    fill(
      pane,
      id
        ? detail(app, kind, id, AbortSignal.any([signal, leave.signal]))
        : empty(source.icon, "Open an item", hint),
    );
    pane.scrollTop = 0;
    // Where the item takes the list's place, the focus must not stay behind on a hidden row.
    if (id && !list.checkVisibility()) pane.querySelector("article")?.focus();
    markOpen();
  }

  return { element, open };
}

/**
 * Follows the processes of a list, which change without touching the viewer's inbox.
 * @param {App} app
 * @param {AbortSignal} signal
 * @returns {(rows: Row[]) => void}
 */
function watcher(app, signal) {
  if (oversees(app)) {
    let timer = 0;
    const next = () =>
      (timer ||= setTimeout(() => ((timer = 0), announceChange()), BUSY_TENANT_MS));
    subscribe({ operation: ANY_PROCESS_CHANGED, variables: () => ({}), next }, signal);
    return () => {};
  }
  /** @type {Map<string, AbortController>} */
  const watched = new Map();
  return (rows) => {
    const running = rows
      .filter(({ process }) => process?.status === "IDLED")
      .slice(0, MOST_WATCHED);
    for (const [id, stop] of watched) {
      if (!running.some((row) => row.id === id)) watched.delete(id) && stop.abort();
    }
    for (const { id, process } of running.filter((row) => !watched.has(row.id))) {
      const stop = new AbortController();
      watched.set(id, stop);
      const next = (/** @type {Json} */ data) =>
        data.processChanged.version !== process?.version && announceChange();
      subscribe(
        { operation: PROCESS_CHANGED, variables: () => ({ id }), next },
        AbortSignal.any([signal, stop.signal]),
      );
    }
  };
}
