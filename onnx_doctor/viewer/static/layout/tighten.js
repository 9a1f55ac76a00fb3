// Step 5: packing leaves side branches far from what they belong to. Each straight run of cells slides
// towards its neighbours, as far as the cells beside it allow.

import { separation } from "./columns.js";

const ROUNDS = 10;

/** @typedef {{cells: Cell[], pulls: Cell[], left: Cell[][], right: Cell[][]}} Run */

/** @param {Cell[][]} layers @param {number} count The number of cells. */
export function tighten(layers, count) {
  const runs = straightRuns(layers, count);
  for (let round = 0; round < ROUNDS; round++) {
    if (!runs.reverse().filter(slide).length) break;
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
