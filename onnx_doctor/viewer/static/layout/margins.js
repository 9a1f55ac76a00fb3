// Step 6: the longest lanes run down the margins. Among the cells, each would be a wall that the blocks on
// both sides must keep clear of for its whole length, and the graph would grow many screens wide.

const GAP = 10;
/** Layers are looked at in bands of this many, so that thousands of long lanes stay cheap. */
const BAND = 8;

/**
 * @param {Cell[][]} layers @param {Int32Array} ranks
 * @param {Lane[]} lanes The shortest first, which puts it innermost.
 */
export function placeInMargins(layers, ranks, lanes) {
  // How far out each side is taken, in the direction of that side.
  const sides = [-1, 1].map((sign) => {
    const reach = new Float64Array(Math.ceil(layers.length / BAND)).fill(-Infinity);
    layers.forEach((layer, rank) => {
      const cell = layer.at(sign < 0 ? 0 : -1);
      const band = Math.floor(rank / BAND);
      if (cell) reach[band] = Math.max(reach[band], sign * cell.x + cell.width / 2 + GAP);
    });
    return { sign, reach };
  });
  for (const lane of lanes) {
    const { from } = lane.links[0];
    const first = Math.floor(ranks[from.index] / BAND);
    const end = Math.floor((ranks[from.index] + lane.length) / BAND) + 1;
    const ends = lane.links.flatMap(({ edge }) => [edge.from, edge.to]);
    const [left, right] = sides.map(({ sign, reach }) => {
      let furthest = -Infinity;
      for (let band = first; band < end; band++) furthest = Math.max(furthest, reach[band]);
      const x = sign * (furthest + GAP);
      const detour = ends.reduce((sum, box) => sum + Math.abs(box.x + box.width / 2 - x), 0);
      return { x, detour, take: () => reach.fill(furthest + GAP, first, end) };
    });
    const nearer = left.detour < right.detour ? left : right;
    nearer.take();
    lane.x = nearer.x;
  }
}
