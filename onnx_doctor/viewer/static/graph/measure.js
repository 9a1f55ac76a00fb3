// The size of each box, worked out without the DOM. The heights and fonts repeat those in boxes.css.

import { typeText } from "../format.js";

/** @import { Model } from "../model.js" */

export const MOST_ROWS = 6;
export const MOST_LABELS = 4;

const HEIGHT = { title: 28, subtitle: 12, row: 16, entry: 24, label: 16, padding: 6 };
const WIDTH = { least: 96, subtitle: 168, most: 280, padding: 22 };
/** From afar, the title is set larger. */
const FAR_TITLE_SCALE = 20 / 13;
const MONO_ADVANCE = 6.1;
const SUBTITLE_ADVANCE = 5.4;

/** @param {Scene} scene @param {Model} model */
export function measure(scene, model) {
  const titleWidth = titleRuler();
  const rowWidth = (/** @type {Row} */ { label, value }) => {
    const { missing, name, literal } = model.values[value];
    const text = missing ? `${name} undefined` : typeText(model.type(value, model.structure.declared));
    return (label.length + (literal ? literal.length + 2 : text.length) + 2) * MONO_ADVANCE;
  };
  for (const box of scene.boxes) {
    const rows = box.rows.slice(0, MOST_ROWS);
    const entries = box.kind === "group" ? 1 : box.entries.length;
    const widest = Math.max(
      titleWidth(box.title) * FAR_TITLE_SCALE - WIDTH.padding / 2,
      Math.min(box.subtitle.length * SUBTITLE_ADVANCE, WIDTH.subtitle - WIDTH.padding),
      box.entries.reduce((most, { label }) => Math.max(most, label.length * MONO_ADVANCE + 64), 0),
      ...rows.map(rowWidth),
    );
    box.width = 2 * Math.ceil(Math.min(Math.max(widest + WIDTH.padding, WIDTH.least), WIDTH.most) / 2);
    box.height =
      HEIGHT.title +
      (box.subtitle ? HEIGHT.subtitle : 0) +
      (rows.length ? rows.length * HEIGHT.row + HEIGHT.padding : 0) +
      entries * HEIGHT.entry;
    box.tail = Math.min(box.results.length, MOST_LABELS) * HEIGHT.label + HEIGHT.padding;
  }
}

function titleRuler() {
  const context = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  context.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  /** @type {Map<string, number>} */
  const known = new Map();
  return (/** @type {string} */ title) => {
    const width = known.get(title) ?? context.measureText(title.slice(0, 80)).width;
    known.set(title, width);
    return width;
  };
}
