/** The frame around every page: navigation, the account menu and the state of the connection. */
import { query } from "../api/client.js";
import { BADGES, INBOX_CHANGED } from "../api/operations.js";
import { oversees } from "../api/roles.js";
import { isSignedIn, signIn, signOut } from "../api/session.js";
import { stayConnected, subscribe } from "../api/socket.js";
import { announceChange, keepCurrent } from "../changes.js";
import { listenForShortcuts, showShortcuts } from "../keyboard.js";
import { notify } from "../notifications.js";
import { currentRoute, go, link } from "../routes.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { button, menu, person } from "../ui/parts.js";
import { empty } from "../ui/states.js";
import { settingsPage } from "./settings.js";
import { sources } from "./sources.js";
import { startPage } from "./start.js";
import { worklist } from "./worklist.js";

/** @import { App, Route } from "../types.js" */
/** @import { Source } from "./sources.js" */

const RECHECK_MS = 60_000;

/**
 * @param {App} app
 * @param {string} cursor Where the inbox's events begin.
 */
export function shell(app, cursor) {
  const lists = sources(app);
  const main = h("main");
  const connection = h("p", { class: "connection", role: "status" });
  const links = [
    place("new", { title: "New request", short: "New", icon: "plus", key: "n" }),
    ...[...lists].map(([section, list]) => place(section, list)),
    place("settings", { title: "Settings", icon: "settings", key: "g s" }),
  ];
  const help = button([icon("keyboard"), "Shortcuts"], showShortcuts, {
    class: "place help",
    "data-key": "?",
  });
  const nav = h("nav", { "aria-label": "Sections" }, links, help);

  let waiting = 0;
  let leave = new AbortController();
  /** @type {{ key: string, element: HTMLElement, open?: (route: Route) => void } | undefined} */
  let page;

  function showTitle() {
    const name = nav.querySelector("[aria-current] .name")?.textContent;
    document.title = `${waiting ? `(${waiting}) ` : ""}${name ? `${name} · ` : ""}Paraph`;
  }

  function showRoute() {
    const route = currentRoute();
    const source = lists.get(route.section);
    const key = source ? route.section : location.hash;
    if (page?.key !== key) {
      leave.abort();
      leave = new AbortController();
      const view = source
        ? worklist(app, source, leave.signal)
        : { element: otherPage(app, route, leave.signal) };
      page = { key, ...view };
      fill(main, page.element);
    }
    page.open?.(route);
    for (const each of links) each.ariaCurrent = each.hash === link(route.section) ? "page" : null;
    showTitle();
  }

  async function showCounts() {
    const counts = await query(BADGES, { overseer: oversees(app) });
    waiting = total(counts.inboxCounts);
    nav.querySelector(".to-inbox .count")?.replaceChildren(`${waiting || ""}`);
    nav
      .querySelector(".to-unassigned .count")
      ?.replaceChildren(`${total(counts.processCounts) || ""}`);
    showTitle();
  }

  subscribe({
    operation: INBOX_CHANGED,
    variables: () => ({ after: cursor }),
    next({ inboxChanged: event }) {
      cursor = event.cursor;
      notify(event);
      announceChange();
    },
  });
  stayConnected((online) => {
    if (online && connection.textContent) announceChange();
    const text = online ? "" : "Offline. Reconnecting…";
    if (connection.textContent !== text) connection.textContent = text;
  });
  keepCurrent(showCounts, () => {}); // the list beside the badge reports the same failure
  addEventListener("focus", announceChange);
  // No event tells of a process that lost its last approver, or was started on the viewer's behalf.
  setInterval(() => document.hidden || announceChange(), RECHECK_MS);
  addEventListener("hashchange", showRoute);
  listenForShortcuts();
  showRoute();

  const brand = h(
    "span",
    { class: "brand" },
    h("img", { src: "console/icon.svg", alt: "" }),
    "Paraph",
  );
  return h(
    "div",
    { class: "shell" },
    h("header", { class: "top" }, brand, account(app)),
    nav,
    main,
    connection,
  );
}

/** @param {{ count: number }[]} counts */
const total = (counts) => counts.reduce((sum, { count }) => sum + count, 0);

/**
 * @param {string} section
 * @param {Pick<Source, "title" | "short" | "icon" | "key">} label
 */
const place = (section, { title, short = title, icon: symbol, key }) =>
  h(
    "a",
    { class: `place to-${section}`, href: link(section), "data-key": key },
    icon(symbol),
    h("span", { class: "name" }, title),
    h("span", { class: "short" }, short),
    h("span", { class: "count" }),
  );

/**
 * @param {App} app
 * @param {Route} route
 * @param {AbortSignal} signal
 */
function otherPage(app, { section, kind }, signal) {
  if (section === "new") return startPage(app, kind, signal);
  if (section === "settings") return settingsPage(app, signal);
  const home = h("a", { class: "button", href: link("inbox") }, "Go to My Tasks");
  return empty(
    "question",
    "No such page",
    "The link may be incomplete, or meant for an admin.",
    home,
  );
}

/** @param {App} app */
function account({ me, config }) {
  const others = config.demo?.identities.filter(({ id }) => id !== me.id) ?? [];
  return menu(
    [person(me), icon("down")],
    { class: "button quiet", "aria-label": `Account: ${me.name}` },
    [
      ...others.map((other) => ({
        label: [person(other), h("span", { class: "muted" }, other.roles.join(", "))],
        run: () => signIn(other.token),
      })),
      { label: "Settings", run: () => go("settings") },
      isSignedIn() && { label: "Sign out", run: () => signOut() },
    ],
  );
}
