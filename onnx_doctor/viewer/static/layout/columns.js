// Step 4: the horizontal centre of each cell, after Brandes and Köpf: align cells into vertical blocks and
// pack those, once from each corner, then balance the four results.

import { number } from "./order.js";

const GAP = { boxes: 36, boxAndLane: 26, lanes: 12 };

/** @param {Cell[][]} layers @param {number} count The number of cells. */
export function placeCells(layers, count) {
  const candidates = [-1, 1].flatMap((direction) => {
    for (const layer of layers) number(layer.reverse());
    const blocks = [align(layers, "above", count), align(layers.toReversed(), "below", count)];
    return blocks.map((roots) => {
      const xs = pack(layers, roots).map((x) => x * direction);
      const left = xs.reduce((least, x) => Math.min(least, x), Infinity);
      const right = xs.reduce((most, x) => Math.max(most, x), -Infinity);
      return { xs, left, right, direction };
    });
  });
  const narrowest = candidates.reduce((a, b) => (b.right - b.left < a.right - a.left ? b : a));
  const shifts = candidates.map(({ left, right, direction }) =>
    direction > 0 ? narrowest.left - left : narrowest.right - right,
  );
  const four = new Float64Array(4);
  for (const layer of layers) {
    for (const cell of layer) {
      candidates.forEach(({ xs }, index) => (four[index] = xs[cell.id] + shifts[index]));
      four.sort();
      cell.x = Math.round((four[1] + four[2]) / 2);
    }
  }
}

/**
 * Put each cell in the block of a median neighbour, unless that would cross a lane or another block.
 * @param {Cell[][]} layers @param {"above" | "below"} side @param {number} count
 * @returns {Int32Array} The first cell of each cell's block.
 */
function align(layers, side, count) {
  const roots = new Int32Array(count).map((_, id) => id);
  const continues = (/** @type {Cell} */ cell) => !cell.box && !cell[side][0].box;
  for (const layer of layers) {
    const lanes = layer.filter(continues);
    let taken = -1;
    let nextLane = 0;
    for (const cell of layer) {
      if (cell === lanes[nextLane]) nextLane++;
      const limit = lanes[nextLane]?.[side][0].order ?? Infinity;
      const partner = medians(cell[side]).find(({ order }) => taken < order && order < limit);
      if (partner) {
        roots[cell.id] = roots[partner.id];
        taken = partner.order;
      }
    }
  }
  return roots;
}

/** Boxes come before lanes, so that the main path stays straight beside a skip. @param {Cell[]} neighbours */
function medians(neighbours) {
  if (neighbours.length < 2) return neighbours;
  const boxes = neighbours.filter((cell) => cell.box);
  const sorted = (boxes.length ? boxes : neighbours).toSorted((a, b) => a.order - b.order);
  return sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
}

/** Push the blocks to the left, then close the gaps on their right. @param {Cell[][]} layers @param {Int32Array} roots */
function pack(layers, roots) {
  /** @type {{block: number, distance: number}[][]} */
  const rightOf = new Array(roots.length);
  const waiting = new Int32Array(roots.length);
  for (const layer of layers) {
    for (let order = 1; order < layer.length; order++) {
      const block = roots[layer[order].id];
      const distance = separation(layer[order - 1], layer[order]);
      (rightOf[roots[layer[order - 1].id]] ??= []).push({ block, distance });
      waiting[block]++;
    }
  }
  const xs = new Float64Array(roots.length);
  const ready = [...roots.filter((root, id) => root === id && !waiting[id])];
  for (const left of ready) {
    for (const { block, distance } of rightOf[left] ?? []) {
      xs[block] = Math.max(xs[block], xs[left] + distance);
      if (--waiting[block] === 0) ready.push(block);
    }
  }
  for (const left of ready.reverse()) {
    if (!rightOf[left]) continue;
    xs[left] = rightOf[left].reduce(
      (least, { block, distance }) => Math.min(least, xs[block] - distance),
      Infinity,
    );
  }
  return xs.map((_, id) => xs[roots[id]]);
}

/** @param {Cell} a @param {Cell} b */
export function separation(a, b) {
  const gap = a.box && b.box ? GAP.boxes : a.box || b.box ? GAP.boxAndLane : GAP.lanes;
  return (a.width + b.width) / 2 + gap;
}
