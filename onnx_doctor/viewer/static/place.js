// All that the user has done to a model's picture, as plain data that outlasts the page and a change to the file.

/** @import { Model } from "./model.js" */

/** @typedef {(kind: Subject["kind"], id: number) => number | null} Lookup Null for what is gone. */

/** @param {Model} model @param {Subject["kind"]} kind @returns {string[]} */
function namesOf({ graphs, nodes, values }, kind) {
  if (kind === "graph") return graphs.map(({ label }) => label);
  return (kind === "node" ? nodes : values).map(({ name }) => name);
}

/** With the name of each thing that it refers to. @param {Place} place @param {Model} model @returns {Place} */
export function withNames(place, model) {
  const all = {
    graph: namesOf(model, "graph"),
    node: namesOf(model, "node"),
    value: namesOf(model, "value"),
  };
  /** @type {Place["names"]} */
  const names = {};
  renumbered(place, (kind, id) => {
    names[`${kind} ${id}`] = all[kind][id];
    return id;
  });
  return { ...place, names };
}

/**
 * As much of a place as a model still has, and a sentence on what it lacks.
 * @param {Place} place @param {Model} model @param {Counterparts | null} counterparts Of the place's edition.
 */
export function carriedOver(place, model, counterparts) {
  const lookup = lookupFor(place, model, counterparts);
  const { graph } = place.trail.at(-1) ?? { graph: 0 };
  const subject = place.arrangements.find((each) => each.graph === graph)?.subject;
  const [lost] = [{ kind: /** @type {const} */ ("graph"), id: graph }, subject].filter(
    (each) => each && lookup(each.kind, each.id) === null,
  );
  const name = lost && place.names[`${lost.kind} ${lost.id}`];
  const which = name ? `'${name}'` : lost?.kind === "graph" ? "that was open" : "that was selected";
  const fate = counterparts ? "is gone" : "cannot be found";
  return {
    place: renumbered(place, lookup),
    notice: lost ? `The model has changed, and the ${lost.kind} ${which} ${fate}.` : "",
  };
}

/**
 * Without counterparts, as when the file changed while nothing followed it, only a unique name is trusted.
 * @param {Place} place @param {Model} model @param {Counterparts | null} counterparts @returns {Lookup}
 */
function lookupFor(place, model, counterparts) {
  const items = { graph: model.graphs, node: model.nodes, value: model.values };
  if (place.edition === model.structure.edition) return (kind, id) => (items[kind][id] ? id : null);
  if (counterparts) return (kind, id) => counterparts[kind][id] ?? null;
  /** @type {Map<string, number | null>} */
  const ids = new Map();
  for (const kind of /** @type {const} */ (["graph", "node", "value"])) {
    for (const [id, name] of namesOf(model, kind).entries())
      if (name) ids.set(`${kind} ${name}`, ids.has(`${kind} ${name}`) ? null : id);
  }
  return (kind, id) =>
    kind === "graph" && !id ? 0 : (ids.get(`${kind} ${place.names[`${kind} ${id}`] ?? ""}`) ?? null);
}

/** @param {Place} place @param {Lookup} lookup @returns {Place} */
function renumbered(place, lookup) {
  /** @type {Step[]} */
  const trail = [];
  for (const step of place.trail) {
    const graph = lookup("graph", step.graph);
    if (graph === null) break;
    trail.push({ graph, owner: step.owner === null ? null : lookup("node", step.owner) });
  }
  return { ...place, trail, arrangements: place.arrangements.flatMap((each) => rearranged(each, lookup)) };
}

/** @param {Arrangement} arrangement @param {Lookup} lookup @returns {Arrangement[]} */
function rearranged({ graph: before, subject, selection, dragged, anchor, ...rest }, lookup) {
  const graph = lookup("graph", before);
  if (graph === null) return [];
  const keys = (/** @type {string} */ key) => {
    const [kind, number] = key.split(" ");
    if (kind === "group") return [key];
    const id = lookup(kind === "operator" ? "node" : "value", Number(number));
    return id === null ? [] : [`${kind} ${id}`];
  };
  const id = subject ? lookup(subject.kind, subject.id) : null;
  return [
    {
      ...rest,
      graph,
      subject: subject && id !== null ? { kind: subject.kind, id } : null,
      selection: selection?.flatMap(keys),
      dragged: dragged?.flatMap((shift) => keys(shift.key).map((key) => ({ ...shift, key }))),
      anchor: anchor && keys(anchor.key).map((key) => ({ ...anchor, key }))[0],
    },
  ];
}
