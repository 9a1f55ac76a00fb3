// Turns a graph into boxes and edges: constants fold into their consumers, collapsed groups into one box.

import { distinct } from "../collections.js";
import { counted } from "../format.js";
import { outermost } from "./groups.js";

/** @import { Model } from "../model.js" */

/** @param {Model} model @param {number} graph @param {Set<string>} collapsed @returns {Scene} */
export function buildScene(model, graph, collapsed) {
  const builder = new SceneBuilder(model, graph);
  const facts = model.graphs[graph];
  const folded = foldedConstants(model, facts);
  for (const value of facts.inputs) builder.addSource("input", value);
  for (const value of facts.captures) builder.addSource("capture", value);
  const drawn = facts.nodes.filter((node) => !folded.has(node));
  for (const node of drawn) builder.addNode(node, outermost(model.nodes[node].group, collapsed));
  for (const node of drawn) builder.connect(node);
  for (const value of facts.outputs) builder.addOutput(value);
  builder.finishGroups();
  return builder.scene;
}

/** The Constant nodes that some node reads and that are no output. @param {Model} model @param {GraphFacts} graph */
function foldedConstants(model, graph) {
  const outputs = new Set(graph.outputs);
  const foldable = (/** @type {number | null} */ value) =>
    value !== null && model.consumers.has(value) && !outputs.has(value);
  return new Set(
    graph.nodes.filter((node) => {
      const results = model.nodes[node].outputs;
      return model.isConstant(node) && results.length === 1 && foldable(results[0]);
    }),
  );
}

class SceneBuilder {
  /** @param {Model} model @param {number} graph */
  constructor(model, graph) {
    this.model = model;
    /** @type {Scene} */
    this.scene = { graph, boxes: [], edges: [], places: { node: new Map(), value: new Map() } };
    /** The box that each value's edges start from. @type {Map<number, Box>} */
    this.sources = new Map();
    /** @type {Map<string, Box>} */
    this.groups = new Map();
    /** @type {Set<number>} */
    this.linked = new Set();
  }

  /** @param {Box["kind"]} kind @param {Subject | null} subject @param {string} title */
  addBox(kind, subject, title, subtitle = "") {
    /** @type {Box} */
    // prettier-ignore
    const box = {
      index: this.scene.boxes.length, kind, subject, title, subtitle, group: "",
      nodes: [], rows: [], entries: [], results: [],
      x: 0, y: 0, width: 0, height: 0, tail: 0, room: 0, home: { x: 0, y: 0 }, floor: 0,
    };
    this.scene.boxes.push(box);
    return box;
  }

  /** @param {"input" | "capture" | "output"} kind @param {number} value */
  addPort(kind, value) {
    const box = this.addBox(kind, { kind: "value", id: value }, this.model.values[value].name);
    box.results.push(value);
    this.scene.places.value.set(value, box);
    return box;
  }

  /** @param {"input" | "capture"} kind @param {number} value */
  addSource(kind, value) {
    if (!this.model.values[value].storage) this.sources.set(value, this.addPort(kind, value));
  }

  /** @param {number} value */
  addOutput(value) {
    this.link(value, this.addPort("output", value), false);
  }

  /** @param {number} node @param {string | undefined} group */
  addNode(node, group) {
    const { name, outputs, entries } = this.model.nodes[node];
    const results = distinct(outputs);
    let box = group === undefined ? undefined : this.groups.get(group);
    if (group === undefined) {
      box = this.addBox("operator", { kind: "node", id: node }, this.model.operator(node).name, name);
      box.entries = entries ?? [];
      box.results = results;
    } else if (!box) {
      box = this.addBox("group", null, group.slice(group.lastIndexOf("/") + 1));
      box.group = group;
      this.groups.set(group, box);
    }
    box.nodes.push(node);
    this.scene.places.node.set(node, box);
    for (const value of results) {
      this.sources.set(value, box);
      this.scene.places.value.set(value, box);
    }
  }

  /** @param {number} node */
  connect(node) {
    const { inputs, captures } = this.model.nodes[node];
    const box = /** @type {Box} */ (this.scene.places.node.get(node));
    const formals = this.model.operator(node).doc?.inputs ?? [];
    inputs.forEach((value, position) => {
      if (value === null || this.link(value, box, false) || box.kind === "group") return;
      box.rows.push({
        label: formals[Math.min(position, formals.length - 1)]?.name ?? `#${position}`,
        value,
      });
    });
    for (const value of captures ?? []) this.link(value, box, true);
  }

  /** Draw an edge, or else fold the value into `to`. @param {number} value @param {Box} to @param {boolean} captured */
  link(value, to, captured) {
    const from = this.sources.get(value);
    if (!from) {
      const { places } = this.scene;
      const producer = this.model.producers.get(value);
      if (!places.value.has(value)) places.value.set(value, to);
      if (producer !== undefined && !places.node.has(producer)) places.node.set(producer, to);
      return false;
    }
    const pair = to.index * this.model.values.length + value;
    if (!this.linked.has(pair) && (from !== to || to.kind !== "group")) {
      this.linked.add(pair);
      this.scene.edges.push({ from, to, value, captured, port: 0, lane: null });
      if (from.kind === "group") from.results.push(value);
    }
    return true;
  }

  finishGroups() {
    for (const box of this.groups.values()) {
      box.subtitle = counted(box.nodes.length, "node");
      box.results = distinct(box.results);
    }
  }
}
