/** Signs in, then hands over to the shell. */
import { query } from "./api/client.js";
import { finishSignIn } from "./api/oidc.js";
import { VIEWER } from "./api/operations.js";
import { keepCredentials } from "./api/session.js";
import { applyTheme } from "./preferences.js";
import { failure } from "./ui/states.js";
import { shell } from "./views/shell.js";
import { signInPage } from "./views/sign-in.js";

/** @import { Config } from "./types.js" */

async function firstPage() {
  /** @type {Config} */
  const config = await (await fetch("console/config.json")).json();
  try {
    const credentials = config.oidc && (await finishSignIn(config.oidc));
    if (credentials) keepCredentials(credentials);
  } catch (error) {
    return signInPage(config, /** @type {Error} */ (error).message);
  }
  const known = await query(VIEWER).catch((error) => {
    if (error.code !== "UNAUTHENTICATED") throw error;
  });
  if (!known) return signInPage(config);

  const { viewer, schemes, inbox } = known;
  return shell({ config, me: viewer.identity, roles: viewer.roles, schemes }, inbox.eventCursor);
}

applyTheme();
const page = await firstPage().catch((error) => failure(error, () => location.reload()));
document.getElementById("app")?.replaceChildren(page);
