// How types and numbers are written.

import { element, titled } from "./dom.js";

const MOST_BREAKS = 100;

/** @param {ValueType | null} type */
export function typeText(type) {
  if (!type) return "?";
  if (type.shape === undefined) return type.element;
  if (type.shape === null) return `${type.element}[…]`;
  if (!type.shape.length) return `${type.element} scalar`;
  const dims = type.shape.map((dim) => (typeof dim === "string" ? dim : (dim?.symbol ?? "?")));
  return `${type.element}[${dims.join(",")}]`;
}

/** @param {ValueType} a @param {ValueType} b */
export function sameShape(a, b) {
  return typeText({ ...a, element: "" }) === typeText({ ...b, element: "" });
}

/**
 * The same text, with a style for each kind of dimension.
 * @param {ValueType | null} type @param {ValueType | null} shown What is written for it, if that is less.
 */
export function typeView(type, shown = type) {
  if (!shown) return element("span", "type", titled(element("span", "unknown", "?"), "Unknown type"));
  const { element: name, shape } = shown;
  const view = titled(element("span", "type", element("span", "element", name)), typeText(type));
  if (shape === null) {
    view.append(titled(element("span", "unknown", "[…]"), "Unknown rank"));
  } else if (shape?.length) {
    shape.forEach((dim, axis) => view.append(axis ? "," : "[", element("wbr", ""), dimView(dim)));
    view.append("]");
  } else if (shape) {
    view.append(" ", element("span", "scalar", "scalar"));
  }
  return view;
}

/** @param {Dimension} dim */
function dimView(dim) {
  if (typeof dim === "string") return element("span", "size", dim);
  if (!dim) return element("span", "unknown", "?");
  return element("span", dim.clashes ? "symbol clashing" : "symbol", dim.symbol);
}

/** Text in which long names may wrap after their separators. @param {string} text */
export function breakable(text) {
  return element("span", "", ...withBreaks(text));
}

/** @param {string} text */
export function withBreaks(text) {
  const parts = text.split(/(?<=[^\s/]{2}\/|[^\s]{8}[._])(?=\w)/, MOST_BREAKS);
  return [...parts.flatMap((part) => [part, element("wbr", "")]), text.slice(parts.join("").length)];
}

const GROUPED = new Intl.NumberFormat("en-US");

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${GROUPED.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} amount @param {number} step @param {string[]} units */
function scaled(amount, step, units) {
  let power = 0;
  for (; amount >= step && power < units.length - 1; power++) amount /= step;
  return `${power ? Number(amount.toPrecision(3)) : amount} ${units[power]}`;
}

/** @param {number} bytes */
export function bytesText(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number} flops */
export function flopsText(flops) {
  return scaled(flops, 1000, ["FLOPs", "kFLOPs", "MFLOPs", "GFLOPs", "TFLOPs", "PFLOPs"]);
}

/** @param {unknown} error */
export function errorText(error) {
  return error instanceof Error ? error.message : String(error);
}
