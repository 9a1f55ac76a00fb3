// Step 4: the order on each side of each layer, by the barycentre heuristic.

const ROUNDS = 3;

/** @param {Cell[][]} layers @param {boolean} shuffled Start from a random order, not the file's. */
export function orderCells(layers, shuffled) {
  for (const layer of layers) {
    if (shuffled) shuffle(layer);
    number(layer.sort((a, b) => a.side - b.side));
  }
  const upwards = layers.toReversed();
  for (let round = 0; round < ROUNDS; round++) {
    if (round) for (const layer of upwards) sortBy(layer, "below");
    // Ending on a downward sweep means that no two lanes cross, which lets each be straight.
    for (const layer of layers) sortBy(layer, "above");
  }
}

/** Cells without neighbours on that side keep their place. @param {Cell[]} layer @param {"above" | "below"} side */
function sortBy(layer, side) {
  if (layer.length < 2) return;
  const movable = layer.filter((cell) => cell[side].length);
  for (const cell of movable) {
    cell.x = cell[side].reduce((sum, neighbour) => sum + neighbour.order, 0) / cell[side].length;
  }
  movable.sort((a, b) => a.side - b.side || a.x - b.x);
  let next = 0;
  layer.forEach((cell, index) => {
    if (cell[side].length) layer[index] = movable[next++];
  });
  number(layer);
}

/** @param {Cell[]} layer */
function number(layer) {
  const middle = layer.findIndex(({ side }) => !side);
  layer.forEach((cell, index) => (cell.order = index - middle));
}

/** @param {Cell[]} layer */
function shuffle(layer) {
  for (let last = layer.length - 1; last > 0; last--) {
    const other = Math.floor(Math.random() * (last + 1));
    [layer[last], layer[other]] = [layer[other], layer[last]];
  }
}
