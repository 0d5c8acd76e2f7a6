/** The search box and the choices above a list. */
import { OUTBOX } from "../api/operations.js";
import { debounced, h } from "../ui/dom.js";
import { words } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { select } from "../ui/parts.js";

/** @import { App, Scheme } from "../types.js" */
/** @import { Source } from "./sources.js" */

const TERM = /([^\s:<>=]+)(:|>=|<=)("[^"]*"|\S+)/g;
/** @type {Record<string, string>} */
const OPERATORS = { ":": "eq", ">=": "gte", "<=": "lte" };

/**
 * @param {App} app
 * @param {Source} source
 * @param {() => void} changed
 */
export function filters({ schemes }, source, changed) {
  const views = Object.keys(source.views);
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    "data-key": "/",
    oninput: debounced(changed),
  });
  const names = schemes.map(({ name }) => [name, words(name)]);
  const scheme = select("Kind of request", [["", "All kinds"], ...names], changed);
  const view = select(
    "Show",
    views.map((name) => [name, name]),
    changed,
  );
  const chosen = () => source.views[view.value]?.() ?? {};

  return {
    element: h(
      "search",
      { class: "filters" },
      h("div", { class: "search" }, icon("search"), search),
      scheme,
      views.length > 0 && view,
    ),
    narrowed: () => Boolean(search.value.trim() || scheme.value || chosen().filter),
    variables() {
      const terms = parse(search.value, source.operation === OUTBOX ? [] : schemes);
      const { filter, orderBy } = chosen();
      return {
        orderBy,
        filter: { ...source.filter, ...filter, ...terms, scheme: scheme.value || undefined },
      };
    },
  };
}

/**
 * Takes terms such as `amount>=1000` out of the text. Only a declared parameter makes a term, so
 * any other colon is searched for as it stands.
 * @param {string} text
 * @param {Scheme[]} schemes
 */
function parse(text, schemes) {
  const declared = new Map(
    schemes.flatMap((scheme) => Object.entries(scheme.parameterSchema?.properties ?? {})),
  );
  /** @type {object[]} */
  const parameters = [];
  const rest = text.replace(TERM, (term, name, operator, written) => {
    if (!declared.has(name)) return term;
    const isLiteral =
      declared.get(name).type !== "string" && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(written);
    parameters.push({
      name,
      [OPERATORS[operator]]: isLiteral ? JSON.parse(written) : written.replace(/^"|"$/g, ""),
    });
    return "";
  });
  return {
    search: rest.trim() || undefined,
    parameters: parameters.length ? parameters : undefined,
  };
}
