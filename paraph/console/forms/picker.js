/** A field that finds a person in the directory. */
import { query } from "../api/client.js";
import { PEOPLE } from "../api/operations.js";
import { debounced, fill, h, uniqueId } from "../ui/dom.js";
import { person } from "../ui/parts.js";
import { labelled } from "./controls.js";

/** @import { Identity, Page } from "../types.js" */

/**
 * Reads as the chosen identity.
 * @param {string} label
 * @param {{ except?: string, chosen?: (identity: Identity) => unknown }} [options]
 */
export function personPicker(label, { except, chosen } = {}) {
  /** @type {Identity | undefined} */
  let choice;
  const name = uniqueId();
  const input = h("input", { type: "search", placeholder: "Search by name", autocomplete: "off" });
  const results = h("div", { class: "picker", role: "radiogroup", "aria-label": "Matches" });

  /** @param {Identity} identity */
  function option(identity) {
    const onchange = () => ((choice = identity), chosen?.(identity));
    const radio = h("input", {
      type: "radio",
      name,
      checked: identity.id === choice?.id,
      onchange,
    });
    return h("label", {}, radio, person(identity), h("bdi", { class: "muted" }, identity.id));
  }

  async function search() {
    const text = input.value.trim();
    try {
      /** @type {Page<Identity>} */
      const { nodes: found, pageInfo } = (await query(PEOPLE, { search: text || null })).identities;
      if (text !== input.value.trim()) return;
      // An identity need not be in the directory.
      if (!found.length && text) found.push({ id: text, name: "Someone outside the directory" });
      choice = found.find(({ id }) => id === choice?.id);
      fill(
        results,
        found.filter(({ id }) => id !== except).map(option),
        pageInfo.hasNextPage && h("p", { class: "muted" }, "Type a name to find others."),
      );
    } catch (error) {
      fill(results, h("p", { class: "muted" }, /** @type {Error} */ (error).message));
    }
  }

  input.oninput = debounced(search);
  search();
  const read = () => {
    if (!choice) throw new Error("Choose someone from the list.");
    return choice;
  };
  return labelled(input, { label, required: true }, read, results);
}
