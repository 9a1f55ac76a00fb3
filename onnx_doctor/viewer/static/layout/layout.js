// A layered layout, from top to bottom. No step recurses, and each is close to linear in the cells.

import { buildBlocks, placeBlock } from "./blocks.js";
import { buildCells } from "./cells.js";
import { placeCells } from "./columns.js";
import { placeInMargins } from "./margins.js";
import { orderCells } from "./order.js";
import { spreadPorts } from "./ports.js";
import { rankBlocks } from "./ranks.js";
import { chooseSides, longestChain } from "./spine.js";

const LAYER_GAP = { least: 13, most: 44, perSidestep: 0.05 };
const MARGIN_SIDESTEP = 250;
const WIDEST_LABEL = 420;

/** Give a measured scene its positions and lanes. @param {Scene} scene @param {boolean} shuffled */
export function layOut(scene, shuffled) {
  const diagram = buildBlocks(scene);
  const ranks = rankBlocks(diagram);
  const { layers, lanes, heads, count } = buildCells(diagram, ranks);
  const spine = longestChain(diagram, ranks);
  scene.spine = spine.flatMap(({ boxes }) => boxes);
  chooseSides(layers, new Set(spine), shuffled);
  orderCells(layers, shuffled);
  placeCells(layers, count);
  if (shuffled && isUnmoved(layers)) mirror(layers);
  const turning = lanes
    .slice(heads.length)
    .flatMap(({ links }) => links.flatMap(({ from, to }) => [ranks[from.index] + 1, ranks[to.index]]));
  const bands = placeLayers(layers, new Set(turning));
  heads.forEach(({ x }, index) => (lanes[index].x = x));
  placeInMargins(layers, ranks, lanes.slice(heads.length));
  for (const { links, x } of lanes) {
    const { top } = bands[ranks[links[0].from.index] + 1];
    for (const { edge, to } of links) edge.lane = { x, top, bottom: bands[ranks[to.index] - 1].bottom };
  }
  spreadPorts(scene.edges);
  markMainPath(scene);
}

/** @param {Scene} scene */
function markMainPath({ spine, edges }) {
  const following = new Map(spine.map((box, step) => [box, spine[step + 1]]));
  for (const edge of edges) edge.main = following.get(edge.from) === edge.to;
}

/** A small graph often draws the order that it already has. @param {Cell[][]} layers */
function isUnmoved(layers) {
  return layers.every((layer) => {
    const homes = layer.flatMap(({ block }) => (block ? [block.boxes[0].home.x] : []));
    return homes.every((x, order) => !order || homes[order - 1] < x);
  });
}

/** @param {Cell[][]} layers */
function mirror(layers) {
  for (const layer of layers) for (const cell of layer.reverse()) cell.x = -cell.x;
}

/**
 * Set the layers under one another, with more room where edges step far sideways.
 * @param {Cell[][]} layers @param {Set<number>} turning The layers above which an edge turns to or from a margin.
 */
function placeLayers(layers, turning) {
  let bottom = 0;
  return layers.map((layer, rank) => {
    let sidestep = turning.has(rank) ? MARGIN_SIDESTEP : 0;
    for (const cell of layer) {
      for (const upper of cell.above) sidestep = Math.max(sidestep, Math.abs(upper.x - cell.x));
    }
    const top =
      bottom + Math.round(Math.min(LAYER_GAP.least + sidestep * LAYER_GAP.perSidestep, LAYER_GAP.most));
    const placed = layer.flatMap(({ block, x }) => (block ? [{ block, x }] : []));
    bottom = placed.reduce((most, { block }) => Math.max(most, top + block.height), top);
    placed.forEach(({ block, x }, order) => {
      const beside = [placed[order - 1], placed[order + 1]].filter(Boolean).map((other) => {
        const distance = Math.abs(other.x - x);
        return Math.min(distance, 2 * distance - other.block.width);
      });
      placeBlock(block, { x, y: top }, bottom, Math.min(...beside, WIDEST_LABEL) - 4);
    });
    return { top, bottom };
  });
}
