/** Browser notifications for work that arrives while the console is in the background. */
import { prefer, preference } from "./preferences.js";
import { go } from "./routes.js";

export const canNotify = () => "Notification" in window && Notification.permission !== "denied";

export const notifies = () =>
  canNotify() && Notification.permission === "granted" && preference("notifications") === "on";

/** @param {boolean} wanted */
export async function setNotifications(wanted) {
  if (wanted) await Notification.requestPermission();
  prefer("notifications", wanted ? "on" : "off");
}

/**
 * @param {object} event
 * @param {string} event.kind
 * @param {string} event.processId
 * @param {{ id: string, title: string, task: { id: string } | null } | null} event.item
 */
export function notify({ kind, processId, item }) {
  const heading = { ADDED: "Waiting for you", REMINDED: "Still waiting for you" }[kind];
  if (!heading || !item || !notifies() || document.hasFocus()) return;
  // The tag keeps several open tabs from announcing one item several times.
  const notification = new Notification(heading, { body: item.title, tag: item.id });
  notification.onclick = () => {
    window.focus();
    go("inbox", item.task ? "task" : "process", item.task?.id ?? processId);
    notification.close();
  };
}
