// The pieces that the inspector's pages are made of.

import { button, element, titled } from "../dom.js";
import { breakable, typeView, withBreaks } from "../format.js";
import { findingTitle } from "./sidebar.js";

/** @import { Child } from "../dom.js" */
/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */

/** @typedef {{session: Session, model: Model}} Context */

const FIRST_ROWS = 40;
const FURTHER_ROWS = 400;

/**
 * Nothing if there are no items. Many are shown a batch at a time.
 * @template Item @param {string} title @param {Item[]} items @param {(item: Item, index: number) => HTMLElement} view
 */
export function section(title, items, view) {
  if (!items.length) return null;
  const made = element("section", "", title && element("h3", "", title));
  made.ariaLabel = title || null;
  const append = (/** @type {number} */ start, /** @type {number} */ count) => {
    const end = start + count;
    made.append(...items.slice(start, end).map((item, offset) => view(item, start + offset)));
    if (end >= items.length) return;
    const showMore = () => {
      more.remove();
      append(end, FURTHER_ROWS);
    };
    const more = made.appendChild(button("link more", showMore, `${items.length - end} more…`));
  };
  append(0, FIRST_ROWS);
  return made;
}

/** @param {Child} key @param {...Child} content */
export function field(key, ...content) {
  const name = typeof key === "string" ? withBreaks(key) : [key];
  return element("div", "field", element("div", "key", ...name), element("div", "content", ...content));
}

/** Those with empty text are left out of facts, but not of stored metadata. @param {string} title @param {Pair[]} pairs */
export function pairSection(title, pairs) {
  const shown = title ? pairs : pairs.filter(([, text]) => text);
  return section(title, shown, ([key, text]) => field(key, element("div", "prose", breakable(text))));
}

/** @param {string} kind @param {string} title @param {...Child} actions */
export function heading(kind, title, ...actions) {
  const words = element("div", "", element("div", "kind", kind), element("h2", "", ...withBreaks(title)));
  return element("header", "", words, ...actions);
}

/** @param {Context} context @param {number} node */
export function nodeLink({ session, model }, node) {
  const { name } = model.nodes[node];
  const reveal = () => session.reveal({ kind: "node", id: node });
  return element(
    "div",
    "",
    button("link", reveal, element("b", "", model.operator(node).name), " ", breakable(name)),
  );
}

/** A value's name, which leads to it, over its type. @param {Context} context @param {number} value @param {...Child} marks */
export function valueView({ session, model }, value, ...marks) {
  const { name, storage, missing, literal = model.sizes.computed[value] } = model.values[value];
  const reveal = () => session.reveal({ kind: "value", id: value }, { stay: true });
  return element(
    "div",
    "value",
    element("div", "", titled(button("link name", reveal, breakable(name)), "Show this value"), ...marks),
    missing ? element("span", "missing", "undefined") : typeView(model.type(value)),
    ...(model.sizes.accepted[value] ?? []).map((limit) => element("div", "accepted", limit)),
    storage && element("span", "muted storage", storage),
    literal && element("code", "storage", `= ${literal}`),
  );
}

/** @param {Context} context @param {string} title @param {number[]} values */
export function valueSection(context, title, values) {
  return section(title, values, (value) => valueView(context, value));
}

/** @param {Context} context @param {Finding[]} findings */
export function findingSection({ session }, findings) {
  return section("Findings", findings, (finding) =>
    element(
      "div",
      `note ${finding.severity}`,
      findingTitle(finding),
      element("p", "", breakable(finding.message)),
      finding.source && sourceView(session.host, finding.source),
      finding.suggestion && element("p", "muted", finding.suggestion),
    ),
  );
}

/** The line of the author's program, as a link where the host can open it. @param {Host} host @param {Source} source */
function sourceView({ openSource }, source) {
  const place = breakable(`${source.file}:${source.line}`);
  return element(
    "div",
    "source",
    openSource && source.opens ? button("link", () => openSource(source), place) : place,
    source.function && ` in ${source.function}`,
    source.code && element("code", "", source.code),
    source.hasChanged && element("div", "missing", "That line no longer holds this code."),
  );
}
