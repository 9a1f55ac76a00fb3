// Where the user is in a model, in a form that outlasts the page and a change to the file.

/** @import { View } from "./graph/view.js" */
/** @import { Model } from "./model.js" */

/**
 * The trail leaves out the main graph.
 * @typedef {{model: ModelRef, trail: Step[], subject: (Subject & {name: string}) | null, inferred: boolean}} Place
 */

/** @param {Model} model @param {Subject["kind"]} kind @returns {{name: string, graph: number}[]} */
function itemsOf(model, kind) {
  return kind === "node" ? model.nodes : model.values;
}

/** @param {View} view @returns {Place} */
export function placeOf({ model, subject }) {
  return {
    model: model.ref,
    trail: model.trail.slice(1),
    subject: subject && { ...subject, name: itemsOf(model, subject.kind)[subject.id].name },
    inferred: model.inferred,
  };
}

/** As much of a place as the model still has. @param {Model} model @param {Place} place @returns {{trail: Step[], subject: Subject}} */
export function locate(model, place) {
  let trail = model.trailTo(0);
  for (const { graph, owner } of place.trail) {
    if (!model.graphs[graph]) break;
    trail = model.trailOnTo(graph, owner ?? undefined, trail);
  }
  const { graph } = trail[trail.length - 1];
  if (!place.subject) return { trail, subject: { kind: "graph", id: graph } };
  const { kind, id, name } = place.subject;
  const items = itemsOf(model, kind);
  const fits = (/** @type {number} */ at) =>
    items[at]?.name === name &&
    (items[at].graph === graph || (kind === "value" && model.graphs[graph].captures.includes(at)));
  const found = fits(id) ? id : name ? items.findIndex((_, at) => fits(at)) : -1;
  return { trail, subject: found < 0 ? { kind: "graph", id: graph } : { kind, id: found } };
}
