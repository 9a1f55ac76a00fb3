// Step 1: the layer of each block.

/** More inputs than this, as with a key-value cache, go beside their readers instead of on top. */
const MOST_TOP_INPUTS = 8;
/** A branch that would rise further than this stays with its reader. */
const MOST_RISE = 8;

/** @param {Diagram} diagram @returns {Int32Array} The layer of each block, by index. */
export function rankBlocks({ blocks, links }) {
  /** @type {number[][]} */
  const readers = blocks.map(() => []);
  for (const { from, to } of links) if (from !== to) readers[from.index].push(to.index);
  const order = topologicalOrder(readers);
  const turn = new Int32Array(blocks.length);
  order.forEach((block, position) => (turn[block] = position));
  const later = readers.map((list, block) => list.filter((reader) => turn[reader] > turn[block]));

  const ranks = new Int32Array(blocks.length);
  for (const block of order) {
    for (const reader of later[block]) ranks[reader] = Math.max(ranks[reader], ranks[block] + 1);
  }
  // Sinking each block to its first reader keeps side computations where they are used.
  const ports = blocks.filter(({ boxes: [{ kind }] }) => kind === "input" || kind === "capture");
  const pinned = new Set(ports.length <= MOST_TOP_INPUTS ? ports : []);
  for (const block of order.reverse()) {
    if (!later[block].length || pinned.has(blocks[block])) continue;
    ranks[block] = later[block].reduce((least, reader) => Math.min(least, ranks[reader]), Infinity) - 1;
  }
  // Short branches then rise again, so that those of one fork, such as query, key and value, start level.
  const highest = new Int32Array(blocks.length);
  for (const block of order.reverse()) {
    if (highest[block] && ranks[block] - highest[block] <= MOST_RISE) ranks[block] = highest[block];
    for (const reader of later[block]) highest[reader] = Math.max(highest[reader], ranks[block] + 1);
  }
  return ranks;
}

/** Kahn's algorithm. A cycle is broken at the first block that is left. @param {number[][]} readers */
export function topologicalOrder(readers) {
  const waiting = new Int32Array(readers.length);
  for (const list of readers) for (const reader of list) waiting[reader]++;
  const order = [...readers.keys()].filter((block) => !waiting[block]);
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
