// The pointer and the wheel on the stage.

import { byId, within } from "../dom.js";
import { between, distanceTo, grown, mayCross, overlap } from "./geometry.js";

/** @import { Session } from "../session.js" */
/** @import { View } from "./view.js" */

/**
 * What a press turns into. Points are on the stage.
 * @typedef {{click(): void, move(point: Point): void, finish(): void, cancel(): void}} Gesture
 */

const DRAG_THRESHOLD = 4;
/** How far from an edge, in pixels, a click still means it. */
const EDGE_REACH = 6;
const LINE_HEIGHT = 32;

/** @param {MouseEvent | KeyboardEvent} event */
export function isAdditive(event) {
  return event.ctrlKey || event.metaKey || event.shiftKey;
}

/** Select a box alone, or toggle it. @param {Session} session @param {Box} box @param {boolean} additive */
export function pick(session, box, additive) {
  session.change("selection", (view) => {
    const boxes = new Set(additive ? view.selection : []);
    if (!boxes.delete(box)) boxes.add(box);
    view.select(boxes);
  });
}

/** A function that brings back the selection as it is now. @param {Session} session @param {View} view */
function selectionKeeper(session, { selection, subject }) {
  return () => session.change("selection", (view) => Object.assign(view, { selection, subject }));
}

/** @param {Session} session @param {View} view @param {Point} start @param {Box} box @param {boolean} additive @returns {Gesture} */
function dragBoxes(session, view, start, box, additive) {
  const origin = view.camera.toWorld(start);
  const restore = selectionKeeper(session, view);
  const moving = view.selection.has(box) || additive ? new Set([...view.selection, box]) : new Set([box]);
  const places = [...moving].map((each) => ({ each, x: each.x, y: each.y }));
  const shift = (/** @type {number} */ dx, /** @type {number} */ dy) => {
    for (const { each, x, y } of places) Object.assign(each, { x: x + dx, y: y + dy });
    session.emit("geometry");
  };
  return {
    click: () => pick(session, box, additive),
    move(point) {
      if (!view.selection.has(box)) session.change("selection", () => view.select(moving));
      const { x, y } = view.camera.toWorld(point);
      shift(x - origin.x, y - origin.y);
    },
    finish: () => session.change("geometry", () => view.camera.remeasure()),
    cancel() {
      shift(0, 0);
      restore();
    },
  };
}

/** @param {Session} session @param {View} view @param {Point} start @param {boolean} additive @returns {Gesture} */
function dragRectangle(session, view, start, additive) {
  const { camera } = view;
  const origin = camera.toWorld(start);
  const restore = selectionKeeper(session, view);
  const kept = additive ? [...view.selection] : [];
  const marquee = byId("marquee");
  return {
    click: () => session.change("selection", () => view.select(kept)),
    move(point) {
      const area = between(origin, camera.toWorld(point));
      marquee.hidden = false;
      marquee.style.translate = `${area.x * camera.zoom + camera.x}px ${area.y * camera.zoom + camera.y}px`;
      marquee.style.width = `${area.width * camera.zoom}px`;
      marquee.style.height = `${area.height * camera.zoom}px`;
      const touched = view.scene.boxes.filter((box) => overlap(box, area));
      session.change("selection", () => view.select([...kept, ...touched]));
    },
    finish: () => (marquee.hidden = true),
    cancel() {
      marquee.hidden = true;
      restore();
    },
  };
}

/** @param {Session} session @param {View} view @param {Point} start @returns {Gesture} */
function dragCamera(session, { camera }, start) {
  const { x, y } = camera;
  const move = (/** @type {Point} */ point) =>
    session.change("geometry", () =>
      Object.assign(camera, { x: x + point.x - start.x, y: y + point.y - start.y }),
    );
  return { click() {}, move, finish() {}, cancel: () => move(start) };
}

