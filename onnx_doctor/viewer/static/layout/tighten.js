// Step 5: packing leaves side branches far from what they belong to. Each straight run of cells slides
// towards its neighbours, as far as the cells beside it allow.

import { separation } from "./columns.js";

const ROUNDS = 10;
const MOST_DRIFT = 1200;

/** @typedef {{cells: Cell[], pulls: Cell[], left: Cell[][], right: Cell[][]}} Run */

/** @param {Cell[][]} layers @param {number} count The number of cells. */
export function tighten(layers, count) {
  const runs = straightRuns(layers, count);
  for (let round = 0; round < ROUNDS; round++) {
    if (!runs.reverse().filter(slide).length) break;
  }
  cancelDrift(layers);
}

/**
 * A sidestep in each of many like blocks would walk the graph off the screen. So a box that is alone in its
 * layer goes back to the axis with all that follows, as does any layer that has strayed far.
 * @param {Cell[][]} layers
 */
function cancelDrift(layers) {
  let shift = 0;
  for (const layer of layers) {
    if (!layer.length) continue;
    const middle = Math.round((layer[0].x + layer[layer.length - 1].x) / 2);
    const bendsNoLane = layer.every((cell) => cell.box || cell.above[0].box);
    if (bendsNoLane && (layer.length === 1 || Math.abs(middle + shift) > MOST_DRIFT)) shift = -middle;
    for (const cell of layer) cell.x += shift;
  }
}

/** @param {Cell[][]} layers @param {number} count */
function straightRuns(layers, count) {
  /** @type {Run[]} */
  const runs = [];
  /** @type {Run[]} */
  const runOf = new Array(count);
  for (const layer of layers) {
    layer.forEach((cell, order) => {
      const upper = cell.above.find(({ x }) => x === cell.x);
      if (!upper) runs.push({ cells: [], pulls: [], left: [], right: [] });
      const run = (runOf[cell.id] = upper ? runOf[upper.id] : runs[runs.length - 1]);
      run.cells.push(cell);
      if (order) run.left.push([cell, layer[order - 1]]);
      if (order + 1 < layer.length) run.right.push([cell, layer[order + 1]]);
      for (const other of cell.above) {
        if (other === upper) continue;
        run.pulls.push(other);
        runOf[other.id].pulls.push(cell);
      }
    });
  }
  return runs.filter((run) => run.pulls.length);
}

/** Whether it moved. @param {Run} run */
function slide({ cells, pulls, left, right }) {
  const xs = pulls.map(({ x }) => x).sort((a, b) => a - b);
  let x = Math.round((xs[(xs.length - 1) >> 1] + xs[xs.length >> 1]) / 2);
  for (const [cell, other] of left) x = Math.max(x, other.x + separation(cell, other));
  for (const [cell, other] of right) x = Math.min(x, other.x - separation(cell, other));
  if (x === cells[0].x) return false;
  for (const cell of cells) cell.x = x;
  return true;
}
