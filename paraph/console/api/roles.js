/** What to offer the viewer. The server checks again, whatever is offered. */

/** @import { App } from "../types.js" */

/** @param {App} app */
export const isAdmin = ({ roles }) => roles.includes("admin");

/** @param {App} app */
export const oversees = ({ roles }) =>
  roles.some((role) => ["admin", "auditor", "service"].includes(role));
