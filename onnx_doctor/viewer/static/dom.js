// Builds elements. Strings only ever become text nodes, so nothing in a model can become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/** @param {string} className @param {() => void} action @param {...Child} children */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

/** @template {HTMLElement} E @param {E} target @param {string} title */
export function titled(target, title) {
  target.title = title;
  return target;
}

/** @param {string} id */
export function byId(id) {
  return typedById(id, HTMLElement);
}

/** @template {Element} E @param {string} id @param {new () => E} type */
export function typedById(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`The page has no #${id}.`);
  return found;
}

/** @param {string} id @param {() => void} action */
export function onClick(id, action) {
  byId(id).addEventListener("click", action);
}

/** The nearest element around an event's target that matches. @param {Event} event @param {string} selector */
export function within(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}
