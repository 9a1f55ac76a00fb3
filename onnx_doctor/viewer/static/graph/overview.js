// Groupings that show a large graph in a few boxes.

import { addTo } from "../collections.js";
import { foldedNodes } from "./folding.js";
import { Grouping, groupsOf } from "./groups.js";
import { piecesOf } from "./pieces.js";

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

/** The grouping that a choice stands for, as far as the graph has its groups. @param {Model} model @param {number} graph @param {GroupChoice} [choice] */
export function chosenGrouping(model, graph, choice) {
  if (!choice?.collapsed.length && !choice?.parts.length) return new Grouping(model);
  const wanted = new Set(choice.parts);
  const parts = groupsOf(model, graph).filter(({ path }) => wanted.has(path));
  const grouping = collapse(model, graph, parts);
  if (choice.hasSeries) grouping.series = seriesOf(parts);
  const present = new Set(model.graphs[graph].nodes.flatMap((node) => grouping.paths(node)));
  grouping.collapsed = new Set(choice.collapsed.filter((path) => present.has(path)));
  return grouping;
}

/** Whether some groups feed each other in a circle, so that they would be cut. @param {Grouping} grouping @param {number} graph */
function isTangled(grouping, graph) {
  const { model } = grouping;
  const folded = foldedNodes(model, graph, true);
  const drawn = model.graphs[graph].nodes.filter((node) => !folded.has(node));
  const groups = piecesOf(model, drawn, grouping).flatMap(({ group }) => group ?? []);
  return new Set(groups).size < groups.length;
}

/**
 * Collapse groups. If many nodes are left between them, those join a neighbour.
 * @param {Model} model @param {number} graph @param {Group[]} groups
 */
export function collapse(model, graph, groups) {
  const paths = groups.map(({ path }) => path);
  const grouping = new Grouping(model, paths);
  const loose = model.graphs[graph].nodes.filter((node) => !model.isConstant(node) && !grouping.of(node));
  // A module of a single node, such as `/lm_head/MatMul`, is a part in its own right.
  const scopes = new Set([undefined, ...groupsOf(model, graph).map(({ path }) => path)]);
  const unnamed = loose.filter((node) => scopes.has(model.nodes[node].group));
  const joining = loose.length - unnamed.length > MOST_LOOSE ? loose : unnamed;
  if (joining.length > MOST_LOOSE) join(grouping, graph, new Set(joining), scopes);
  return grouping;
}

/**
 * A node joins the last group that feeds it, or else the first that it feeds, so that no edge turns back.
 * @param {Grouping} grouping @param {number} graph @param {Set<number>} joining @param {Set<string | undefined>} scopes
 */
function join(grouping, graph, joining, scopes) {
  const { model, joined } = grouping;
  const all = model.graphs[graph].nodes.filter((node) => !model.isConstant(node));
  const pieces = piecesOf(model, all, grouping);
  const turns = new Map(pieces.flatMap(({ nodes }, turn) => nodes.map((node) => [node, turn])));
  const order = [...turns.keys()].filter((node) => joining.has(node));
  /** @type {Map<number, number[]>} */
  const readers = new Map();
  for (const node of all) for (const feeder of model.feeders(node)) addTo(readers, feeder, node);
  /** @param {number} node @param {number[]} neighbours @param {(a: number, b: number) => number} nearer */
  const joinNearest = (node, neighbours, nearer) => {
    const around = neighbours.flatMap((each) => turns.get(each) ?? []);
    if (!around.length) return;
    const turn = around.reduce((a, b) => nearer(a, b));
    const [{ group: path }, { group: scope }] = [pieces[turn], model.nodes[node]];
    if (!path?.startsWith(scope && scopes.has(scope) ? `${scope}/` : "")) return;
    joined.set(node, path);
    turns.set(node, turn);
  };
  for (const node of order) joinNearest(node, model.feeders(node), Math.max);
  for (const node of order.reverse())
    if (!joined.has(node)) joinNearest(node, readers.get(node) ?? [], Math.min);
}
