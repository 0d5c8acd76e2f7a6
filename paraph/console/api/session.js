/** Who is signed in. It lives in sessionStorage, so each window can be a different person. */
import { renew } from "./oidc.js";

/** @import { Credentials } from "../types.js" */

const CREDENTIALS = `paraph.credentials:${location.pathname}`;
const REASON = "paraph.signed-out";
const RENEW_EARLY_MS = 30_000;

/** @type {Credentials | null} */
let credentials = JSON.parse(sessionStorage.getItem(CREDENTIALS) ?? "null");
/** @type {Promise<void> | null} */
let renewing = null;

export const isSignedIn = () => credentials !== null;

/** @param {Credentials} fresh */
export function keepCredentials(fresh) {
  credentials = fresh;
  sessionStorage.setItem(CREDENTIALS, JSON.stringify(fresh));
}

/**
 * Reloading leaves nothing of the last person on the page or the socket.
 * @param {string} token
 */
export function signIn(token) {
  keepCredentials({ token });
  location.reload();
}

export function signOut(reason = "") {
  sessionStorage.removeItem(CREDENTIALS);
  sessionStorage.setItem(REASON, reason);
  location.reload();
}

export function takeSignOutReason() {
  const reason = sessionStorage.getItem(REASON) ?? "";
  sessionStorage.removeItem(REASON);
  return reason;
}

/** With no token it is empty: a host that mounts Paraph may know the user by its own cookie. */
export async function authorization() {
  if (credentials?.renewal && credentials.renewal.expiresAt - RENEW_EARLY_MS < Date.now()) {
    // A refresh token may work only once, so callers share one request. If it fails, the old
    // token is sent, and the server says whether the session is over.
    renewing ??= renew(credentials.renewal)
      .then(keepCredentials, console.warn)
      .finally(() => (renewing = null));
    await renewing;
  }
  return credentials && { Authorization: `Bearer ${credentials.token}` };
}
