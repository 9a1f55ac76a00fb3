// The keys that act on the graph.

import { byId, within } from "../dom.js";
import { grown, overlap } from "./geometry.js";
import { isAdditive, pick } from "./gestures.js";

/** @import { Session } from "../session.js" */
/** @import { Camera } from "./camera.js" */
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

/** In a panel, these scroll the panel. @type {Record<string, (camera: Camera) => void>} */
const ON_STAGE = {
  ArrowUp: (camera) => camera.pan(0, ARROW_STEP),
  ArrowDown: (camera) => camera.pan(0, -ARROW_STEP),
  ArrowLeft: (camera) => camera.pan(ARROW_STEP, 0),
  ArrowRight: (camera) => camera.pan(-ARROW_STEP, 0),
  PageUp: (camera) => camera.pan(0, 0.8 * camera.size().height),
  PageDown: (camera) => camera.pan(0, -0.8 * camera.size().height),
  Home: (camera) => camera.open(),
};

/** @param {Session} session @param {Gestures} gestures */
export function listenToKeys(session, gestures) {
  addEventListener("keydown", (event) => {
    if (within(event, "input, select") || document.querySelector("dialog[open]")) return;
    const action = actionFor(event, session, gestures);
    if (!action) return;
    event.preventDefault();
    action();
  });
  // Tab may reach a box that is just out of view.
  byId("boxes").addEventListener("focusin", (event) => {
    const box = boxOf(session, within(event, ":focus-visible")?.closest(".box"));
    const camera = session.view?.camera;
    if (box && camera && !overlap(box, grown(camera.visible, -box.height))) {
      session.change("geometry", () => camera.centre(box));
    }
  });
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
  if (key === "/") return () => byId("search").focus();
  const move = ANYWHERE[key] ?? (within(event, "aside") ? null : ON_STAGE[key]);
  return move && (() => session.change("geometry", ({ camera }) => move(camera)));
}
