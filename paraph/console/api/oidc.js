/** OpenID Connect's authorization code flow with PKCE, as a public client. */
import { base64url, randomKey } from "./random.js";

/** @import { Credentials, Provider } from "../types.js" */

const ATTEMPT = "paraph.sign-in";
const redirectUri = location.origin + location.pathname;

/** @param {Provider} provider */
export async function beginSignIn({ issuer, clientId, scope, audience }) {
  if (!isSecureContext) throw new Error("Single sign-on needs the console to be served by HTTPS.");
  const discovered = await ask(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`);
  const [state, verifier] = [randomKey(), randomKey()];
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  const attempt = { state, verifier, endpoint: discovered.token_endpoint, route: location.hash };
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));

  const url = new URL(discovered.authorization_endpoint);
  const parameters = {
    response_type: "code",
    client_id: clientId,
    redirect_uri: redirectUri,
    scope,
    state,
    code_challenge: base64url(new Uint8Array(digest)),
    code_challenge_method: "S256",
    audience,
  };
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
  }
  location.assign(url);
}

/**
 * Null unless the provider has just sent the browser back here.
 * @param {Provider} provider
 */
export async function finishSignIn({ clientId }) {
  const answer = Object.fromEntries(new URLSearchParams(location.search));
  if (!answer.code && !answer.error) return null;
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? "null");
  sessionStorage.removeItem(ATTEMPT);
  history.replaceState(null, "", redirectUri + (attempt?.route ?? ""));

  if (!attempt || attempt.state !== answer.state) {
    throw new Error("That sign-in did not begin in this window. Sign in again.");
  }
  if (answer.error) throw refusal(answer);
  return exchange(attempt.endpoint, clientId, {
    grant_type: "authorization_code",
    code: answer.code,
    code_verifier: attempt.verifier,
    redirect_uri: redirectUri,
  });
}

/** @param {NonNullable<Credentials["renewal"]>} renewal */
export const renew = ({ endpoint, clientId, refreshToken }) =>
  exchange(endpoint, clientId, { grant_type: "refresh_token", refresh_token: refreshToken });

/**
 * @param {string} endpoint
 * @param {string} clientId
 * @param {Record<string, string>} grant
 * @returns {Promise<Credentials>}
 */
async function exchange(endpoint, clientId, grant) {
  const body = new URLSearchParams({ ...grant, client_id: clientId });
  const tokens = await ask(endpoint, { method: "POST", body });
  const refreshToken = tokens.refresh_token ?? grant.refresh_token;
  const expiresAt = Date.now() + tokens.expires_in * 1000;
  const renewal = { endpoint, clientId, refreshToken, expiresAt };
  return { token: tokens.access_token, ...(refreshToken && tokens.expires_in && { renewal }) };
}

/**
 * @param {string} url
 * @param {RequestInit} [request]
 */
async function ask(url, request) {
  const answer = await fetch(url, request)
    .then((response) => response.json())
    .catch(() => {
      throw new Error(`The sign-in provider did not answer at ${url}.`);
    });
  if (answer.error) throw refusal(answer);
  return answer;
}

/** @param {Record<string, string>} answer */
const refusal = (answer) =>
  new Error(`The sign-in provider refused: ${answer.error_description ?? answer.error}`);
