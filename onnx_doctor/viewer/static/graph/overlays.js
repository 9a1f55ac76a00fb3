// What is laid over the boxes: colour by operator, cost, placement or a run, findings, and lifetimes.

import { distinct } from "../collections.js";
import { bytesText, flopsText } from "../format.js";
import { VERDICTS, verdictOn } from "./placement.js";
import { RUNS } from "./runs.js";

/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */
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
const UNKNOWN_COST = "#7c6fd6";

/** @typedef {{tint: string, heat: number | null, cost: string, isPartial: boolean, findings: Finding[], unused: number[]}} Overlay */

/** @param {Model} model @param {Box} box */
function familyColour(model, box) {
  if (box.kind !== "operator") return KINDS[box.kind];
  const { entries, arithmetic } = model.nodes[box.nodes[0]];
  if (entries || arithmetic) return entries ? CONTROL : NEUTRAL;
  return FAMILIES.find(([pattern]) => pattern.test(box.title))?.[1] ?? NEUTRAL;
}

/**
 * The bytes of the constants that nodes read, in their subgraphs and functions too, each counted once.
 * @param {Model} model @param {number[]} nodes
 */
export function parameterBytes(model, nodes) {
  const reads = model.withInner(nodes).flatMap((node) => model.nodes[node].inputs);
  return distinct(reads).reduce((sum, value) => sum + (model.values[value].bytes ?? 0), 0);
}

/** @typedef {{amount: number, isPartial: boolean}} Sum */

/** The FLOPs that are known, and whether there are more. @param {Model} model @param {number[]} nodes @returns {Sum} */
export function flops(model, nodes) {
  const sum = { amount: 0, isPartial: false };
  if (!model.costs) return sum;
  const own = model.inThisCall(model.costs.calls);
  for (const node of nodes) {
    const count = own[node] ?? model.costs.flops[node];
    sum.amount += typeof count === "number" ? count : count.least;
    sum.isPartial ||= typeof count !== "number";
  }
  return sum;
}

/** @param {Sum} sum */
export function flopsLabel({ amount, isPartial }) {
  return !isPartial ? flopsText(amount) : amount ? `≥ ${flopsText(amount)}` : "?";
}

/** @type {Record<string, {of(model: Model, nodes: number[]): Sum, text(sum: Sum): string} | undefined>} */
const MEASURES = {
  flops: { of: flops, text: flopsLabel },
  bytes: {
    of: (model, nodes) => ({ amount: parameterBytes(model, nodes), isPartial: false }),
    text: ({ amount }) => bytesText(amount),
  },
};

/** @param {Model} model @param {Box} box */
export function findingsIn(model, box) {
  if (!model.findings?.length) return [];
  if (!box.nodes.length) return box.results.flatMap((value) => model.findingsOn("value", value));
  const found = [...box.nodes, ...box.folded].flatMap((node) => [
    ...model.findingsAround(node),
    ...(model.nodes[node].entries ?? []).flatMap(({ graph }) => model.inside.get(graph) ?? []),
  ]);
  return [...new Set(found)];
}

/** A function that gives what nothing reads of each box. @param {View} view @param {Lifetimes} lifetimes */
function unusedFinder({ model, graph }, lifetimes) {
  const unread = new Set(model.unreadInputs(graph));
  return (/** @type {Box} */ box) =>
    box.kind === "input"
      ? box.results.filter((value) => unread.has(value))
      : box.nodes.flatMap((node) => lifetimes.nodes[node].unused ?? []);
}

/** @param {number} heat From 0 to 1. */
function heatColour(heat) {
  return `hsl(${48 - 40 * heat} 90% 52%)`;
}

/** An overlay for each box, and the texts at the ends of their scale. @param {View} view @param {Session} session */
export function overlaysOf(view, { colouring, showMetadata }) {
  const { model, scene } = view;
  const measure = MEASURES[colouring];
  const placement = model.placements[colouring];
  const sums = measure ? scene.boxes.map((box) => measure.of(model, [...box.nodes, ...box.folded])) : [];
  const highest = sums.reduce((a, b) => (b.amount > a.amount ? b : a), { amount: 0, isPartial: false });
  const run = model.structure.runs[colouring];
  const scale =
    run &&
    RUNS[colouring].scale(
      model,
      run,
      scene.boxes.map((box) => [...box.nodes, ...box.folded]),
    );
  const unusedOf = showMetadata && model.lifetimes ? unusedFinder(view, model.lifetimes) : () => [];
  /** @type {Overlay[]} */
  const boxes = scene.boxes.map((box) => {
    const [findings, unused] = [findingsIn(model, box), unusedOf(box)];
    if (placement && box.nodes.length) {
      const { tint, mark } = VERDICTS[verdictOn(model, placement, [...box.nodes, ...box.folded])];
      return { tint, heat: mark ? 0.8 : null, cost: mark, isPartial: false, findings, unused };
    }
    if (scale && box.nodes.length) {
      const { heat, label } = scale.shades[box.index];
      return {
        tint: heat ? heatColour(heat) : NEUTRAL,
        heat,
        cost: label,
        isPartial: false,
        findings,
        unused,
      };
    }
    if (!measure || !box.nodes.length)
      return { tint: familyColour(model, box), heat: null, cost: "", isPartial: false, findings, unused };
    const { amount, isPartial } = sums[box.index];
    const heat = amount && Math.sqrt(amount / highest.amount);
    const tint = amount ? heatColour(heat) : isPartial ? UNKNOWN_COST : NEUTRAL;
    const cost = amount || isPartial ? measure.text(sums[box.index]) : "";
    return { tint, heat, cost, isPartial, findings, unused };
  });
  return { boxes, ends: scale?.ends ?? (measure ? ["0", measure.text(highest)] : []) };
}

/** The results that can be released after the selected operators, while Metadata is on. @param {Session} session */
export function releasedValues({ view, showMetadata }) {
  const lifetimes = showMetadata && view?.model.lifetimes;
  if (!lifetimes) return new Set();
  const operators = [...view.selection].filter((box) => box.kind === "operator");
  return new Set(operators.flatMap((box) => lifetimes.nodes[box.nodes[0]].released ?? []));
}
