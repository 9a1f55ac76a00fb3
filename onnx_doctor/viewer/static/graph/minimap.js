// The whole graph in a strip, with its errors and warnings and the part that is in view.

import { byId, typedById } from "../dom.js";
import { worst } from "../model.js";
import { resize } from "./sketch.js";

/** @import { Session } from "../session.js" */
/** @import { Drawing } from "./drawing.js" */

const WIDTH = 56;
const MOST_SCALE = 0.12;
/** Of the stage's height, for the strip's margins and border. */
const SPARE = 32;

export class Minimap {
  #strip = byId("minimap");
  #context = /** @type {CanvasRenderingContext2D} */ (typedById("map", HTMLCanvasElement).getContext("2d"));
  /** What the picture was painted from. @type {unknown[]} */
  #painted = [];
  /** Strip = world × scale + shift. A long graph is squeezed more than it is narrowed. */
  #scale = { x: 1, y: 1 };
  #shift = { x: 0, y: 0 };

  /** @param {Session} session @param {Drawing} drawing */
  constructor(session, drawing) {
    this.session = session;
    this.drawing = drawing;
    session.on(["scene", "facts", "geometry", "frame"], () => this.#update());
    this.#strip.addEventListener("pointerdown", (event) => this.#scrub(event));
    this.#strip.addEventListener("pointermove", (event) => this.#scrub(event));
  }

  #update() {
    const { view } = this.session;
    if (!view) return;
    const { visible, extent, frame } = view.camera;
    this.#strip.hidden = visible.height >= extent.height && visible.width >= extent.width;
    if (this.#strip.hidden) return;
    const sources = [extent, frame.height, this.drawing.overlays, document.documentElement.className];
    if (sources.some((source, index) => source !== this.#painted[index]))
      this.#paint(view.scene, extent, frame.height);
    this.#painted = sources;
    const { x, y, width, height } = this.#onStrip(visible);
    const [left, right] = [Math.max(x, 0), Math.min(x + width, WIDTH)];
    const { style } = byId("thumb");
    style.translate = `${left}px ${y}px`;
    style.width = `${right - left}px`;
    style.height = `${height}px`;
  }

  /** @param {Rect} rect */
  #onStrip({ x, y, width, height }) {
    const [scale, shift] = [this.#scale, this.#shift];
    return {
      x: x * scale.x + shift.x,
      y: y * scale.y + shift.y,
      width: width * scale.x,
      height: height * scale.y,
    };
  }

  /** @param {Scene} scene @param {Rect} extent @param {number} room */
  #paint({ boxes }, extent, room) {
    const context = this.#context;
    const scale = (this.#scale = {
      x: Math.min((WIDTH - 6) / extent.width, MOST_SCALE),
      y: Math.min(Math.max(room - SPARE, SPARE) / extent.height, MOST_SCALE),
    });
    this.#shift = { x: WIDTH / 2 - (extent.x + extent.width / 2) * scale.x, y: 3 - extent.y * scale.y };
    const height = Math.ceil(extent.height * scale.y) + 6;
    resize(context, WIDTH, height);
    this.#strip.style.height = `${height}px`;
    const overlays = this.drawing.overlays.boxes;
    /** Boxes that fall on one pixel are painted once. @type {Set<number>} */
    const done = new Set();
    for (const box of boxes) {
      const spot = this.#onStrip(box);
      const { tint, heat } = overlays[box.index];
      const pixel = Math.round(spot.y) * WIDTH + Math.round(spot.x);
      if (done.has(pixel) && !heat) continue;
      done.add(pixel);
      context.fillStyle = tint;
      context.fillRect(spot.x, spot.y, Math.max(spot.width, 1), Math.max(spot.height, 1));
    }
    const theme = getComputedStyle(this.#strip);
    for (const severity of ["warning", "error"]) {
      context.fillStyle = theme.getPropertyValue(`--${severity}`);
      for (const box of boxes) {
        const { findings } = overlays[box.index];
        if (findings.length && worst(findings) === severity)
          context.fillRect(0, this.#onStrip(box).y - 1, WIDTH, 3);
      }
    }
  }

  /** @param {PointerEvent} event */
  #scrub(event) {
    if (event.type === "pointerdown") this.#strip.setPointerCapture(event.pointerId);
    if (!this.#strip.hasPointerCapture(event.pointerId)) return;
    const { left, top } = this.#strip.getBoundingClientRect();
    const x = (event.clientX - left - this.#shift.x) / this.#scale.x;
    const y = (event.clientY - top - this.#shift.y) / this.#scale.y;
    this.session.change("geometry", ({ camera, scene }) => {
      const { extent, visible } = camera;
      const distance = (/** @type {Box} */ box) => Math.hypot(box.x + box.width / 2 - x, 4 * (box.y - y));
      // A pixel of the strip is many of the graph, so the pointer is taken to mean the nearest box.
      const nearest = scene.boxes.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const across = visible.width >= extent.width ? extent : nearest;
      camera.centre({ ...across, y: Math.max(extent.y, Math.min(y, extent.y + extent.height)), height: 0 });
    });
  }
}
