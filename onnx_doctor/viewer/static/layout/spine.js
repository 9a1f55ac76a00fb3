// Step 3: the main path runs straight down, and everything else goes to its left or its right.

const LANE_WIDTH = 8;

/** The longest chain of blocks, which has one in each layer. @param {Diagram} diagram @param {Int32Array} ranks */
export function longestChain({ blocks, links }, ranks) {
  const lengths = new Int32Array(blocks.length);
  /** @type {(Block | undefined)[]} */
  const previous = new Array(blocks.length);
  let last = blocks.at(0);
  for (const { from, to } of links.toSorted((a, b) => ranks[a.from.index] - ranks[b.from.index])) {
    if (ranks[from.index] >= ranks[to.index] || lengths[from.index] < lengths[to.index]) continue;
    lengths[to.index] = lengths[from.index] + 1;
    previous[to.index] = from;
    if (!last || lengths[to.index] > lengths[last.index]) last = to;
  }
  const chain = [];
  for (let block = last; block; block = previous[block.index]) chain.push(block);
  return chain.reverse();
}

/**
 * What hangs together goes to one side, so that it never crosses the main path: to the emptier one.
 * @param {Cell[][]} layers @param {Set<Block>} spine @param {boolean} shuffled
 */
export function chooseSides(layers, spine, shuffled) {
  const [left, right] = [-1, 1].map((sign) => ({ sign, filled: new Float64Array(layers.length) }));
  const widthOf = (/** @type {Cell} */ cell) => cell.width + LANE_WIDTH;
  for (const cells of branches(layers, spine).sort((a, b) => b.length - a.length)) {
    const crowd = (/** @type {typeof left} */ { filled }) =>
      cells.reduce((sum, { rank }) => sum + filled[rank], 0);
    const lead = crowd(left) - crowd(right) || (shuffled ? Math.random() - 0.5 : 1);
    const { sign, filled } = lead < 0 ? left : right;
    for (const cell of cells) {
      cell.side = sign;
      filled[cell.rank] += widthOf(cell);
    }
  }
}

/** The sets of cells that only the main path connects. @param {Cell[][]} layers @param {Set<Block>} spine */
function branches(layers, spine) {
  /** @type {Set<Cell>} */
  const seen = new Set();
  const isNew = (/** @type {Cell} */ cell) =>
    !(cell.block && spine.has(cell.block)) && !seen.has(cell) && seen.add(cell);
  const found = [];
  for (const layer of layers) {
    for (const first of layer) {
      if (!isNew(first)) continue;
      const cells = [first];
      for (const { above, below } of cells) {
        for (const next of above) if (isNew(next)) cells.push(next);
        for (const next of below) if (isNew(next)) cells.push(next);
      }
      found.push(cells);
    }
  }
  return found;
}
