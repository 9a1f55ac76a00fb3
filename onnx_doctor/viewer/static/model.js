// An open model: its facts as they arrive, with look-ups both ways.

import { addTo, distinct } from "./collections.js";

/** @type {Severity[]} */
export const SEVERITIES = ["error", "warning", "info"];

export class Model {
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
    const index = typing.values[value];
    return typeof index === "number" ? typing.types[index] : null;
  }

  /** @param {number} node */
  isConstant(node) {
    const { name, domain } = this.operator(node);
    return name === "Constant" && domain === "ai.onnx" && !this.nodes[node].inputs.length;
  }

  /** @param {Subject} subject */
  graphOf({ kind, id }) {
    return kind === "graph" ? id : (kind === "node" ? this.nodes : this.values)[id].graph;
  }

  /** The graphs that lead to one, from the main graph on. @param {number} graph */
  trailTo(graph) {
    const trail = [graph];
    for (let owner; (owner = this.graphs[trail[0]].owner) !== null;) trail.unshift(this.nodes[owner].graph);
    return trail[0] === 0 ? trail : [0, ...trail];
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
      for (const graph of this.trailTo(this.graphOf(finding.subject))) addTo(this.inside, graph, finding);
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
