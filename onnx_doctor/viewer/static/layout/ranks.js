// Step 1: the layer of each box.

/** More inputs than this, as with a key-value cache, go beside their readers instead of on top. */
const MOST_TOP_INPUTS = 8;
/** A branch that would rise further than this stays with its reader. */
const MOST_RISE = 8;

/** @param {Scene} scene @returns {Int32Array} The layer of each box, by index. */
export function rankBoxes({ boxes, edges }) {
  /** @type {number[][]} */
  const readers = boxes.map(() => []);
  for (const { from, to } of edges) if (from !== to) readers[from.index].push(to.index);
  const order = topologicalOrder(readers);
  const turn = new Int32Array(boxes.length);
  order.forEach((box, position) => (turn[box] = position));
  const later = readers.map((list, box) => list.filter((reader) => turn[reader] > turn[box]));

  const ranks = new Int32Array(boxes.length);
  for (const box of order) {
    for (const reader of later[box]) ranks[reader] = Math.max(ranks[reader], ranks[box] + 1);
  }
  // Sinking each box to its first reader keeps side computations where they are used.
  const ports = boxes.filter(({ kind }) => kind === "input" || kind === "capture");
  const pinned = new Set(ports.length <= MOST_TOP_INPUTS ? ports : []);
  for (const box of order.reverse()) {
    if (!later[box].length || pinned.has(boxes[box])) continue;
    ranks[box] = later[box].reduce((least, reader) => Math.min(least, ranks[reader]), Infinity) - 1;
  }
  // Short branches then rise again, so that those of one fork, such as query, key and value, start level.
  const highest = new Int32Array(boxes.length);
  for (const box of order.reverse()) {
    if (highest[box] && ranks[box] - highest[box] <= MOST_RISE) ranks[box] = highest[box];
    for (const reader of later[box]) highest[reader] = Math.max(highest[reader], ranks[box] + 1);
  }
  return ranks;
}

/** Kahn's algorithm. A cycle is broken at the first box that is left. @param {number[][]} readers */
function topologicalOrder(readers) {
  const waiting = new Int32Array(readers.length);
  for (const list of readers) for (const reader of list) waiting[reader]++;
  const order = [...readers.keys()].filter((box) => !waiting[box]);
  for (let done = 0, first = 0; done < readers.length; done++) {
    if (done === order.length) {
      while (waiting[first] <= 0) first++;
      waiting[first] = 0;
      order.push(first);
    }
    for (const reader of readers[order[done]]) if (--waiting[reader] === 0) order.push(reader);
  }
  return order;
}
