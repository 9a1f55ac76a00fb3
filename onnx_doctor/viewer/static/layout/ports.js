// Step 7: where edges meet a box. Each value leaves at a place of its own, and each edge arrives at one.

import { addTo } from "../collections.js";

const SPACING = 14;

/** @param {Edge[]} edges */
export function spreadPorts(edges) {
  /** @type {Map<Box, Edge[]>[]} */
  const [leaving, arriving] = [new Map(), new Map()];
  for (const edge of edges) {
    edge.exit = edge.from.width / 2;
    if (edge.from.results.length > 1) addTo(leaving, edge.from, edge);
    addTo(arriving, edge.to, edge);
  }
  for (const [box, list] of leaving) {
    const targets = new Map(list.map(({ value, lane, to }) => [value, lane?.x ?? middleOf(to)]));
    const exits = spread(box, targets);
    for (const edge of list) edge.exit = exits.get(edge.value) ?? edge.exit;
  }
  for (const [box, list] of arriving) {
    const origins = new Map(list.map((edge) => [edge, edge.lane?.x ?? edge.from.x + edge.exit]));
    for (const [edge, port] of spread(box, origins)) edge.port = port;
  }
}

/** @param {Box} box */
function middleOf({ x, width }) {
  return x + width / 2;
}

/**
 * Places from the left of a box, in the order of the other ends.
 * @template T @param {Box} box @param {Map<T, number>} others
 */
function spread(box, others) {
  const ends = [...others].sort(([, a], [, b]) => a - b);
  const spacing = Math.min(SPACING, (box.width - 14) / ends.length);
  // A straight edge stays straight if the others fit beside it.
  const straight = ends.findIndex(([, x]) => x === middleOf(box));
  const reach = Math.max(straight, ends.length - 1 - straight) * spacing;
  const middle = straight >= 0 && reach < box.width / 2 - 8 ? straight : (ends.length - 1) / 2;
  return new Map(ends.map(([key], order) => [key, box.width / 2 + (order - middle) * spacing]));
}
