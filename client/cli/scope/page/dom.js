// Finds and makes elements. Text only ever enters the page through textContent.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} text
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function element(tag, text = "", style = {}) {
  const made = document.createElement(tag);
  made.textContent = text;
  Object.assign(made.style, style);
  return made;
}

/**
 * Leaves the same text alone, so that nothing is laid out again and a selection lasts.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const shownData = new WeakMap();

/**
 * Rebuilds an element's children, unless they already show the same data.
 * @template Data
 * @param {Element} parent
 * @param {Data} data
 * @param {(data: Data) => Element[]} build
 */
export function fill(parent, data, build) {
  const key = JSON.stringify(data);
  if (shownData.get(parent) === key) return;
  shownData.set(parent, key);
  parent.replaceChildren(...build(data));
}
