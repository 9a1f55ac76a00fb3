// Turns a graph into boxes and edges: some nodes fold into their readers, collapsed groups into one box.

import { addTo, distinct } from "../collections.js";
import { counted } from "../format.js";
import { foldedNodes, nodesBehind } from "./folding.js";
import { lastName } from "./groups.js";
import { piecesOf } from "./pieces.js";
import { stackBoxes } from "./stacks.js";

/** @import { Model } from "../model.js" */
/** @import { Grouping } from "./groups.js" */
/** @import { Piece } from "./pieces.js" */

/** More numbered ports than this on one collapsed group, as with a key-value cache, share a box. */
const MOST_LIKE_PORTS = 3;

/** @param {Model} model @param {number} graph @param {Grouping} grouping @param {Look} look @returns {Scene} */
export function buildScene(model, graph, grouping, look) {
  const facts = model.graphs[graph];
  const folded = foldedNodes(model, graph, look.folded);
  const builder = new SceneBuilder(model, graph, folded);
  const drawn = facts.nodes.filter((node) => !folded.has(node));
  const inputs = facts.inputs.filter((value) => !model.values[value].storage);
  const readers = (/** @type {number} */ value) =>
    model.consumers.get(value)?.filter((node) => !folded.has(node));
  for (const values of bundles(model, inputs, grouping, (value) => readers(value)?.[0]))
    builder.addSource("input", values);
  for (const value of facts.captures) if (!model.values[value].storage) builder.addSource("capture", [value]);
  /** @type {Map<number, Piece>} */
  const pieces = new Map();
  for (const piece of grouping.collapsed.size ? piecesOf(model, drawn, grouping) : [])
    if (piece.group !== undefined) for (const node of piece.nodes) pieces.set(node, piece);
  for (const node of drawn) builder.addNode(node, pieces.get(node), look.named);
  for (const node of drawn) builder.connect(node);
  for (const values of bundles(model, facts.outputs, grouping, (value) => model.producers.get(value)))
    builder.addOutput(values);
  builder.finishGroups();
  stackBoxes(builder.scene, model);
  return builder.scene;
}

/** @param {string} name */
function withoutNumbers(name) {
  return name.replace(/\d+/g, "*");
}

/**
 * The values of each port's box.
 * @param {Model} model @param {number[]} values @param {Grouping} grouping
 * @param {(value: number) => number | undefined} neighbour
 */
function bundles(model, values, grouping, neighbour) {
  /** @type {Map<string | number, number[]>} */
  const alike = new Map();
  values.forEach((value, position) => {
    const node = neighbour(value);
    const group = node !== undefined && grouping.of(node);
    addTo(alike, group ? `${group} ${withoutNumbers(model.values[value].name)}` : position, value);
  });
  return [...alike.values()].flatMap((like) =>
    like.length > MOST_LIKE_PORTS ? [like] : like.map((value) => [value]),
  );
}

class SceneBuilder {
  /** @param {Model} model @param {number} graph @param {Set<number>} folded */
  constructor(model, graph, folded) {
    this.model = model;
    this.folded = folded;
    /** @type {Scene} */
    this.scene = { graph, boxes: [], edges: [], spine: [], places: { node: new Map(), value: new Map() } };
    /** The box that each value's edges start from. @type {Map<number, Box>} */
    this.sources = new Map();
    /** @type {Map<Piece, Box>} */
    this.groups = new Map();
    /** @type {Set<number>} */
    this.linked = new Set();
  }

  /** @param {Box["kind"]} kind @param {Subject | null} subject @param {string} title */
  addBox(kind, subject, title, subtitle = "") {
    /** @type {Box} */
    // prettier-ignore
    const box = {
      index: this.scene.boxes.length, key: "", kind, subject, title, subtitle, keyAttributes: "", group: "",
      nodes: [], folded: [], rows: [], entries: [], results: [], previous: null, next: null, inline: false,
      x: 0, y: 0, width: 0, height: 0, tail: 0, labelWidth: 0, room: 0,
      home: { x: 0, y: 0 }, floor: 0,
    };
    this.scene.boxes.push(box);
    return box;
  }

  /** @param {"input" | "capture" | "output"} kind @param {number[]} values */
  addPort(kind, values) {
    const { name } = this.model.values[values[0]];
    const box =
      values.length > 1
        ? this.addBox(kind, null, withoutNumbers(name), counted(values.length, kind))
        : this.addBox(kind, { kind: "value", id: values[0] }, name);
    box.key = `${kind} ${values[0]}`;
    box.results = values;
    for (const value of values) this.scene.places.value.set(value, box);
    return box;
  }

  /** @param {"input" | "capture"} kind @param {number[]} values */
  addSource(kind, values) {
    const box = this.addPort(kind, values);
    for (const value of values) this.sources.set(value, box);
  }

  /** @param {number[]} values */
  addOutput(values) {
    const box = this.addPort("output", values);
    for (const value of values) this.link(value, box, false);
  }

  /** @param {number} node @param {Piece | undefined} piece @param {boolean} named */
  addNode(node, piece, named) {
    const { name, outputs, entries, keyAttributes } = this.model.nodes[node];
    const results = distinct(outputs);
    let box = piece && this.groups.get(piece);
    if (piece?.group === undefined) {
      box = this.addBox(
        "operator",
        { kind: "node", id: node },
        this.model.operator(node).name,
        named ? name : "",
      );
      box.key = `operator ${node}`;
      box.keyAttributes = keyAttributes ?? "";
      box.entries = entries ?? [];
      box.results = results;
    } else if (!box) {
      box = this.addBox("group", null, lastName(piece.group));
      box.group = piece.group;
      this.groups.set(piece, box);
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
      this.fold(value, to);
      return false;
    }
    // One edge stands for all the ports in a shared box.
    const isShared = [from, to].some((box) => !box.nodes.length && !box.subject);
    const key = isShared ? this.model.values.length + from.index : value;
    const pair = key * 2 ** 26 + to.index;
    if (!this.linked.has(pair) && (from !== to || to.kind !== "group")) {
      this.linked.add(pair);
      this.scene.edges.push({ from, to, value, captured, main: false, exit: 0, port: 0, lane: null });
      if (from.kind === "group") from.results.push(value);
    }
    return true;
  }

  /** The first box to read a value that has no box is the place of all that leads up to it. @param {number} value @param {Box} box */
  fold(value, box) {
    const { model, folded } = this;
    const { places } = this.scene;
    if (places.value.has(value)) return;
    places.value.set(value, box);
    if (!model.producers.has(value)) return;
    for (const node of nodesBehind(model, [value], (each) => folded.has(each) && !places.node.has(each))) {
      places.node.set(node, box);
      if (!model.isConstant(node)) box.folded.push(node);
      for (const each of distinct([...model.nodes[node].inputs, ...model.nodes[node].outputs])) {
        if (!this.sources.has(each) && !places.value.has(each)) places.value.set(each, box);
      }
    }
  }

  finishGroups() {
    const sizeOf = (/** @type {Box} */ { nodes, folded }) => nodes.length + folded.length;
    /** @type {Map<string, Box[]>} */
    const byGroup = new Map();
    for (const box of this.groups.values()) addTo(byGroup, box.group, box);
    for (const boxes of byGroup.values()) {
      const total = counted(
        boxes.reduce((sum, box) => sum + sizeOf(box), 0),
        "node",
      );
      boxes.forEach((box, piece) => {
        box.key = `group ${piece} ${box.group}`;
        box.subtitle = boxes.length > 1 ? `${sizeOf(box)} of ${total}` : total;
        box.results = distinct(box.results);
      });
    }
  }
}
