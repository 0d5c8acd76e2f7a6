/** A substitute, notifications and the theme. */
import { mutate, query } from "../api/client.js";
import { SET_SUBSTITUTE, SUBSTITUTION } from "../api/operations.js";
import { keepCurrent } from "../changes.js";
import { moment } from "../forms/controls.js";
import { formDialog } from "../forms/form.js";
import { personPicker } from "../forms/picker.js";
import { several } from "../forms/schema.js";
import { canNotify, notifies, setNotifications } from "../notifications.js";
import { prefer, preference } from "../preferences.js";
import { fill, h, patch } from "../ui/dom.js";
import { fullTime, words } from "../ui/format.js";
import { button, page, person, select } from "../ui/parts.js";
import { toast } from "../ui/states.js";

/** @import { App, Identity } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */

/**
 * @typedef {object} Substitution
 * @property {Identity} substitute
 * @property {string[] | null} schemes
 * @property {string | null} startsAt
 * @property {string | null} endsAt
 */

/**
 * @param {App} app
 * @param {AbortSignal} signal
 */
export function settingsPage(app, signal) {
  const substitute = h("div");
  async function load() {
    const current = (await query(SUBSTITUTION)).viewer.identity.profile?.substitution ?? null;
    patch(substitute, [[current, () => substituteSetting(app, current)]]);
  }
  keepCurrent(load, (error) => fill(substitute, setting("Substitute", error.message)), signal);

  const theme = select(
    "Theme",
    ["system", "light", "dark"].map((name) => [name, words(name)]),
    (name) => prefer("theme", name),
  );
  theme.value = preference("theme") ?? "system";
  const settings = [
    substitute,
    notificationSetting(),
    setting("Theme", "For this browser.", theme),
  ];
  return page("Settings", h("h2", {}, "Your settings"), h("div", { class: "settings" }, settings));
}

/**
 * @param {string} name
 * @param {Child} text
 * @param {...Child} controls
 */
const setting = (name, text, ...controls) =>
  h(
    "section",
    { class: "setting" },
    h("div", {}, h("h3", {}, name), h("p", { class: "muted" }, text)),
    controls,
  );

function notificationSetting() {
  const note = h("span");
  const box = h("input", { type: "checkbox", "aria-label": "Notifications" });
  function show() {
    box.checked = notifies();
    box.disabled = !canNotify();
    note.textContent = canNotify()
      ? "Tell me of new work while this tab is in the background."
      : "This browser does not allow them for this site.";
  }
  box.onchange = () => setNotifications(box.checked).then(show);
  show();
  return setting("Notifications", note, box);
}

/**
 * @param {App} app
 * @param {Substitution | null} current
 */
function substituteSetting(app, current) {
  if (!current) {
    return setting(
      "Substitute",
      "Someone who sees and decides your work while you are away.",
      button("Set a substitute", () => choose(app)),
    );
  }
  const { substitute, schemes, startsAt, endsAt } = current;
  const text = [
    person(substitute),
    ` stands in for ${schemes?.map(words).join(", ") ?? "everything"}`,
    startsAt && ` from ${fullTime(startsAt)}`,
    endsAt && ` until ${fullTime(endsAt)}`,
    ".",
  ];
  const remove = () => mutate(SET_SUBSTITUTE, { input: { substituteId: null } }).catch(toast);
  return setting(
    "Substitute",
    text,
    button("Change", () => choose(app, current)),
    button("Remove", remove),
  );
}

/**
 * @param {App} app
 * @param {Substitution} [current]
 */
function choose({ me, schemes }, current) {
  const kinds = schemes.map(({ name }) => ({ value: name, label: words(name) }));
  const fields = {
    substituteId: personPicker("Who", { except: me.id }),
    startsAt: moment({ label: "From", hint: "Empty means now.", value: current?.startsAt }),
    endsAt: moment({
      label: "Until",
      hint: "Empty means until you remove them.",
      value: current?.endsAt,
    }),
    schemes: several(
      { label: "Only for", hint: "With none ticked, for everything.", value: current?.schemes },
      kinds,
    ),
  };
  formDialog("Set a substitute", null, fields, {
    label: "Save",
    run: ({ substituteId, schemes, ...period }) =>
      mutate(SET_SUBSTITUTE, {
        input: {
          ...period,
          substituteId: substituteId.id,
          schemes: schemes?.length ? schemes : null,
        },
      }),
  });
}
