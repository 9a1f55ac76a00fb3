// One box for a group would close a loop if a path leaves the group and comes back. Such a group is cut in pieces.

import { topologicalOrder } from "../layout/ranks.js";

/** @import { Model } from "../model.js" */
/** @import { Grouping } from "./groups.js" */

/** Nodes of one collapsed group, or one node of none. @typedef {{group: string | undefined, nodes: number[]}} Piece */

/**
 * A group, or a node of none. Its `free` tasks wait for nothing outside it, so they can make its next piece.
 * @typedef {{group: string | undefined, tasks: Task[], free: Task[], left: number, checked: number}} Unit
 */

/** @typedef {{node: number, unit: Unit, feeders: Task[], readers: Task[], waiting: number, piece: Piece | null}} Task */

/**
 * Each piece comes after all that feed it. A group that is part of no loop stays whole.
 * @param {Model} model @param {number[]} nodes Those that are drawn. @param {Grouping} grouping
 */
export function piecesOf(model, nodes, grouping) {
  const units = unitsOf(model, nodes, grouping);
  /** @type {Piece[]} */
  const pieces = [];
  /** Those of which all that is left is free: single nodes, which go first, and groups. @type {Unit[][]} */
  const [singles, groups] = [[], []];

  const setFree = (/** @type {Task} */ first) => {
    const [{ unit }, tasks] = [first, [first]];
    for (const task of tasks) {
      unit.free.push(task);
      for (const reader of task.readers) if (reader.unit === unit && !--reader.waiting) tasks.push(reader);
    }
    if (unit.free.length === unit.left) (unit.group === undefined ? singles : groups).push(unit);
  };
  const cut = (/** @type {Unit} */ unit) => {
    const tasks = unit.free.splice(0);
    const piece = { group: unit.group, nodes: tasks.map(({ node }) => node) };
    pieces.push(piece);
    unit.left -= tasks.length;
    for (const task of tasks) {
      task.piece = piece;
      for (const reader of task.readers) if (reader.unit !== unit && !--reader.waiting) setFree(reader);
    }
  };

  units.flatMap(({ tasks }) => tasks.filter(({ feeders }) => !feeders.length)).forEach(setFree);
  for (const unit of units) while (unit.left) cut(singles.pop() ?? groups.shift() ?? cheapestCut(unit));
  return pieces;
}

/** A cycle that the model itself has is left open. @param {Model} model @param {number[]} nodes @param {Grouping} grouping */
function unitsOf(model, nodes, grouping) {
  const positions = new Map(nodes.map((node, position) => [node, position]));
  const feeders = nodes.map((node) => model.feeders(node).flatMap((each) => positions.get(each) ?? []));
  /** @type {number[][]} */
  const readers = nodes.map(() => []);
  feeders.forEach((list, position) => list.forEach((feeder) => readers[feeder].push(position)));

  /** @type {Map<string | number, Unit>} */
  const units = new Map();
  /** @type {Map<number, Task>} */
  const tasks = new Map();
  for (const position of topologicalOrder(readers)) {
    const node = nodes[position];
    const group = grouping.of(node);
    const unit = units.get(group ?? node) ?? { group, tasks: [], free: [], left: 0, checked: 0 };
    const earlier = feeders[position].flatMap((feeder) => tasks.get(feeder) ?? []);
    /** @type {Task} */
    const task = { node, unit, feeders: earlier, readers: [], waiting: earlier.length, piece: null };
    for (const feeder of earlier) feeder.readers.push(task);
    unit.left = unit.tasks.push(task);
    units.set(group ?? node, unit);
    tasks.set(position, task);
  }
  return [...units.values()];
}

/** Of groups that wait for each other, the one that loses the fewest nodes by a cut. @param {Unit} start */
function cheapestCut(start) {
  const met = new Set();
  let unit = start;
  for (; !met.has(unit); unit = awaited(unit)) met.add(unit);
  const loop = [...met].slice([...met].indexOf(unit));
  const loss = (/** @type {Unit} */ { free, left }) => Math.min(free.length, left - free.length);
  return loop.reduce((a, b) => (loss(b) < loss(a) ? b : a));
}

/** A group with a free task that the first waiting task of this one depends on. @param {Unit} unit */
function awaited(unit) {
  while (!unit.tasks[unit.checked].waiting) unit.checked++;
  let task = unit.tasks[unit.checked];
  while (task.waiting) {
    const { unit: own, feeders } = task;
    task = /** @type {Task} */ (feeders.find((each) => (each.unit === own ? each.waiting : !each.piece)));
  }
  return task.unit;
}