export class Gestures {
  /** @type {{gesture: Gesture, pointer: number, start: Point, dragging: boolean} | null} */
  #press = null;
  #stage = byId("stage");

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.#stage.addEventListener("pointerdown", (event) => this.#down(event));
    this.#stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    // On macOS, Ctrl+click would also open the menu.
    this.#stage.addEventListener("contextmenu", (event) => event.ctrlKey && event.preventDefault());
    addEventListener("pointermove", (event) => this.#move(event));
    addEventListener("pointerup", (event) => this.#up(event));
    addEventListener("pointercancel", () => this.cancel());
    session.on(["scene"], () => {
      this.#press?.gesture.finish();
      this.#press = null;
    });
  }

  /** Undo the gesture in progress. False if there is none. */
  cancel() {
    const press = this.#press;
    this.#press = null;
    press?.gesture.cancel();
    return press !== null;
  }

  /** @param {MouseEvent} event */
  #point(event) {
    const { left, top } = this.#stage.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** A box that is only sketched has no element to be the target. @param {View} view @param {PointerEvent} event */
  #boxAt(view, event) {
    const target = within(event, ".box");
    if (target instanceof HTMLElement) return view.scene.boxes[Number(target.dataset.index)];
    if (byId("sketch").hidden) return undefined;
    const point = view.camera.toWorld(this.#point(event));
    const spot = grown(between(point, point), 2 / view.camera.zoom);
    return view.scene.boxes.findLast((box) => overlap(box, spot));
  }

  /** The value of the label or the edge under the pointer. @param {View} view @param {PointerEvent} event */
  #valueAt({ camera, scene }, event) {
    const label = within(event, ".label");
    if (label instanceof HTMLElement) return Number(label.dataset.value);
    const point = camera.toWorld(this.#point(event));
    const reach = EDGE_REACH / camera.zoom;
    const spot = grown(between(point, point), reach);
    const near = scene.edges
      .filter((edge) => mayCross(edge, spot))
      .map((edge) => ({ edge, distance: distanceTo(edge, point) }))
      .filter(({ distance }) => distance <= reach);
    return near.sort((a, b) => a.distance - b.distance).at(0)?.edge.value;
  }

  /** @param {PointerEvent} event */
  #down(event) {
    const { session } = this;
    const { view } = session;
    if (!view || this.#press || event.button > 1 || within(event, "button")) return;
    const start = this.#point(event);
    const box = this.#boxAt(view, event);
    const pans = event.button === 1 || event.altKey || (event.pointerType === "touch" && !box);
    let gesture;
    if (pans) gesture = dragCamera(session, view, start);
    else if (box) gesture = dragBoxes(session, view, start, box, isAdditive(event));
    else gesture = dragRectangle(session, view, start, isAdditive(event));
    const onValue = !event.button && !isAdditive(event) && (!box || within(event, ".label"));
    const id = onValue ? this.#valueAt(view, event) : undefined;
    if (id !== undefined)
      gesture.click = () => session.change("selection", () => view.choose({ kind: "value", id }));
    this.#press = { gesture, pointer: event.pointerId, start, dragging: false };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const press = this.#press;
    if (press?.pointer !== event.pointerId) return;
    const point = this.#point(event);
    press.dragging ||= Math.hypot(point.x - press.start.x, point.y - press.start.y) >= DRAG_THRESHOLD;
    if (press.dragging) press.gesture.move(point);
  }

  /** @param {PointerEvent} event */
  #up(event) {
    const press = this.#press;
    if (press?.pointer !== event.pointerId) return;
    this.#press = null;
    if (press.dragging) press.gesture.finish();
    else press.gesture.click();
    // The inspector may have opened over what was clicked.
    const point = this.#point(event);
    const [box, ...others] = this.session.view?.selection ?? [];
    const isCovered = point.x > this.#stage.clientWidth || point.y > this.#stage.clientHeight;
    if (isCovered && box && !others.length)
      this.session.change("geometry", ({ camera }) => camera.include(box));
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const unit = [1, LINE_HEIGHT, this.#stage.clientHeight][event.deltaMode];
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    this.session.change("geometry", ({ camera }) => {
      // A pinch arrives as many small steps with Ctrl held, a wheel's notch as one large step.
      const step = Math.max(-25, Math.min(dy, 25));
      if (event.ctrlKey || event.metaKey) camera.zoomBy(Math.exp(-step / 110), this.#point(event));
      else if (event.shiftKey) camera.pan(-(dx || dy), 0);
      // A finger that scrolls down a trackpad wobbles, and would walk off the graph.
      else if (Math.abs(dy) > 4 * Math.abs(dx)) camera.pan(0, -dy);
      else camera.pan(-dx, -dy);
    });
  }
}
