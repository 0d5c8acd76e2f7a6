/** Builds elements. Strings only ever become text nodes: nothing in the console parses HTML. */

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {string | number | boolean | null | undefined | ((event: any) => unknown)} Attribute */

/**
 * A function becomes a listener, and `false` or nothing leaves an attribute or a child out.
 *
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Attribute>} [attributes]
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * @param {Element} parent
 * @param {Children} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...flatten(children));
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child == null) return [];
  return [child instanceof Node ? child : String(child)];
}

/** @typedef {[shown: unknown, draw: () => Element]} Part */

/** @type {WeakMap<Element, Map<string, Element>>} */
const drawn = new WeakMap();

/**
 * Makes `parts` the children of `parent`. A part is drawn again only when what it shows has
 * changed, so a live update leaves focus, selected text and half-typed answers alone.
 *
 * @param {Element} parent
 * @param {(Part | false | null | undefined)[]} parts
 */
export function patch(parent, parts) {
  const before = drawn.get(parent);
  /** @type {Map<string, Element>} */
  const after = new Map();
  for (const part of parts) {
    if (!part) continue;
    const key = JSON.stringify(part[0]);
    after.set(key, before?.get(key) ?? part[1]());
  }
  drawn.set(parent, after);

  const wanted = new Set(after.values());
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  [...wanted].forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
}

let lastId = 0;
export const uniqueId = () => `id-${++lastId}`;

/**
 * Calls `action` once the typing pauses.
 * @param {() => unknown} action
 */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}
