/** Selecting several inbox items, and deciding them in one call. */
import { commandChoices, decide, taskChoices } from "../api/decisions.js";
import { message } from "../forms/controls.js";
import { formDialog } from "../forms/form.js";
import { dialog } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { button } from "../ui/parts.js";
import { toast } from "../ui/states.js";

/** @import { Choice, Row } from "../types.js" */

const MOST_AT_ONCE = 200;

/**
 * The choices that need no form.
 * @param {Row} row
 */
function quickChoices({ item, id }) {
  const choices = item?.task
    ? taskChoices(item.task)
    : commandChoices(id, item?.availableCommands ?? []);
  // A command that two branches offer is two decisions, and only its own page tells them apart.
  const isUnique = (/** @type {Choice} */ choice) =>
    choices.filter((other) => same(choice, other)).length === 1;
  return choices.filter(
    (choice) =>
      isUnique(choice) && (item?.task ? !choice.schema : !choice.schema?.required?.length),
  );
}

/**
 * @param {Choice} one
 * @param {Choice} other
 */
const same = (one, other) => one.name.toLowerCase() === other.name.toLowerCase();

/**
 * A tick belongs to the waits that the row showed, so it never carries over to a later stage.
 * @param {Row} row
 */
const seen = ({ key, item }) =>
  [key, ...(item?.availableCommands.map(({ waitId }) => waitId) ?? [])].join();

export function selection() {
  /** @type {Row[]} */
  let rows = [];
  /** @type {Set<string>} */
  let ticked = new Set();
  /** @type {Map<string, HTMLInputElement>} */
  const boxes = new Map();
  const bar = h("div", { class: "bulk", role: "group", "aria-label": "Selected items" });
  /** @type {HTMLInputElement} */
  const all = h("input", {
    type: "checkbox",
    "aria-label": "Select all",
    onchange: () => tick(all.checked ? rows : []),
  });
  const chosen = () => rows.filter((row) => ticked.has(seen(row)));

  /** @param {Row[]} wanted */
  function tick(wanted) {
    const picked = wanted.slice(0, MOST_AT_ONCE);
    ticked = new Set(picked.map(seen));
    for (const [key, box] of boxes) box.checked = ticked.has(key);
    all.hidden = !rows.length;
    all.checked = picked.length > 0;
    all.indeterminate = all.checked && picked.length < rows.length;

    const [first, ...others] = picked.map(quickChoices);
    const shared = first?.filter((choice) =>
      others.every((choices) => choices.some((other) => same(choice, other))),
    );
    if (!shared) return patch(bar, []);
    patch(bar, [
      [picked.length, () => h("strong", { role: "status" }, `${picked.length} selected`)],
      !shared.length && ["none", () => h("span", { class: "muted" }, "No decision fits them all")],
      ...shared.map(
        (choice) =>
          /** @type {import("../ui/dom.js").Part} */ ([
            choice,
            () =>
              button(choice.label, () => confirm(chosen(), choice, () => tick([])), {
                class: `button ${choice.style}`,
              }),
          ]),
      ),
    ]);
  }

  return {
    bar,
    all,
    /** @param {Row[]} current */
    keep(current) {
      rows = current;
      const present = new Set(rows.map(seen));
      for (const key of boxes.keys()) if (!present.has(key)) boxes.delete(key);
      tick(chosen());
    },
    /** @param {Row} row */
    checkbox(row) {
      const key = seen(row);
      const onchange = () => (box.checked ? ticked.add(key) : ticked.delete(key), tick(chosen()));
      const box = h("input", {
        type: "checkbox",
        "aria-label": `Select ${row.title}`,
        checked: ticked.has(key),
        onchange,
      });
      boxes.set(key, box);
      return box;
    },
  };
}

/**
 * @param {Row[]} rows
 * @param {Choice} wanted
 * @param {() => void} done
 */
function confirm(rows, wanted, done) {
  const choices = rows.flatMap((row) => quickChoices(row).filter((choice) => same(choice, wanted)));
  const required = choices.some(({ comment }) => comment === "required");
  const titles = h(
    "ul",
    { class: "summary" },
    rows.map(({ title }) => h("li", {}, title)),
  );
  const comment = message({ label: "Add a comment to each", required });
  formDialog(
    `${wanted.label}: ${counted(rows.length, "item")}`,
    titles,
    { comment },
    {
      label: wanted.label,
      async run(values) {
        const refusals = await decide(choices.map((choice) => choice.input(values)));
        const refused = refusals.flatMap((error, index) =>
          error
            ? h(
                "li",
                {},
                h("strong", {}, rows[index].title),
                h("p", { class: "problem" }, error.message),
              )
            : [],
        );
        const news = `${rows.length - refused.length} of ${counted(rows.length, "item")} decided`;
        if (refused.length) dialog(news, () => h("ul", { class: "summary" }, refused));
        else toast(news);
        done();
      },
    },
  );
}
