// The keys that act on the graph.

import { byId, typedById, within } from "../dom.js";
import { inReadingOrder } from "./geometry.js";
import { isAdditive, pick } from "./gestures.js";

/** @import { Session } from "../session.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Drawing } from "./drawing.js" */
/** @import { Gestures } from "./gestures.js" */

export const ZOOM_STEP = 1.25;
const ARROW_STEP = 80;

/** @type {Record<string, (camera: Camera) => void>} */
const ANYWHERE = {
  "+": (camera) => camera.zoomBy(ZOOM_STEP),
  "=": (camera) => camera.zoomBy(ZOOM_STEP),
  "-": (camera) => camera.zoomBy(1 / ZOOM_STEP),
  f: (camera) => camera.fit(),
};

/** In a list, a menu or the inspector, these are theirs. @type {Record<string, (camera: Camera) => void>} */
const ON_STAGE = {
  ArrowUp: (camera) => camera.pan(0, ARROW_STEP),
  ArrowDown: (camera) => camera.pan(0, -ARROW_STEP),
  ArrowLeft: (camera) => camera.pan(ARROW_STEP, 0),
  ArrowRight: (camera) => camera.pan(-ARROW_STEP, 0),
  PageUp: (camera) => camera.pan(0, 0.8 * camera.frame.height),
  PageDown: (camera) => camera.pan(0, -0.8 * camera.frame.height),
  Home: (camera) => camera.open(),
};

/** @param {Session} session @param {Gestures} gestures @param {Drawing} drawing */
export function listenToKeys(session, gestures, drawing) {
  addEventListener("keydown", (event) => {
    if (within(event, "input") || document.querySelector("dialog[open]")) return;
    const action = actionFor(event, session, gestures);
    if (!action) return;
    event.preventDefault();
    action();
  });
  byId("boxes").addEventListener("keydown", (event) => event.key === "Tab" && tab(event, session, drawing));
  byId("boxes").addEventListener("focusin", (event) => {
    const box = boxOf(session, within(event, ":focus-visible")?.closest(".box"));
    if (box) session.change("geometry", ({ camera }) => camera.include(box));
  });
}

/** Tab goes through all the boxes, though only those in view have elements. @param {KeyboardEvent} event @param {Session} session @param {Drawing} drawing */
function tab(event, session, drawing) {
  const made = within(event, ".box");
  const box = boxOf(session, made);
  if (!session.view || !made || !box) return;
  const stops = [made, ...made.querySelectorAll("button")];
  if (event.target !== stops.at(event.shiftKey ? 0 : -1)) return;
  const order = session.view.scene.boxes.toSorted(inReadingOrder);
  const next = order[order.indexOf(box) + (event.shiftKey ? -1 : 1)];
  if (!next) return;
  event.preventDefault();
  session.change("geometry", ({ camera }) => camera.include(next));
  drawing.focus(next, event.shiftKey);
}

/** @param {Session} session @param {unknown} target */
function boxOf({ view }, target) {
  const isBox = target instanceof HTMLElement && target.matches(".box");
  return isBox ? view?.scene.boxes[Number(target.dataset.index)] : undefined;
}

/** @param {KeyboardEvent} event @param {Session} session @param {Gestures} gestures */
function actionFor(event, session, gestures) {
  const { key } = event;
  const focused = boxOf(session, event.target);
  if (focused && (key === "Enter" || key === " ")) return () => pick(session, focused, isAdditive(event));
  if (key === "Escape")
    return () => gestures.cancel() || session.change("selection", (view) => view.select([]));
  if (event.ctrlKey || event.metaKey) {
    if (key.toLowerCase() !== "a") return null;
    return () => session.change("selection", (view) => view.select(view.scene.boxes));
  }
  if (event.altKey) return null;
  if (key === "/") return () => typedById("search", HTMLInputElement).select();
  const move = ANYWHERE[key] ?? (within(event, ".list, select, #inspector") ? null : ON_STAGE[key]);
  return move && (() => session.change("geometry", ({ camera }) => move(camera)));
}
