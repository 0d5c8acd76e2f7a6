/** Addresses are `#/section/kind/id`, so they work under any prefix. */

/** @import { Route } from "./types.js" */

/** @param {...string} parts */
export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** @param {...string} parts */
export function go(...parts) {
  location.hash = link(...parts);
}

/** @returns {Route} */
export function currentRoute() {
  try {
    const parts = location.hash.slice(2).split("/").map(decodeURIComponent);
    // `#/process/ID` and `#/task/ID` are the short links that others send.
    if (["process", "task"].includes(parts[0])) parts.unshift("inbox");
    return { section: parts[0] || "inbox", kind: parts[1], id: parts[2] };
  } catch {
    return { section: "unknown" }; // a link that was cut inside a percent escape
  }
}
