/** Subscriptions over one `graphql-transport-ws` socket, which keeps reconnecting. */
import { query } from "./client.js";
import { SESSION } from "./operations.js";
import { authorization } from "./session.js";

/** @import { Json } from "../types.js" */

/**
 * @typedef {object} Subscription
 * @property {string} operation
 * @property {() => object} variables Asked at each connection, so that a cursor can move on.
 * @property {(data: Json) => void} next
 */

const HEARTBEAT_MS = 15_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 8_000;
const FINAL_ERRORS = ["NOT_FOUND", "FORBIDDEN", "LIMIT_EXCEEDED"];

/** @type {Map<string, Subscription>} */
const subscriptions = new Map();
/** @type {((message: object) => void) | null} */
let send = null;
let lastId = 0;

/**
 * @param {Subscription} subscription
 * @param {AbortSignal} [signal]
 */
export function subscribe(subscription, signal) {
  if (signal?.aborted) return;
  const id = String(++lastId);
  subscriptions.set(id, subscription);
  start(subscription, id);
  signal?.addEventListener("abort", () => {
    if (subscriptions.delete(id)) send?.({ type: "complete", id });
  });
}

/** @param {(online: boolean) => void} report */
export async function stayConnected(report) {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
    const began = Date.now();
    await converse(await authorization(), () => report(true));
    report(false);
    if (Date.now() - began > HEARTBEAT_MS) delay = FIRST_RETRY_MS;
    await pause(delay * (0.5 + Math.random()));
    // If the token has expired, this ends the session rather than retrying for ever.
    await query(SESSION).catch(() => {});
  }
}

/**
 * @param {Subscription} subscription
 * @param {string} id
 */
function start({ operation, variables }, id) {
  send?.({ type: "subscribe", id, payload: { query: operation, variables: variables() } });
}

/**
 * Resolves when the connection is lost.
 * @param {object | null} parameters
 * @param {() => void} connected
 */
async function converse(parameters, connected) {
  const url = new URL("graphql", location.href).href.replace(/^http/, "ws");
  const socket = new WebSocket(url, "graphql-transport-ws");
  const write = (/** @type {object} */ message) => socket.send(JSON.stringify(message));
  let heard = true;
  let heartbeat = 0;

  await new Promise((hangUp) => {
    // After a sleep or a change of network, a socket can be dead without ever closing.
    heartbeat = setInterval(() => {
      if (!heard) return hangUp(null);
      heard = false;
      send?.({ type: "ping" });
    }, HEARTBEAT_MS);
    window.onoffline = socket.onclose = hangUp;
    socket.onopen = () => write({ type: "connection_init", payload: parameters ?? {} });
    socket.onmessage = ({ data }) => {
      heard = true;
      const { type, id, payload } = JSON.parse(data);
      if (type === "ping") write({ type: "pong" });
      if (type === "connection_ack") {
        send = write;
        subscriptions.forEach(start);
        connected();
      }
      if (!subscriptions.has(id)) return;
      const error = type === "error" ? payload[0] : payload?.errors?.[0];
      if (type === "next" && !error) subscriptions.get(id)?.next(payload.data);
      else if (!error || FINAL_ERRORS.includes(error.extensions?.code)) subscriptions.delete(id);
      else hangUp(null);
    };
  });

  clearInterval(heartbeat);
  send = window.onoffline = socket.onmessage = null;
  socket.close();
}

/**
 * Ends early when the network or the user comes back.
 * @param {number} milliseconds
 */
async function pause(milliseconds) {
  const signal = AbortSignal.timeout(Math.round(milliseconds));
  await new Promise((resume) => {
    signal.onabort = resume;
    for (const event of ["online", "focus"]) addEventListener(event, resume, { signal });
  });
}
