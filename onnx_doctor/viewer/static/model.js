// An open model: its facts as they arrive, with look-ups both ways.

import { addTo, distinct } from "./collections.js";

/** @type {Severity[]} */
export const SEVERITIES = ["error", "warning", "info"];

export class Model {
  /** The way to the graph in view, which says what call a function is seen in. @type {Step[]} */
  #trail = [];
  /** @type {Map<Call<any>[], Record<number, any>>} */
  #inThisCall = new Map();
  /** What the user gave for the sizes that FLOPs are counted with. @type {Record<string, number | undefined>} */
  givenSizes = {};

  /** @param {ModelRef} ref @param {Structure} structure */
  constructor(ref, structure) {
    this.ref = ref;
    this.structure = structure;
    this.graphs = structure.graphs;
    this.nodes = structure.nodes;
    this.values = structure.values;
    this.typing = structure.declared;
    /** Null until the check is done. @type {Finding[] | null} */
    this.findings = null;
    this.checkFailed = false;
    /** @type {Lifetimes | null} */
    this.lifetimes = null;
    /** @type {Costs | null} */
    this.costs = null;
    /** @type {Parts["placements"]} */
    this.placements = {};
    /** @type {Sizes} */
    this.sizes = { computed: {}, accepted: {} };
    /** @type {Map<number, number>} */
    this.producers = new Map();
    /** @type {Map<number, number[]>} */
    this.consumers = new Map();
    /** @type {Map<string, Finding[]>} */
    this.filed = new Map();
    /** The findings in each graph and in those inside it. @type {Map<number, Finding[]>} */
    this.inside = new Map();
    this.nodes.forEach((node, id) => {
      for (const value of node.outputs) if (value !== null) this.producers.set(value, id);
      for (const value of distinct(node.inputs)) addTo(this.consumers, value, id);
    });
    this.weightElement = this.#commonestFloat();
  }

