// What floats over the stage: breadcrumbs, zoom buttons and switches.

import { button, byId, element, fill, onClick, titled, typedById } from "../dom.js";
import { Grouping } from "./groups.js";
import { ZOOM_STEP } from "./keyboard.js";
import { overview } from "./overview.js";

/** @import { Session } from "../session.js" */
/** @import { View } from "./view.js" */

/** @param {Session} session */
export function setUpControls(session) {
  onClick("zoom-in", () => session.change("geometry", ({ camera }) => camera.zoomBy(ZOOM_STEP)));
  onClick("zoom-out", () => session.change("geometry", ({ camera }) => camera.zoomBy(1 / ZOOM_STEP)));
  onClick("zoom", () => session.change("geometry", ({ camera }) => camera.zoomBy(1 / camera.zoom)));
  onClick("fit", () => session.change("geometry", ({ camera }) => camera.fit()));
  onClick("overview", () => session.change("scene", toggleOverview));
  onClick("fold", () => session.restyle({ ...session.look, folded: !session.look.folded }));
  onClick("names", () => session.restyle({ ...session.look, named: !session.look.named }));
  session.on(["scene"], () => showSwitches(session));
  session.on(["scene"], () => showBreadcrumbs(session));
  session.on(["scene", "geometry", "frame"], () => showCamera(session));
}

/** @param {View} view */
function toggleOverview(view) {
  const { model, graph, grouping, camera } = view;
  view.regroup(grouping.collapsed.size ? new Grouping(model) : overview(model, graph));
  if (grouping.collapsed.size) camera.open();
  else camera.fit();
}

/** Each is offered where it would change something. @param {Session} session */
function showSwitches({ view, look }) {
  if (!view) return;
  const nodes = view.model.graphs[view.graph].nodes.map((node) => view.model.nodes[node]);
  const show = (/** @type {string} */ id, /** @type {boolean} */ isOn, /** @type {boolean} */ applies) => {
    byId(id).ariaPressed = String(isOn && applies);
    typedById(id, HTMLButtonElement).disabled = !applies;
  };
  byId("controls").hidden = false;
  show(
    "overview",
    view.grouping.collapsed.size > 0,
    nodes.some(({ group }) => group),
  );
  show(
    "fold",
    look.folded,
    nodes.some(({ arithmetic }) => arithmetic),
  );
  show(
    "names",
    look.named,
    nodes.some(({ name }) => name),
  );
}

/** @param {Session} session */
function showBreadcrumbs(session) {
  const model = session.view?.model;
  const crumbs = (model?.trail ?? []).map(({ graph, owner }) => {
    const facts = model?.graphs[graph];
    const call = facts?.kind === "function" && model?.nodes[owner ?? -1]?.name;
    const label = call ? `${call}: ${facts.label}` : (facts?.label ?? "");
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
  const { zoom } = view.camera;
  const text = `${zoom < 0.01 ? (zoom * 100).toPrecision(1) : Math.round(zoom * 100)}%`;
  if (byId("zoom").textContent !== text) byId("zoom").textContent = text;
}
