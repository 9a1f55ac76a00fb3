// Groupings that show a large graph in a few boxes.

import { addTo, distinct } from "../collections.js";
import { Grouping, groupsOf } from "./groups.js";

/** @import { Model } from "../model.js" */
/** @import { Group } from "./groups.js" */

const ENOUGH_PARTS = 4;
const MOST_GROUPS = 16;
const MOST_LOOSE = 8;
const LONGEST_SERIES = 12;
const NUMBER = /\d+$/;

/**
 * A graph's outermost groups. While they are few, one that holds most nodes gives way to its own.
 * @param {Group[]} groups All of the graph's. @param {(parts: Group[]) => boolean} isUnfit
 */
export function mainParts(groups, isUnfit = () => false) {
  let parts = groups.filter(({ depth }) => !depth);
  const total = sizeOf(parts);
  while (parts.length < ENOUGH_PARTS) {
    const bulk = parts.find(({ size }) => size > total / 2);
    const inner = bulk?.children.filter(({ size }) => size > 1) ?? [];
    if (!bulk || sizeOf(inner) <= bulk.size / 2) break;
    const more = parts.flatMap((part) => (part === bulk ? inner : [part]));
    if (parts.length > 1 && (NUMBER.test(bulk.name) || boxCount(more) > MOST_GROUPS || isUnfit(more))) break;
    parts = more;
  }
  return parts;
}

/** @param {Group[]} groups */
function sizeOf(groups) {
  return groups.reduce((sum, { size }) => sum + size, 0);
}

/** @param {Group[]} parts */
function boxCount(parts) {
  const series = seriesOf(parts);
  return new Set(parts.map(({ path }) => series.get(path) ?? path)).size;
}

/** `/layers.0` to `/layers.35` each give `/layers.0–35`. @param {Group[]} parts */
function seriesOf(parts) {
  /** @type {Map<string, string[]>} */
  const stems = new Map();
  for (const { path } of parts) if (NUMBER.test(path)) addTo(stems, path.replace(NUMBER, ""), path);
  /** @type {Map<string, string>} */
  const series = new Map();
  for (const [stem, paths] of stems) {
    if (paths.length <= LONGEST_SERIES) continue;
    const numbers = paths.map((path) => Number(path.slice(stem.length))).sort((a, b) => a - b);
    for (const path of paths) series.set(path, `${stem}${numbers[0]}–${numbers.at(-1)}`);
  }
  return series;
}

/** One box per main part. @param {Model} model @param {number} graph */
export function overview(model, graph) {
  const parts = mainParts(groupsOf(model, graph), (more) => isTangled(collapse(model, graph, more), graph));
  const grouping = collapse(model, graph, parts);
  grouping.series = seriesOf(parts);
  for (const path of grouping.series.values()) grouping.collapsed.add(path);
  return grouping;
}

/** Whether some groups feed each other in a circle, so that edges would turn back. @param {Grouping} grouping @param {number} graph */
function isTangled(grouping, graph) {
  const { model } = grouping;
  const feeders = new Map([...grouping.collapsed].map((path) => [path, new Set()]));
  for (const node of model.graphs[graph].nodes) {
    const path = grouping.of(node) ?? "";
    for (const value of distinct(model.nodes[node].inputs)) {
      const producer = model.producers.get(value);
      if (producer === undefined || model.isConstant(producer) || model.isComputedShape(value)) continue;
      feeders.get(path)?.add(grouping.of(producer));
    }
  }
  for (let before = Infinity; feeders.size < before;) {
    before = feeders.size;
    for (const [path, from] of feeders) {
      if ([...from].every((other) => other === path || !feeders.has(other))) feeders.delete(path);
    }
  }
  return feeders.size > 0;
}

/**
 * Collapse groups. If many nodes are left between them, those join a neighbour.
 * @param {Model} model @param {number} graph @param {Group[]} groups Each before those that follow it in the graph.
 */
export function collapse(model, graph, groups) {
  const paths = groups.map(({ path }) => path);
  const grouping = new Grouping(model, paths);
  const loose = model.graphs[graph].nodes.filter((node) => !model.isConstant(node) && !grouping.of(node));
  // A module of a single node, such as `/lm_head/MatMul`, is a part in its own right.
  const scopes = new Set([undefined, ...groupsOf(model, graph).map(({ path }) => path)]);
  const unnamed = loose.filter((node) => scopes.has(model.nodes[node].group));
  const joining = loose.length - unnamed.length > MOST_LOOSE ? loose : unnamed;
  if (joining.length > MOST_LOOSE) join(grouping, joining, paths, scopes);
  return grouping;
}

/**
 * A node joins the last group that feeds it, or else the first that it feeds, so that no edge turns back.
 * @param {Grouping} grouping @param {number[]} nodes @param {string[]} paths @param {Set<string | undefined>} scopes
 */
function join(grouping, nodes, paths, scopes) {
  const { model, joined } = grouping;
  const turns = new Map(paths.map((path, turn) => [path, turn]));
  const around = (/** @type {number} */ node, /** @type {(number | undefined)[]} */ neighbours) => {
    const { group } = model.nodes[node];
    const within = group && scopes.has(group) ? `${group}/` : "";
    return neighbours
      .flatMap((each) => (each === undefined || model.isConstant(each) ? [] : (grouping.of(each) ?? [])))
      .filter((path) => path.startsWith(within))
      .sort((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));
  };
  for (const node of nodes) {
    const producers = model.nodes[node].inputs.map((value) => model.producers.get(value ?? -1));
    const path = around(node, producers).at(-1);
    if (path) joined.set(node, path);
  }
  for (const node of nodes.filter((each) => !joined.has(each)).reverse()) {
    const readers = model.nodes[node].outputs.flatMap((value) => model.consumers.get(value ?? -1) ?? []);
    const [path] = around(node, readers);
    if (path) joined.set(node, path);
  }
}
