/** Queries and mutations over HTTP. */
import { announceChange } from "../changes.js";
import { VIEWER } from "./operations.js";
import { randomKey } from "./random.js";
import { authorization, isSignedIn, signOut } from "./session.js";

/** @import { Json, Problem } from "../types.js" */

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {{ code?: string, problems?: Problem[] }} [extensions]
   */
  constructor(message, { code = "INTERNAL", problems = [] } = {}) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

/** @param {Error} error */
export const isOffline = (error) => error instanceof ApiError && error.code === "UNAVAILABLE";

/**
 * Resolves to the answer's data. Operations that declare `$culture` get the browser's language.
 * @param {string} operation
 * @param {Record<string, Json>} [variables]
 * @returns {Promise<Json>}
 */
export async function query(operation, variables) {
  const culture = operation.includes("$culture") ? navigator.language : undefined;
  const { data, errors } = await fetch("graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(await authorization()) },
    body: JSON.stringify({ query: operation, variables: { culture, ...variables } }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
    .then((response) => response.json())
    .catch(() => {
      const message = "Paraph cannot be reached. Check your connection and try again.";
      throw new ApiError(message, { code: "UNAVAILABLE" });
    });
  if (!errors) return data;
  const error = new ApiError(errors[0].message, errors[0].extensions);
  const isStranger = operation === VIEWER && !isSignedIn();
  if (error.code !== "UNAUTHENTICATED" || isStranger) throw error;
  signOut(error.message);
  return new Promise(() => {}); // the page is about to reload, and should not flash an error first
}

/**
 * Even a refusal is news: it often means that someone else was first.
 * @param {string} operation
 * @param {Record<string, Json>} variables
 */
export const mutate = (operation, variables) => query(operation, variables).finally(announceChange);

/** @type {Map<string, string>} */
const unconfirmed = new Map();

/**
 * Sends each input with an idempotency key. An input keeps its key until the server confirms it, so
 * trying again after a lost reply cannot act twice.
 *
 * @template T
 * @param {(keyed: (input: object) => object) => Promise<T>} send
 */
export async function once(send) {
  /** @type {string[]} */
  const sent = [];
  const result = await send((input) => {
    const text = JSON.stringify(input);
    if (!unconfirmed.has(text)) unconfirmed.set(text, randomKey());
    sent.push(text);
    return { ...input, idempotencyKey: unconfirmed.get(text) };
  });
  for (const text of sent) unconfirmed.delete(text);
  return result;
}
