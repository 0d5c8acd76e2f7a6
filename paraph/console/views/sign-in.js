/** The ways in: a sample person in the demo, the operator's provider, or a pasted token. */
import { beginSignIn } from "../api/oidc.js";
import { signIn, takeSignOutReason } from "../api/session.js";
import { labelled } from "../forms/controls.js";
import { form } from "../forms/form.js";
import { h } from "../ui/dom.js";
import { button, person } from "../ui/parts.js";

/** @import { Config } from "../types.js" */

/**
 * @param {Config} config
 * @param {string} [problem]
 */
export function signInPage({ demo, oidc }, problem = takeSignOutReason()) {
  const alert = h("p", { class: "problem", role: "alert" }, problem);
  const report = (/** @type {Error} */ error) => (alert.textContent = error.message);
  const samples = demo?.identities.map((sample) =>
    button([person(sample), h("span", { class: "muted" }, sample.roles.join(", "))], () =>
      signIn(sample.token),
    ),
  );
  return h(
    "main",
    { class: "sign-in" },
    h("img", { src: "console/icon.svg", alt: "" }),
    h("h1", {}, "Sign in to Paraph"),
    demo &&
      h(
        "p",
        { class: "muted" },
        "Choose a sample person. Open a second window as someone else to watch work move between them.",
      ),
    alert,
    samples && h("div", { class: "samples" }, samples),
    oidc &&
      button("Continue with single sign-on", () => beginSignIn(oidc).catch(report), {
        class: "button primary",
      }),
    demo || oidc
      ? h("details", {}, h("summary", {}, "Use a token instead"), tokenForm())
      : tokenForm(),
  );
}

function tokenForm() {
  const input = h("input", { type: "password", autocomplete: "off" });
  const hint = "Whoever runs the server makes one with “paraph token”.";
  const token = labelled(input, { label: "Token", required: true, hint }, () => {
    // It may be pasted with its header's prefix, in quotes, or wrapped by a terminal.
    const found = input.value
      .replace(/^.*Bearer\s/i, "")
      .replace(/\s/g, "")
      .match(/[\w-]+\.[\w-]+\.[\w-]+/);
    if (!found) throw new Error("Paste the whole token: three parts, joined by dots.");
    return found[0];
  });
  return form({ token }, [{ label: "Sign in", run: (values) => signIn(values.token) }]);
}
