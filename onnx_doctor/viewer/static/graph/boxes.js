// The element of one box, with the labels that hang under it.

import { button, element, titled } from "../dom.js";
import { counted, sameShape, typeText, typeView } from "../format.js";
import { worst } from "../model.js";
import { abridged, hiddenDifferences, shortened, withClash } from "./abridging.js";
import { MOST_ROWS, labelLength, mostLabels, rowType } from "./measure.js";

/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */
/** @import { Overlay } from "./overlays.js" */

const MOST_LIMITS = 3;

/** @param {Session} session @param {Model} model @param {Box} box @param {Overlay} overlay */
export function boxElement(session, model, box, overlay) {
  const name = box.kind === "operator" ? model.nodes[box.nodes[0]].name : box.group || box.title;
  const rows =
    box.rows.length > 0 &&
    element("div", "rows", ...capped(box.rows, MOST_ROWS, (row) => rowView(model, row)));
  const header = element(
    "div",
    "header",
    element(
      "div",
      "title",
      element(
        "bdi",
        "",
        box.title,
        box.keyAttributes && element("span", "key-attributes", ` ${box.keyAttributes}`),
      ),
    ),
    box.subtitle && element("div", "subtitle", element("bdi", "", box.subtitle)),
    box.inline && rows,
  );
  const made = element(
    "div",
    `box ${box.kind} ${worst(overlay.findings) ?? ""}`,
    titled(header, box.kind === "capture" ? `${name} (captured)` : name || box.title),
    !box.inline && rows,
    element("div", "labels"),
    box.kind === "input" && acceptedView(box.results.flatMap((value) => model.sizes.accepted[value] ?? [])),
    badge(overlay.findings),
    overlay.cost && element("span", "cost", overlay.cost),
    unusedStub(model, box, overlay.unused),
  );
  for (const entry of box.entries) made.append(entryButton(session, model, entry, box.nodes[0]));
  if (box.kind === "group") {
    made.append(
      button("entry", () => session.change("scene", (view) => view.toggleGroup(box.group)), "Expand"),
    );
  }
  made.classList.toggle("upper", box.next !== null);
  made.classList.toggle("lower", box.previous !== null);
  made.classList.toggle("partial", overlay.isPartial);
  made.tabIndex = 0;
  made.role = "group";
  made.ariaLabel = `${box.kind} ${box.title} ${name === box.title ? "" : name}`.trim();
  made.dataset.index = String(box.index);
  made.dataset.name = name;
  made.style.width = `${box.width}px`;
  made.style.height = `${box.height}px`;
  made.style.setProperty("--room", `${Math.max(box.room, box.width)}px`);
  made.style.setProperty("--tint", overlay.tint);
  if (overlay.heat !== null) made.style.setProperty("--strength", `${6 + 58 * overlay.heat}%`);
  return made;
}

/** @template T @param {T[]} items @param {number} most @param {(item: T) => HTMLElement | null} view */
function capped(items, most, view) {
  if (items.length <= most) return items.map(view);
  return [...items.slice(0, most - 1).map(view), element("div", "more", `${items.length - most + 1} more`)];
}

/** It stands over the input, where no edge is. @param {string[]} limits */
function acceptedView(limits) {
  const lines = capped([...new Set(limits)], MOST_LIMITS, (limit) => keepingEnd(element("span", "", limit)));
  return (
    lines.length > 0 &&
    titled(element("div", "accepted", ...lines), `The model accepts\n${limits.join("\n")}`)
  );
}

/** @param {Model} model @param {Row} row */
function rowView(model, { label, value }) {
  const { name, missing, literal } = model.values[value];
  const computed = model.sizes.computed[value];
  let content;
  if (literal) content = element("span", "literal", `= ${literal}`);
  else if (missing) content = element("span", "missing", `${name} undefined`);
  else if (!model.isComputedShape(value)) content = typeView(model.type(value), rowType(model, value));
  else content = element("span", "computed", computed ? `= ${computed}` : "computed");
  const row = element("div", "row", element("span", "formal", label), keepingEnd(content));
  return titled(row, `${name} ${content.textContent}`);
}

