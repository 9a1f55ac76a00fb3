// Which part of the world is on the screen: screen = world × zoom + (x, y).

import { bounds } from "./geometry.js";

const MOST_ZOOM = 4;
const READABLE_ZOOM = 0.65;
const MARGIN = 56;

/** @typedef {{width: number, height: number}} Size */

export class Camera {
  x = 0;
  y = 0;
  zoom = 1;

  /** @param {() => Size} size That of the stage. @param {Scene} scene */
  constructor(size, scene) {
    this.size = size;
    this.scene = scene;
    this.extent = bounds(scene.boxes, scene.edges);
  }

  /** To be called after boxes have moved. */
  remeasure() {
    this.extent = bounds(this.scene.boxes, this.scene.edges);
  }

  /** @param {Point} point On the stage. */
  toWorld({ x, y }) {
    return { x: (x - this.x) / this.zoom, y: (y - this.y) / this.zoom };
  }

  /** @returns {Rect} */
  get visible() {
    const { width, height } = this.size();
    return { ...this.toWorld({ x: 0, y: 0 }), width: width / this.zoom, height: height / this.zoom };
  }

  get fittingZoom() {
    const { width, height } = this.size();
    const room = (/** @type {number} */ length) => Math.max(length - 2 * MARGIN, MARGIN);
    return Math.min(room(width) / this.extent.width, room(height) / this.extent.height, 1);
  }

  /** Move by screen pixels, but never so far that the graph is lost. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    const { x, y, width, height } = this.extent;
    const limited = (/** @type {number[]} */ [now, step, start, length, screen]) => {
      const [least, most] = [MARGIN - (start + length) * this.zoom, screen - MARGIN - start * this.zoom];
      return Math.max(Math.min(now, least), Math.min(now + step, Math.max(now, most)));
    };
    this.x = limited([this.x, dx, x, width, this.size().width]);
    this.y = limited([this.y, dy, y, height, this.size().height]);
  }

  /** @param {number} factor @param {Point} [anchor] The point of the stage that stays put; by default its middle. */
  zoomBy(factor, anchor = { x: this.size().width / 2, y: this.size().height / 2 }) {
    const fixed = this.toWorld(anchor);
    const least = Math.min(this.fittingZoom / 2, 0.1, this.zoom);
    this.zoom = Math.max(least, Math.min(this.zoom * factor, MOST_ZOOM));
    this.x = anchor.x - fixed.x * this.zoom;
    this.y = anchor.y - fixed.y * this.zoom;
  }

  /** @param {Rect} rect */
  centre({ x, y, width, height }) {
    this.x = Math.round(this.size().width / 2 - (x + width / 2) * this.zoom);
    this.y = Math.round(this.size().height / 2 - (y + height / 2) * this.zoom);
  }

  fit() {
    this.remeasure();
    this.zoom = this.fittingZoom;
    this.centre(this.extent);
  }

  /** Show a box at a zoom at which it can be read. @param {Box} box */
  focus(box) {
    if (this.zoom < READABLE_ZOOM) this.zoom = 1;
    this.centre(box);
    // Near either end of the graph, the middle of the stage would leave half of it empty.
    const top = MARGIN - this.extent.y * this.zoom;
    const bottom = this.size().height - MARGIN - (this.extent.y + this.extent.height) * this.zoom;
    this.y = Math.round(Math.max(Math.min(top, bottom), Math.min(this.y, Math.max(top, bottom))));
  }

  /** All of a graph that is readable that way; else its inputs. */
  open() {
    this.fit();
    if (this.zoom >= READABLE_ZOOM) return;
    const { boxes } = this.scene;
    const inputs = boxes.filter((box) => box.kind === "input" || box.kind === "capture");
    const starts = inputs.length ? inputs : boxes;
    const top = bounds(starts).y;
    const first = starts.filter((box) => box.y === top);
    const room = this.size().width - MARGIN;
    const shown = [this.extent, bounds(first)].find(({ width }) => width * READABLE_ZOOM <= room) ?? first[0];
    this.zoom = Math.max(READABLE_ZOOM, Math.min(room / shown.width, 1));
    this.centre(shown);
    this.y = Math.round(MARGIN - top * this.zoom);
  }
}
