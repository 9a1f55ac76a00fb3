// Which part of the world is on the screen: screen = world × zoom + (x, y).

import { bounds } from "./geometry.js";

const MOST_ZOOM = 4;
const READABLE_ZOOM = 0.75;
const MARGIN = 48;
/** What the minimap takes from the right, beyond the margin. */
const MINIMAP = 32;
/** The breadcrumbs, and under them the three lines that may stand over an input. */
const TOP = 80;

/**
 * The stage's place on the page, and the size of the window.
 * @typedef {{left: number, width: number, height: number, window: string}} Frame
 */

export class Camera {
  x = 0;
  y = 0;
  zoom = 1;
  /** The last move, until the panels that open or close with it have done so. @type {(() => void) | null} */
  #aim = null;
  /** Where opening has left it. */
  #opened = "";

  /** @param {Frame} frame @param {Scene} scene */
  constructor(frame, scene) {
    this.frame = frame;
    this.scene = scene;
    this.extent = bounds(scene.boxes, scene.edges);
  }

  /** A window that is resized keeps its centre. A panel that opens or closes moves nothing, once the user has. @param {Frame} frame */
  adapt(frame) {
    const before = this.frame;
    const isResized = frame.window !== before.window;
    this.frame = frame;
    if (frame.left !== before.left && this.#opened === this.#position) return this.open();
    this.x += isResized ? (frame.width - before.width) / 2 : before.left - frame.left;
    this.y += isResized ? (frame.height - before.height) / 2 : 0;
    this.#aim?.();
  }

  get #position() {
    return `${this.x} ${this.y} ${this.zoom}`;
  }

  /** @param {() => void} move */
  #aimWith(move) {
    move();
    this.#aim = move;
    queueMicrotask(() => (this.#aim = null));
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
    const { width, height } = this.frame;
    return { ...this.toWorld({ x: 0, y: 0 }), width: width / this.zoom, height: height / this.zoom };
  }

  get fittingZoom() {
    const { width, height } = this.frame;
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
    this.x = limited([this.x, dx, x, width, this.frame.width]);
    this.y = limited([this.y, dy, y, height, this.frame.height]);
  }

  /** @param {number} factor @param {Point} [anchor] The point of the stage that stays put; by default its middle. */
  zoomBy(factor, anchor = { x: this.frame.width / 2, y: this.frame.height / 2 }) {
    const fixed = this.toWorld(anchor);
    const least = Math.min(this.fittingZoom / 2, 0.1, this.zoom);
    this.zoom = Math.max(least, Math.min(this.zoom * factor, MOST_ZOOM));
    this.x = anchor.x - fixed.x * this.zoom;
    this.y = anchor.y - fixed.y * this.zoom;
  }

  /** @param {Rect} rect */
  centre({ x, y, width, height }) {
    this.x = Math.round(this.frame.width / 2 - (x + width / 2) * this.zoom);
    this.y = Math.round(this.frame.height / 2 - (y + height / 2) * this.zoom);
  }

  fit() {
    this.remeasure();
    this.#aimWith(() => {
      this.zoom = this.fittingZoom;
      this.centre(this.extent);
    });
  }

  /** Show a box at a zoom at which it can be read. @param {Box} box */
  focus(box) {
    if (this.zoom < READABLE_ZOOM) this.zoom = 1;
    this.#aimWith(() => {
      this.centre(box);
      // Near either end of the graph, the middle of the stage would leave half of it empty.
      const top = MARGIN - this.extent.y * this.zoom;
      const bottom = this.frame.height - MARGIN - (this.extent.y + this.extent.height) * this.zoom;
      this.y = Math.round(Math.max(Math.min(top, bottom), Math.min(this.y, Math.max(top, bottom))));
    });
  }

  /** Move as little as brings a box into view. @param {Box} box */
  include(box) {
    const step = (/** @type {number[]} */ [start, length, screen]) =>
      Math.max(Math.min(0, screen - MARGIN - start - length * this.zoom), MARGIN - start);
    this.x += Math.round(step([box.x * this.zoom + this.x, box.width, this.frame.width]));
    this.y += Math.round(step([box.y * this.zoom + this.y, box.height, this.frame.height]));
  }

  /** @param {NonNullable<Arrangement["camera"]>} position */
  moveTo({ x, y, zoom, frame }) {
    Object.assign(this, { x, y, zoom, frame });
    this.#aim = null;
    this.#opened = "";
  }

  /** Put a box of a new layout where one of the old layout was. @param {Rect} old @param {Box} box */
  keep(old, box) {
    this.x += (old.x + old.width / 2 - box.x - box.width / 2) * this.zoom;
    this.y += (old.y - box.y) * this.zoom;
  }

  /** All of a graph that is readable that way; else its inputs. */
  open() {
    this.remeasure();
    this.#aimWith(() => {
      this.zoom = this.fittingZoom;
      if (this.zoom >= READABLE_ZOOM) this.centre(this.extent);
      else this.#showStart();
      this.#opened = this.#position;
    });
  }

  #showStart() {
    const { boxes } = this.scene;
    const inputs = boxes.filter((box) => box.kind === "input" || box.kind === "capture");
    const top = bounds(inputs.length ? inputs : boxes).y;
    const first = bounds(boxes.filter(({ y }) => top <= y && y < top + this.frame.height).map(withLabel));
    const room = this.frame.width - 2 * MARGIN - MINIMAP;
    const whole = bounds(boxes.map(withLabel), this.scene.edges);
    const shown = whole.width <= room ? whole : first;
    this.zoom = Math.max(READABLE_ZOOM, Math.min(room / shown.width, 1));
    // The main path is at 0, and stays in the middle half.
    const reach = room / this.zoom / 4;
    const x = Math.max(-reach, Math.min(shown.x + shown.width / 2, reach));
    this.x = Math.round((this.frame.width - MINIMAP) / 2 - x * this.zoom);
    this.y = Math.round(TOP - top * this.zoom);
  }
}

/** An input's label is there from the start, and is often wider than its box. @param {Box} box */
function withLabel(box) {
  const more = box.kind === "input" ? box.labelWidth - box.width : 0;
  return more > 0 ? { ...box, x: box.x - more / 2, width: box.labelWidth } : box;
}
