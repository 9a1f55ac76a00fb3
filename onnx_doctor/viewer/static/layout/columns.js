// Step 5: the horizontal centre of each cell. Lanes and chains of blocks form straight columns, and each
// column stands as close to the main path as those inside it allow.

const GAP = { blocks: 10, blockAndLane: 12, lanes: 8 };

/** @param {Cell[][]} layers @param {number} count The number of cells. */
export function placeCells(layers, count) {
  for (const sign of [-1, 1]) {
    const halves = layers.map((layer) => {
      const half = layer.filter(({ side }) => side !== -sign);
      return sign < 0 ? half.reverse() : half;
    });
    const columns = align(halves, sign, count);
    const distances = pack(halves, columns);
    for (const half of halves)
      for (const cell of half) cell.x = sign * Math.round(distances[columns[cell.id]]);
  }
}

/**
 * Put a cell in the column of the one that it continues, unless that would cross a lane or another column.
 * @param {Cell[][]} halves From the main path outwards. @param {number} sign @param {number} count
 * @returns {Int32Array} The first cell of each cell's column.
 */
function align(halves, sign, count) {
  const columns = new Int32Array(count).map((_, id) => id);
  const goesOn = (/** @type {Cell} */ cell) => !cell.block && !cell.above[0].block;
  for (const half of halves) {
    const lanes = half.filter(goesOn);
    let taken = 0;
    let nextLane = 0;
    for (const cell of half) {
      if (cell === lanes[nextLane]) nextLane++;
      if (!cell.side) continue;
      const limit = nextLane < lanes.length ? sign * lanes[nextLane].above[0].order : Infinity;
      const upper = cell.above.find(
        (each) => continues(cell, each) && taken < sign * each.order && sign * each.order < limit,
      );
      if (!upper) continue;
      columns[cell.id] = columns[upper.id];
      taken = sign * upper.order;
    }
  }
  return columns;
}

/** A lane also goes on straight from a block that leads nowhere else. @param {Cell} cell @param {Cell} upper */
function continues(cell, upper) {
  return cell.block ? upper.block !== null : !upper.block || upper.below.length === 1;
}

/** How far each column is from the main path. @param {Cell[][]} halves @param {Int32Array} columns */
function pack(halves, columns) {
  /** @type {{column: number, distance: number}[][]} */
  const outside = new Array(columns.length);
  const waiting = new Int32Array(columns.length);
  for (const half of halves) {
    for (let index = 1; index < half.length; index++) {
      const column = columns[half[index].id];
      (outside[columns[half[index - 1].id]] ??= []).push({
        column,
        distance: separation(half[index - 1], half[index]),
      });
      waiting[column]++;
    }
  }
  const distances = new Float64Array(columns.length);
  const ready = halves.map(([{ id }]) => id);
  for (const inner of ready) {
    for (const { column, distance } of outside[inner] ?? []) {
      distances[column] = Math.max(distances[column], distances[inner] + distance);
      if (--waiting[column] === 0) ready.push(column);
    }
  }
  return distances;
}

/** @param {Cell} a @param {Cell} b */
function separation(a, b) {
  const gap = a.block && b.block ? GAP.blocks : a.block || b.block ? GAP.blockAndLane : GAP.lanes;
  return (a.width + b.width) / 2 + gap;
}