  /** The floating-point type of the most stored tensors. */
  #commonestFloat() {
    /** @type {Map<string, number[]>} */
    const stored = new Map();
    this.values.forEach(({ bytes }, value) => {
      const element = bytes ? this.type(value)?.element : undefined;
      if (element?.includes("float")) addTo(stored, element, value);
    });
    return [...stored].sort(([, a], [, b]) => b.length - a.length).at(0)?.[0] ?? "";
  }

  get trail() {
    return this.#trail;
  }

  set trail(trail) {
    this.#trail = trail;
    this.#inThisCall.clear();
  }

  /** What holds along the trail, and not in other calls. @template T @param {Call<T>[]} [calls] @returns {Record<number, T | undefined>} */
  inThisCall(calls) {
    if (!calls) return {};
    let facts = this.#inThisCall.get(calls);
    if (facts) return facts;
    this.#inThisCall.set(calls, (facts = {}));
    let call = calls[0];
    for (const { graph, owner } of this.#trail.slice(1)) {
      call = calls[call?.inner[`${owner} ${graph}`]];
      Object.assign(facts, call?.own);
    }
    return facts;
  }

  get inferred() {
    return this.typing !== this.structure.declared;
  }

  /** @param {number} node */
  operator(node) {
    return this.structure.operators[this.nodes[node].operator];
  }

  /** @param {number} value @param {Typing} typing */
  type(value, typing = this.typing) {
    const index = this.inThisCall(typing.calls)[value] ?? typing.values[value];
    return typeof index === "number" ? typing.types[index] : null;
  }

  /** @param {number} node */
  isConstant(node) {
    const { name, domain } = this.operator(node);
    return name === "Constant" && domain === "ai.onnx" && !this.nodes[node].inputs.length;
  }

  /** The nodes whose results a node reads, in its subgraphs too. @param {number} node */
  feeders(node) {
    const { inputs, captures = [] } = this.nodes[node];
    return distinct([...inputs, ...captures]).flatMap((value) => this.producers.get(value) ?? []);
  }

  /** @param {number} value */
  isComputedShape(value) {
    return Boolean(this.nodes[this.producers.get(value) ?? -1]?.arithmetic);
  }

  /** Some nodes, and those in their subgraphs and functions. @param {number[]} nodes */
  withInner(nodes) {
    const reached = new Set(nodes);
    for (const node of reached) {
      for (const { graph } of this.nodes[node].entries ?? []) {
        for (const inner of this.graphs[graph].nodes) reached.add(inner);
      }
    }
    return [...reached];
  }

  /** @param {Subject} subject */
  graphOf({ kind, id }) {
    return kind === "graph" ? id : (kind === "node" ? this.nodes : this.values)[id].graph;
  }

  /** The way to a graph from the main one, through no call in particular. @param {number} graph @returns {Step[]} */
  trailTo(graph) {
    const trail = [{ graph, owner: this.graphs[graph].owner }];
    for (let owner; (owner = trail[0].owner) !== null;) {
      const outer = this.nodes[owner].graph;
      trail.unshift({ graph: outer, owner: this.graphs[outer].owner });
    }
    return trail[0].graph === 0 ? trail : [{ graph: 0, owner: null }, ...trail];
  }

  /**
   * The way back to a graph on a trail, else onwards from its end, else from the top.
   * @param {number} graph @param {number} [call] The node that leads there, if several do. @returns {Step[]}
   */
  trailOnTo(graph, call, trail = this.#trail) {
    const passed = trail.findIndex((step) => step.graph === graph);
    if (passed >= 0) return trail.slice(0, passed + 1);
    const ways = this.graphs[trail[trail.length - 1].graph].nodes.filter((node) =>
      this.nodes[node].entries?.some((entry) => entry.graph === graph),
    );
    const owner = ways.length === 1 ? ways[0] : (ways.find((node) => node === call) ?? null);
    return ways.length ? [...trail, { graph, owner }] : this.trailTo(graph);
  }

  /** Its inputs that no node reads, and that are no outputs. @param {number} graph */
  unreadInputs(graph) {
    const { nodes, inputs, outputs } = this.graphs[graph];
    const needed = new Set([...outputs, ...nodes.flatMap((node) => this.nodes[node].captures ?? [])]);
    return inputs.filter((value) => !needed.has(value) && !this.consumers.has(value));
  }

  /** Its own initializers and those that it captures. @param {number} graph */
  parameters(graph) {
    const { initializers, captures } = this.graphs[graph];
    return [...initializers, ...captures.filter((value) => this.values[value].storage)];
  }

  /** @param {Finding[]} findings */
  setFindings(findings) {
    this.findings = SEVERITIES.flatMap((severity) => findings.filter((each) => each.severity === severity));
    for (const finding of this.findings) {
      const { id: scope, output } = finding.subject;
      if (output !== undefined) finding.subject = { kind: "value", id: this.graphs[scope].outputs[output] };
      const { kind, id } = finding.subject;
      addTo(this.filed, kind + id, finding);
      for (const { graph } of this.trailTo(this.graphOf(finding.subject))) addTo(this.inside, graph, finding);
    }
  }

  /** @param {Subject["kind"]} kind @param {number} id */
  findingsOn(kind, id) {
    return this.filed.get(kind + id) ?? [];
  }

  /** Those on a node, on its results, and on the constants that are drawn inside it. @param {number} node */
  findingsAround(node) {
    if (!this.filed.size) return [];
    const { inputs, outputs } = this.nodes[node];
    const operands = distinct(inputs).flatMap((value) => {
      const producer = this.producers.get(value);
      if (producer === undefined) return this.values[value].storage ? this.findingsOn("value", value) : [];
      return this.isConstant(producer) ? this.findingsOn("node", producer) : [];
    });
    const results = distinct(outputs).flatMap((value) => this.findingsOn("value", value));
    return [...this.findingsOn("node", node), ...results, ...operands];
  }
}

/** @param {Finding[]} findings */
export function worst(findings) {
  return SEVERITIES.find((severity) => findings.some((finding) => finding.severity === severity));
}
