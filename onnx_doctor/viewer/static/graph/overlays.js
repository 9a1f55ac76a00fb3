// What is laid over the boxes: colour by operator or by cost, findings, and lifetimes.

import { distinct } from "../collections.js";
import { bytesText, flopsText } from "../format.js";

/** @import { Model } from "../model.js" */
/** @import { Colouring, Session } from "../session.js" */
/** @import { View } from "./view.js" */

const NEUTRAL = "#8792a2";
const KINDS = { input: "#22a06b", capture: "#22a06b", output: "#6e6ade", group: "#5b7fa6" };
/** Red and amber are left to the findings. @type {[RegExp, string][]} */
const FAMILIES = [
  [/Conv(?!ert)|MatMul|Gemm|Einsum|Attention|LSTM|GRU|RNN|Linear(Cl|Re)|Tree|SVM/, "#2f7de1"],
  [/Norm|LRN|Dropout/, "#12a5a5"],
  [/[Ee]lu|Sigmoid|Tanh|Soft|Swish|Mish|Clip|Erf|Hardmax/, "#d6609f"],
  [/Pool|Reduce|Resize|Upsample|^Arg|TopK/, "#6ca52e"],
  [/[Qq]uantize|^Cast/, "#b08455"],
  [/^(Add|Sub|Mul|Div|Pow|Sqrt|Neg|Exp|Log|Sum|Mean|Min|Max|Abs|Reciprocal|Sin|Cos|Mod)$/, "#38a3d1"],
];
const CONTROL = "#9a5fe0";

/** @typedef {{tint: string, heat: number | null, cost: string, findings: Finding[]}} Overlay */

/** @param {Model} model @param {Box} box */
function familyColour(model, box) {
  if (box.kind !== "operator") return KINDS[box.kind];
  if (model.nodes[box.nodes[0]].entries) return CONTROL;
  return FAMILIES.find(([pattern]) => pattern.test(box.title))?.[1] ?? NEUTRAL;
}

/**
 * The bytes of the constants that nodes read, in their subgraphs and functions too, each counted once.
 * @param {Model} model @param {number[]} nodes
 */
export function parameterBytes(model, nodes) {
  const reached = new Set(nodes);
  for (const node of reached) {
    for (const { graph } of model.nodes[node].entries ?? []) {
      for (const inner of model.graphs[graph].nodes) reached.add(inner);
    }
  }
  const reads = [...reached].flatMap((node) => model.nodes[node].inputs);
  return distinct(reads).reduce((sum, value) => sum + (model.values[value].bytes ?? 0), 0);
}

/** Null if no node's count is known. @param {Model} model @param {number[]} nodes */
export function flops(model, nodes) {
  const known = nodes.map((node) => model.costs?.flops[node] ?? null).filter((count) => count !== null);
  return known.length ? known.reduce((sum, count) => sum + count) : null;
}

const MEASURES = { flops: { of: flops, text: flopsText }, bytes: { of: parameterBytes, text: bytesText } };

/** @param {Model} model @param {Box} box */
export function findingsIn(model, box) {
  if (box.subject?.kind === "value") return model.findingsOn("value", box.subject.id);
  if (!model.findings?.length) return [];
  const found = box.nodes.flatMap((node) => [
    ...model.findingsAround(node),
    ...(model.nodes[node].entries ?? []).flatMap(({ graph }) => model.inside.get(graph) ?? []),
  ]);
  return [...new Set(found)];
}

/** An overlay for each box, and the text of the highest cost. @param {View} view @param {Colouring} colouring */
export function overlaysOf({ model, scene }, colouring) {
  const measure = colouring === "operator" ? null : MEASURES[colouring];
  const costs = scene.boxes.map((box) => measure?.of(model, box.nodes) ?? null);
  const highest = costs.reduce((/** @type {number} */ most, cost) => Math.max(most, cost ?? 0), 0);
  /** @type {Overlay[]} */
  const boxes = scene.boxes.map((box) => {
    const findings = findingsIn(model, box);
    if (!measure || !box.nodes.length)
      return { tint: familyColour(model, box), heat: null, cost: "", findings };
    const cost = costs[box.index];
    if (!cost) return { tint: NEUTRAL, heat: 0, cost: cost === null ? "?" : "", findings };
    const heat = Math.sqrt(cost / highest);
    return { tint: `hsl(${48 - 40 * heat} 90% 52%)`, heat, cost: measure.text(cost), findings };
  });
  return { boxes, highest: measure?.text(highest) ?? "" };
}

/** The results that can be released after the selected operators, while Metadata is on. @param {Session} session */
export function releasedValues({ view, showMetadata }) {
  const lifetimes = showMetadata && view?.model.lifetimes;
  if (!lifetimes) return new Set();
  const operators = [...view.selection].filter((box) => box.kind === "operator");
  return new Set(operators.flatMap((box) => lifetimes.nodes[box.nodes[0]].released ?? []));
}
