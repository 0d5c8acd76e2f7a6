/** Keys that nobody can guess. `crypto.randomUUID` would not do: plain HTTP pages lack it. */

/** @param {Uint8Array} bytes */
export const base64url = (bytes) =>
  btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

export const randomKey = () => base64url(crypto.getRandomValues(new Uint8Array(32)));
