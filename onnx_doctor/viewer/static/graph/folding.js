// The nodes that get no box, and show as a row in the nodes that read them.

import { distinct } from "../collections.js";

/** @import { Model } from "../model.js" */

/**
 * Constants, and shape arithmetic if that is asked for. One that nothing reads keeps its box, as does
 * one that gives an output.
 * @param {Model} model @param {number} graph @param {boolean} arithmetic
 */
export function foldedNodes(model, graph, arithmetic) {
  const { nodes, outputs } = model.graphs[graph];
  const kept = new Set(outputs);
  const readersOf = (/** @type {number} */ node) => {
    const results = distinct(model.nodes[node].outputs);
    return results.some((value) => kept.has(value))
      ? []
      : results.flatMap((value) => model.consumers.get(value) ?? []);
  };
  const isFoldable = (/** @type {number} */ node) =>
    model.isConstant(node) || (arithmetic && model.nodes[node].arithmetic);
  const folded = new Set(nodes.filter((node) => isFoldable(node) && readersOf(node).length));
  if (!arithmetic || !nodes.some((node) => model.nodes[node].arithmetic)) return folded;

  // Exporters also build whole tensors from shapes, only to take the shape of those.
  const dataless = new Set(folded);
  for (const node of nodes) {
    const { inputs, entries } = model.nodes[node];
    const isMade = (/** @type {number} */ value) =>
      model.values[value].storage || dataless.has(model.producers.get(value) ?? -1);
    if (!entries && distinct(inputs).every(isMade)) dataless.add(node);
  }
  for (const node of [...dataless].reverse()) {
    const readers = readersOf(node);
    if (readers.length && readers.every((reader) => folded.has(reader))) folded.add(node);
  }
  return folded;
}

/**
 * The nodes behind some values, nearest first, as far as `follows` allows.
 * @param {Model} model @param {(number | null)[]} values @param {(node: number) => boolean} follows
 */
export function nodesBehind(model, values, follows) {
  const waiting = [...values];
  /** @type {Set<number>} */
  const found = new Set();
  for (const value of waiting) {
    const node = value === null ? undefined : model.producers.get(value);
    if (node === undefined || found.has(node) || !follows(node)) continue;
    found.add(node);
    for (const operand of model.nodes[node].inputs) waiting.push(operand);
  }
  return [...found];
}