/** If it is too long, its start is cut off. @param {HTMLElement} content */
function keepingEnd(content) {
  return element("span", "end", element("bdi", "", content));
}

/** What nothing reads leaves by the side, since the edges below carry other values. @param {Model} model @param {Box} box @param {number[]} unused */
function unusedStub(model, box, unused) {
  if (!unused.length) return null;
  const names = unused.map((value) => model.values[value].name);
  const count = unused.length > 1 && box.results.length > 1 && `${unused.length} `;
  const name = unused.length === 1 && box.results.length > 1 && keepingEnd(element("span", "", names[0]));
  return titled(
    element("div", "stub", element("span", "tag unused", count, "Unused"), name),
    names.join("\n"),
  );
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

/** @param {Session} session @param {Model} model @param {Entry} entry @param {number} owner */
function entryButton(session, model, { label, graph }, owner) {
  const size = model.graphs[graph].nodes.length;
  const made = button(
    `entry ${worst(model.inside.get(graph) ?? []) ?? ""}`,
    () => session.enter(graph, owner),
    element("span", "slot", label),
    element("span", "count", `${size} ›`),
  );
  return titled(made, `Open ${label}: ${counted(size, "node")}`);
}

/**
 * A label per result of which there is something to say.
 * @param {Model} model @param {Box} box @param {number[]} unused @param {Set<number>} released
 */
export function labelElements(model, box, unused, released) {
  const isPort = !box.nodes.length;
  const struck = (/** @type {number} */ value) => !isPort && released.has(value);
  const told = isPort
    ? box.results.slice(0, 1)
    : box.results.filter((value) => !unused.includes(value) && (struck(value) || model.type(value)));
  told.sort((a, b) => Number(struck(b)) - Number(struck(a)));
  return capped(told, mostLabels(box), (value) => {
    const { name } = model.values[value];
    const type = model.type(value);
    const after = box.next && model.type(box.next.results[0]);
    const keepsShape = type && after && sameShape(type, after);
    const isRepeated = keepsShape && type.element === after.element;
    const label = element(
      "div",
      isRepeated && !struck(value) ? "label repeated" : "label",
      struck(value) ? keepingEnd(element("span", "name released", name)) : roleView(model, box, value),
      keepsShape && !isRepeated
        ? typeView(type, { element: type.element })
        : (type || isPort) && typeLabel(box, type, type ? clashingAxes(model, value, type) : []),
    );
    label.dataset.value = String(value);
    return titled(label, name);
  });
}

/** Which of several results a label is of, if there is room to say. @param {Model} model @param {Box} box @param {number} value */
function roleView(model, box, value) {
  if (box.kind !== "operator" || box.results.length < 2) return null;
  const { outputs } = model.nodes[box.nodes[0]];
  const formals = model.operator(box.nodes[0]).doc?.outputs ?? [];
  const position = outputs.indexOf(value);
  const role = formals.length < outputs.length ? `#${position}` : formals[position].name;
  const fits = `${role} ${typeText(model.type(value))}`.length <= labelLength(box.room, box);
  return fits && element("span", "formal", role);
}

/** Where a value meets another at a finding about shapes. @param {Model} model @param {number} value @param {ValueType} type */
function clashingAxes(model, value, type) {
  return (model.consumers.get(value) ?? [])
    .filter((node) => model.findingsOn("node", node).some(({ code }) => code.startsWith("SHAPE")))
    .flatMap((node) => model.nodes[node].inputs)
    .flatMap((other) => (other === null ? [] : hiddenDifferences(type, model.type(other))));
}

/** @param {Box} box @param {ValueType | null} type @param {number[]} clashing */
function typeLabel(box, type, clashing) {
  if (type && clashing.length)
    return keepingEnd(typeView(type, withClash(type, clashing, labelLength(box.room, box))));
  // Beyond the width that the layout kept free, it may cover the edges that pass by.
  const free = box.nodes.length ? Math.min(box.room, box.labelWidth || box.room) : box.room;
  const shown = type && shortened(abridged(type, labelLength(free, box)), labelLength(box.room, box));
  return keepingEnd(typeView(type, shown));
}
