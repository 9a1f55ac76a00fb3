// What floats over the stage: breadcrumbs, zoom buttons, the scrollbar and the legend.

import { button, byId, element, fill, onClick, titled } from "../dom.js";
import { worst } from "../model.js";
import { ZOOM_STEP } from "./keyboard.js";

/** @import { Session } from "../session.js" */
/** @import { Drawing } from "./drawing.js" */

const SCROLLBAR_MARKS = 200;

/** @param {Session} session @param {Drawing} drawing */
export function setUpControls(session, drawing) {
  onClick("zoom-in", () => session.change("geometry", ({ camera }) => camera.zoomBy(ZOOM_STEP)));
  onClick("zoom-out", () => session.change("geometry", ({ camera }) => camera.zoomBy(1 / ZOOM_STEP)));
  onClick("zoom", () => session.change("geometry", ({ camera }) => camera.zoomBy(1 / camera.zoom)));
  onClick("fit", () => session.change("geometry", ({ camera }) => camera.fit()));
  byId("scrollbar").addEventListener("pointerdown", (event) => scrub(session, event));
  byId("scrollbar").addEventListener("pointermove", (event) => scrub(session, event));
  session.on(["scene"], () => showBreadcrumbs(session));
  session.on(["scene", "geometry"], () => showCamera(session));
  session.on(["scene", "facts"], () => {
    showLegend(session, drawing);
    showMarks(session, drawing);
  });
}

/** @param {Session} session */
function showBreadcrumbs(session) {
  const crumbs = session.trail.map((graph) => {
    const label = session.view?.model.graphs[graph].label ?? "";
    const crumb = titled(
      button("crumb", () => session.enter(graph), element("bdi", "", label)),
      label,
    );
    if (graph === session.view?.graph) crumb.ariaCurrent = "page";
    return crumb;
  });
  fill(byId("breadcrumbs"), crumbs);
}

/** @param {Session} session */
function showCamera({ view }) {
  if (!view) return;
  const { zoom, visible, extent } = view.camera;
  byId("zoom").textContent = `${zoom < 0.01 ? (zoom * 100).toPrecision(1) : Math.round(zoom * 100)}%`;
  const share = (/** @type {number} */ y) => Math.max(0, Math.min((y - extent.y) / extent.height, 1));
  const [top, bottom] = [share(visible.y), share(visible.y + visible.height)];
  byId("scrollbar").hidden = visible.height >= extent.height;
  byId("thumb").style.top = `${50 * (top + bottom)}%`;
  byId("thumb").style.height = `${100 * (bottom - top)}%`;
}

/** @param {Session} session @param {PointerEvent} event */
function scrub(session, event) {
  const track = byId("scrollbar");
  if (event.type === "pointerdown") track.setPointerCapture(event.pointerId);
  if (!track.hasPointerCapture(event.pointerId)) return;
  const { top, height } = track.getBoundingClientRect();
  const share = Math.max(0, Math.min((event.clientY - top) / height, 1));
  session.change("geometry", ({ camera, scene }) => {
    const y = camera.extent.y + share * camera.extent.height;
    const nearest = scene.boxes.reduce((a, b) => (Math.abs(b.y - y) < Math.abs(a.y - y) ? b : a));
    const { visible } = camera;
    // A long graph drifts sideways, and the view has to follow it.
    const inView = visible.x <= nearest.x && nearest.x + nearest.width <= visible.x + visible.width;
    camera.centre({ ...(inView ? visible : nearest), y, height: 0 });
  });
}

/** Where along the graph the errors and warnings are. @param {Session} session @param {Drawing} drawing */
function showMarks({ view }, drawing) {
  if (!view) return;
  const { y, height } = view.camera.extent;
  /** @type {Map<string, HTMLElement>} */
  const marks = new Map();
  for (const box of view.scene.boxes) {
    const severity = worst(drawing.overlays.boxes[box.index].findings) ?? "info";
    const slot = Math.round(((box.y - y) / height) * SCROLLBAR_MARKS);
    if (severity === "info" || marks.has(severity + slot)) continue;
    const mark = element("i", severity);
    mark.style.top = `${(100 * slot) / SCROLLBAR_MARKS}%`;
    marks.set(severity + slot, mark);
  }
  fill(byId("marks"), [...marks.values()]);
}

/** @param {Session} session @param {Drawing} drawing */
function showLegend({ colouring, view }, drawing) {
  const assumption = colouring === "flops" && view?.model.costs?.assumption;
  byId("legend").hidden = colouring === "operator";
  fill(byId("legend"), [
    "0",
    element("span", "ramp"),
    drawing.overlays.highest,
    assumption && element("span", "muted", assumption),
  ]);
}
