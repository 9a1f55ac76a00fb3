// The element of one box, with the labels that hang under it.

import { button, element, titled } from "../dom.js";
import { counted, typeView } from "../format.js";
import { worst } from "../model.js";
import { MOST_LABELS, MOST_ROWS } from "./measure.js";

/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */
/** @import { Overlay } from "./overlays.js" */

/** @param {Session} session @param {Model} model @param {Box} box @param {Overlay} overlay */
export function boxElement(session, model, box, overlay) {
  const header = element(
    "div",
    "header",
    element("div", "title", box.title),
    box.subtitle && element("div", "subtitle", element("bdi", "", box.subtitle)),
  );
  const made = element(
    "div",
    `box ${box.kind} ${worst(overlay.findings) ?? ""}`,
    titled(
      header,
      [box.kind === "capture" ? `${box.title} (captured)` : box.title, box.subtitle].join("\n").trim(),
    ),
    box.rows.length > 0 &&
      element("div", "rows", ...capped(box.rows, MOST_ROWS, (row) => rowView(model, row))),
    element("div", "labels"),
    badge(overlay.findings),
    overlay.cost && element("span", "cost", overlay.cost),
  );
  for (const entry of box.entries) made.append(entryButton(session, model, entry));
  if (box.kind === "group") {
    made.append(
      button("entry", () => session.change("scene", (view) => view.toggleGroup(box.group)), "Expand"),
    );
  }
  made.tabIndex = 0;
  made.role = "group";
  made.ariaLabel = `${box.kind} ${box.title} ${box.subtitle}`.trim();
  made.dataset.index = String(box.index);
  made.dataset.name = box.kind === "operator" ? box.subtitle : box.group || box.title;
  made.style.width = `${box.width}px`;
  made.style.height = `${box.height}px`;
  made.style.setProperty("--tint", overlay.tint);
  if (overlay.heat !== null) made.style.setProperty("--strength", `${6 + 58 * overlay.heat}%`);
  return made;
}

/** @template T @param {T[]} items @param {number} most @param {(item: T) => HTMLElement | null} view */
function capped(items, most, view) {
  if (items.length <= most) return items.map(view);
  return [...items.slice(0, most - 1).map(view), element("div", "more", `${items.length - most + 1} more`)];
}

/** @param {Model} model @param {Row} row */
function rowView(model, { label, value }) {
  const { name, missing, literal } = model.values[value];
  if (literal)
    return titled(
      element("div", "row", element("span", "formal", label), element("span", "literal", `= ${literal}`)),
      name,
    );
  const type = missing ? element("span", "missing", `${name} undefined`) : typeView(model.type(value));
  return titled(element("div", "row", element("span", "formal", label), type), name);
}

/** @param {Finding[]} findings */
export function badge(findings) {
  if (!findings.length) return null;
  const lines = findings.slice(0, 5).map(({ code, message }) => `${code} ${message}`);
  const made = element(
    "span",
    `badge ${worst(findings)}`,
    findings.length > 99 ? "99+" : `${findings.length}`,
  );
  return titled(made, lines.join("\n"));
}

/** @param {Session} session @param {Model} model @param {Entry} entry */
function entryButton(session, model, { label, graph }) {
  const size = model.graphs[graph].nodes.length;
  const made = button(
    `entry ${worst(model.inside.get(graph) ?? []) ?? ""}`,
    () => session.enter(graph),
    element("span", "slot", label),
    element("span", "count", `${size} ›`),
  );
  return titled(made, `Open ${label}: ${counted(size, "node")}`);
}

/** A label per result of which there is something to say. @param {Model} model @param {Box} box @param {Set<number>} released */
export function labelElements(model, box, released) {
  const unused = (box.kind === "operator" && model.lifetimes?.nodes[box.nodes[0]].unused) || [];
  const isPort = !box.nodes.length;
  const marked = (/** @type {number} */ value) => !isPort && (released.has(value) || unused.includes(value));
  const told = box.results.filter((value) => isPort || marked(value) || model.type(value));
  return capped(told, MOST_LABELS, (value) => {
    const { name } = model.values[value];
    const type = model.type(value);
    const label = element(
      "div",
      "label",
      marked(value) && element("span", released.has(value) ? "name released" : "name", name),
      (type || isPort) && !unused.includes(value) && typeView(type),
      unused.includes(value) && element("span", "tag unused", "Unused"),
    );
    return titled(label, name);
  });
}
