// The size of each box, worked out without the DOM. The heights and fonts repeat those in boxes.css.

import { typeText } from "../format.js";

/** @import { Model } from "../model.js" */

export const MOST_ROWS = 6;

const HEIGHT = { title: 22, subtitle: 11, row: 13, entry: 22, label: 13, padding: 4 };
const WIDTH = { least: 48, subtitle: 160, most: 280, padding: 16 };
const MONO_ADVANCE = 6.1;
const SUBTITLE_ADVANCE = 6;
/** In characters: what a shape inside a graph adds to one of its inputs, and the most that is kept free. */
const SHAPE_LENGTH = { more: 5, least: 18, most: 42 };

/** The number of lines under a box. @param {Box} box */
export function mostLabels({ kind, nodes }) {
  return kind === "group" ? 2 : nodes.length ? 3 : 1;
}

/** The characters that fit in one of them. @param {number} room @param {Box} box */
export function labelLength(room, { width }) {
  return Math.floor(Math.max(room, width) / MONO_ADVANCE) - 1;
}

/** @param {Scene} scene @param {Model} model */
export function measure(scene, model) {
  const titleWidth = titleRuler();
  // Shapes may be inferred later, and no box moves for them.
  const shapeLength = Math.min(
    model.graphs[0].inputs
      .slice(0, 2)
      .reduce(
        (most, value) =>
          Math.max(most, typeText(model.type(value, model.structure.declared)).length + SHAPE_LENGTH.more),
        SHAPE_LENGTH.least,
      ),
    SHAPE_LENGTH.most,
  );
  const rowLength = (/** @type {Row} */ { label, value }) => {
    const { missing, name, literal } = model.values[value];
    if (model.isComputedShape(value)) return /shape|size/.test(label) ? shapeLength - 2 : SHAPE_LENGTH.least;
    if (literal) return literal.length + 2;
    return (missing ? `${name} undefined` : typeText(model.type(value, model.structure.declared))).length;
  };
  for (const box of scene.boxes) {
    const rows = box.rows.slice(0, MOST_ROWS);
    const entries = box.kind === "group" ? 1 : box.entries.length;
    const widest = Math.max(
      titleWidth(box.title) + (box.kind === "operator" ? 2 : 8),
      Math.min(box.subtitle.length * SUBTITLE_ADVANCE, WIDTH.subtitle - WIDTH.padding),
      box.kind === "group" ? 2 * WIDTH.least : 0,
      box.entries.reduce((most, { label }) => Math.max(most, label.length * MONO_ADVANCE + 56), 0),
      ...rows.map((row) => (row.label.length + 1 + rowLength(row)) * MONO_ADVANCE),
    );
    box.width = 2 * Math.ceil(Math.min(Math.max(widest + WIDTH.padding, WIDTH.least), WIDTH.most) / 2);
    box.height =
      HEIGHT.title +
      (box.subtitle ? HEIGHT.subtitle : 0) +
      (rows.length ? rows.length * HEIGHT.row + HEIGHT.padding : 0) +
      entries * HEIGHT.entry;
    const isArithmetic = box.kind === "operator" && model.nodes[box.nodes[0]].arithmetic;
    box.labelWidth = isArithmetic ? 0 : Math.ceil(shapeLength * MONO_ADVANCE);
    box.tail = Math.min(box.results.length, mostLabels(box)) * HEIGHT.label + HEIGHT.padding;
  }
}

function titleRuler() {
  const context = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  context.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  /** @type {Map<string, number>} */
  const known = new Map();
  return (/** @type {string} */ title) => {
    const width = known.get(title) ?? context.measureText(title.slice(0, 80)).width;
    known.set(title, width);
    return width;
  };
}
