/** Choices that belong to this browser rather than to a person. */

/** @param {"theme" | "notifications"} name */
export const preference = (name) => localStorage.getItem(`paraph.${name}`);

/**
 * @param {"theme" | "notifications"} name
 * @param {string} value
 */
export function prefer(name, value) {
  localStorage.setItem(`paraph.${name}`, value);
  applyTheme();
}

export function applyTheme() {
  document.documentElement.dataset.theme = preference("theme") ?? "system";
}
