// Step 2: a cell for each box, and one lane of cells for each value that skips layers, however many read it.

import { addTo } from "../collections.js";

/** Longer lanes go to the margins, as do those for which no cells are left. */
const LONGEST_INNER_LANE = 32;
const MOST_LANE_CELLS = 200_000;
/** The boxes of a layer share this much room for their labels. */
const LABEL_ROOM = 760;

/** @param {Scene} scene @param {Int32Array} ranks */
export function buildCells(scene, ranks) {
  /** @type {Cell[][]} */
  const layers = Array.from({ length: ranks.reduce((most, rank) => Math.max(most, rank + 1), 0) }, () => []);
  const crowds = new Int32Array(layers.length);
  for (const rank of ranks) crowds[rank]++;
  let count = 0;
  const addCell = (/** @type {Box | null} */ box, /** @type {number} */ rank) => {
    /** @type {Cell} */
    const cell = {
      box,
      id: count++,
      rank,
      width: box ? Math.max(box.width, Math.min(box.labelWidth, Math.floor(LABEL_ROOM / crowds[rank]))) : 0,
      side: 0,
      order: 0,
      x: 0,
      above: [],
      below: [],
    };
    layers[rank].push(cell);
    return cell;
  };
  const cells = scene.boxes.map((box) => addCell(box, ranks[box.index]));
  const span = (/** @type {Edge} */ edge) => ranks[edge.to.index] - ranks[edge.from.index];

  /** @type {Map<number, Edge[]>} */
  const long = new Map();
  for (const edge of scene.edges) {
    if (span(edge) === 1) join(cells[edge.from.index], cells[edge.to.index]);
    else if (span(edge) > 1) addTo(long, edge.value, edge);
  }
  /** @type {Lane[]} */
  const lanes = [...long.values()]
    .map((edges) => ({
      edges,
      x: 0,
      length: edges.reduce((most, edge) => Math.max(most, span(edge) - 1), 0),
    }))
    .sort((a, b) => a.length - b.length);

  /** The first cell of each of the first lanes. @type {Cell[]} */
  const heads = [];
  for (const { edges, length } of lanes) {
    if (length > LONGEST_INNER_LANE || count - cells.length + length > MOST_LANE_CELLS) break;
    const source = edges[0].from.index;
    const lane = Array.from({ length }, (_, step) => addCell(null, ranks[source] + 1 + step));
    lane.forEach((cell, step) => join(step ? lane[step - 1] : cells[source], cell));
    for (const edge of edges) {
      const exit = lane[span(edge) - 2];
      // A lane that goes on is not bent by a reader, and pulls only at one that nothing else holds.
      const reader = cells[edge.to.index];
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
