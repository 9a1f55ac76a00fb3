// The size of each box, worked out without the DOM. The heights and fonts repeat those in boxes.css.

import { typeText } from "../format.js";
import { abridged } from "./abridging.js";
import { stacksOf } from "./stacks.js";

/** @import { Model } from "../model.js" */

export const MOST_ROWS = 6;

const HEIGHT = { title: 22, subtitle: 11, row: 13, entry: 22, label: 13, padding: 4, inStack: 6 };
const WIDTH = { least: 48, subtitle: 160, inline: 170, most: 280, afterTitle: 10, padding: 16 };
const MONO_ADVANCE = 6.1;
const SUBTITLE_ADVANCE = 6;
/** In characters: what a shape inside a graph adds to one of its inputs, and the most that is kept free. */
const SHAPE_LENGTH = { more: 3, perSymbol: 3, least: 18, most: 42 };

/** The number of lines under a box. @param {Box} box */
export function mostLabels({ kind, nodes }) {
  return kind === "group" ? 2 : nodes.length ? 3 : 1;
}

/** The characters that fit in one of them. @param {number} room @param {Box} box */
export function labelLength(room, { width }) {
  return Math.floor(Math.max(room, width) / MONO_ADVANCE) - 1;
}

/** A row leaves out the element type that most weights have. @param {Model} model @param {number} value */
export function rowType(model, value, typing = model.typing) {
  const type = model.type(value, typing);
  return type?.element === model.weightElement && type.shape?.length ? { ...type, element: "" } : type;
}

/** @param {Scene} scene @param {Model} model */
export function measure(scene, model) {
  const [titleWidth, attributesWidth] = [ruler("600 12px"), ruler("10px")];
  // Shapes may be inferred later, and no box moves for them.
  const shapeLength = likelyShapeLength(model);
  const rowLength = (/** @type {Row} */ { label, value }) => {
    const { missing, name, literal } = model.values[value];
    if (model.isComputedShape(value)) return /shape|size/.test(label) ? shapeLength - 5 : SHAPE_LENGTH.least;
    if (literal) return literal.length + 2;
    return (missing ? `${name} undefined` : typeText(rowType(model, value, model.structure.declared))).length;
  };
  for (const box of scene.boxes) {
    const rows = box.rows.slice(0, MOST_ROWS);
    const entries = box.kind === "group" ? 1 : box.entries.length;
    const rowWidths = rows.map((row) => (row.label.length + 1 + rowLength(row)) * MONO_ADVANCE);
    const title =
      titleWidth(box.title) +
      (box.keyAttributes ? WIDTH.afterTitle + attributesWidth(box.keyAttributes) : 0) +
      (box.kind === "operator" ? 2 : 8);
    const inOneLine = title + WIDTH.afterTitle + rowWidths[0];
    box.inline =
      rows.length === 1 && !box.keyAttributes && !box.subtitle && !entries && inOneLine <= WIDTH.inline;
    const widest = Math.max(
      box.inline ? inOneLine : title,
      Math.min(box.subtitle.length * SUBTITLE_ADVANCE, WIDTH.subtitle - WIDTH.padding),
      box.kind === "group" ? 2 * WIDTH.least : 0,
      box.entries.reduce((most, { label }) => Math.max(most, label.length * MONO_ADVANCE + 56), 0),
      ...rowWidths,
    );
    box.width = 2 * Math.ceil(Math.min(Math.max(widest + WIDTH.padding, WIDTH.least), WIDTH.most) / 2);
    box.height =
      HEIGHT.title +
      (box.subtitle ? HEIGHT.subtitle : 0) +
      (rows.length && !box.inline ? rows.length * HEIGHT.row + HEIGHT.padding : 0) +
      entries * HEIGHT.entry;
    const isArithmetic = box.kind === "operator" && model.nodes[box.nodes[0]].arithmetic;
    box.labelWidth = isArithmetic ? 0 : Math.ceil(shapeLength * MONO_ADVANCE);
    const labels = Math.min(box.results.length, mostLabels(box));
    box.tail = box.next ? HEIGHT.inStack : labels * HEIGHT.label + HEIGHT.padding;
  }
  for (const stack of stacksOf(scene.boxes)) {
    const width = stack.reduce((most, box) => Math.max(most, box.width), 0);
    for (const box of stack) box.width = width;
  }
}

/** In characters, going by the first inputs. @param {Model} model */
function likelyShapeLength(model) {
  const { least, most, more, perSymbol } = SHAPE_LENGTH;
  const lengths = model.graphs[0].inputs.slice(0, 2).map((value) => {
    const type = model.type(value, model.structure.declared);
    const symbols = type?.shape?.filter((dim) => typeof dim !== "string").length ?? 0;
    return typeText(type && abridged(type, most)).length + more + symbols * perSymbol;
  });
  return Math.min(Math.max(least, ...lengths), most);
}

/** @param {string} font Without its family. */
function ruler(font) {
  const context = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  context.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  /** @type {Map<string, number>} */
  const known = new Map();
  return (/** @type {string} */ title) => {
    const width = known.get(title) ?? context.measureText(title.slice(0, 80)).width;
    known.set(title, width);
    return width;
  };
}
