// The canvas under the elements. It takes over when too much is in view for the DOM, or too small to read.

import { worst } from "../model.js";
import { route } from "./geometry.js";

/** @import { Camera } from "./camera.js" */
/** @import { Overlay } from "./overlays.js" */

const SMALLEST_BOX = 2;
const MOST_EDGES = 4000;

export class Sketch {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /**
   * @param {Camera} camera @param {Box[]} boxes @param {Edge[]} edges
   * @param {Overlay[]} overlays @param {Set<Box>} selection
   */
  draw(camera, boxes, edges, overlays, selection) {
    this.canvas.hidden = !boxes.length && !edges.length;
    if (this.canvas.hidden) return;
    const { width, height } = camera.frame;
    resize(this.context, width, height);
    const theme = getComputedStyle(this.canvas);
    const colour = (/** @type {string} */ name) => theme.getPropertyValue(`--${name}`);
    this.#drawEdges(camera, edges, colour("edge"));
    const accent = colour("accent");
    for (const box of boxes)
      this.#drawBox(camera, box, selection.has(box) ? accent : overlays[box.index].tint, 0);
    for (const severity of ["warning", "error"]) {
      const fill = colour(severity);
      for (const box of boxes) {
        if (worst(overlays[box.index].findings) === severity) this.#drawBox(camera, box, fill, 3);
      }
    }
  }

  /** @param {Camera} camera @param {Edge[]} edges @param {string} colour */
  #drawEdges({ x, y, zoom }, edges, colour) {
    const { context } = this;
    const long = edges.filter(
      ({ from, to }) => (Math.abs(to.y - from.y) + Math.abs(to.x - from.x)) * zoom > 3,
    );
    context.strokeStyle = colour;
    context.lineWidth = 0.7;
    // So many lines merge into a surface, which a sample of them shows as well.
    for (let index = 0; index < long.length; index += Math.ceil(long.length / MOST_EDGES)) {
      context.beginPath();
      for (const point of route(long[index])) context.lineTo(point.x * zoom + x, point.y * zoom + y);
      context.stroke();
    }
  }

  /** @param {Camera} camera @param {Box} box @param {string} colour @param {number} halo */
  #drawBox({ x, y, zoom }, box, colour, halo) {
    const size = (/** @type {number} */ length) => Math.max(length * zoom, SMALLEST_BOX) + 2 * halo;
    this.context.fillStyle = colour;
    this.context.fillRect(
      box.x * zoom + x - halo,
      box.y * zoom + y - halo,
      size(box.width),
      size(box.height),
    );
  }
}

/** Clear a canvas, and give it a size in CSS pixels. @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
export function resize(context, width, height) {
  context.canvas.width = width * devicePixelRatio;
  context.canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
}
