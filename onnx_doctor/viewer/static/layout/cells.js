// Step 2: a cell for each block, and one lane of cells for each value that skips layers, however many read it.

import { addTo } from "../collections.js";

/** Longer lanes go to the margins, as do those for which no cells are left. */
const LONGEST_INNER_LANE = 32;
const MOST_LANE_CELLS = 200_000;
/** The blocks of a layer share this much room for their labels. */
const LABEL_ROOM = 760;

/** @param {Diagram} diagram @param {Int32Array} ranks */
export function buildCells(diagram, ranks) {
  /** @type {Cell[][]} */
  const layers = Array.from({ length: ranks.reduce((most, rank) => Math.max(most, rank + 1), 0) }, () => []);
  const crowds = new Int32Array(layers.length);
  for (const rank of ranks) crowds[rank]++;
  let count = 0;
  const addCell = (/** @type {Block | null} */ block, /** @type {number} */ rank) => {
    /** @type {Cell} */
    const cell = {
      block,
      id: count++,
      rank,
      width: block
        ? Math.max(block.width, Math.min(block.labelWidth, Math.floor(LABEL_ROOM / crowds[rank])))
        : 0,
      side: 0,
      order: 0,
      x: 0,
      above: [],
      below: [],
    };
    layers[rank].push(cell);
    return cell;
  };
  const cells = diagram.blocks.map((block) => addCell(block, ranks[block.index]));
  const span = (/** @type {Link} */ link) => ranks[link.to.index] - ranks[link.from.index];

  /** @type {Map<number, Link[]>} */
  const long = new Map();
  for (const link of diagram.links) {
    if (span(link) === 1) join(cells[link.from.index], cells[link.to.index]);
    else if (span(link) > 1) addTo(long, link.edge.value, link);
  }
  /** @type {Lane[]} */
  const lanes = [...long.values()]
    .map((links) => ({
      links,
      x: 0,
      length: links.reduce((most, link) => Math.max(most, span(link) - 1), 0),
    }))
    .sort((a, b) => a.length - b.length);

  /** The first cell of each of the first lanes. @type {Cell[]} */
  const heads = [];
  for (const { links, length } of lanes) {
    if (length > LONGEST_INNER_LANE || count - cells.length + length > MOST_LANE_CELLS) break;
    const source = links[0].from.index;
    const lane = Array.from({ length }, (_, step) => addCell(null, ranks[source] + 1 + step));
    lane.forEach((cell, step) => join(step ? lane[step - 1] : cells[source], cell));
    for (const link of links) {
      const exit = lane[span(link) - 2];
      // A lane that goes on is not bent by a reader, and pulls only at one that nothing else holds.
      const reader = cells[link.to.index];
      if (exit === lane[length - 1]) join(exit, reader);
      else if (!reader.above.length) reader.above.push(exit);
    }
    heads.push(lane[0]);
  }
  return { layers, lanes, heads, count };
}

/** @param {Cell} upper @param {Cell} lower */
function join(upper, lower) {
  upper.below.push(lower);
  lower.above.push(upper);
}
