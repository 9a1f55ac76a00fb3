// What the steps lay out: a block for each stack of boxes, and a link for each edge between two blocks.

import { stacksOf } from "../graph/stacks.js";

/** @param {Scene} scene @returns {Diagram} */
export function buildBlocks({ boxes, edges }) {
  /** @type {Block[]} */
  const blockOf = new Array(boxes.length);
  const blocks = stacksOf(boxes).map((stack, index) => {
    const { width, labelWidth } = stack[stack.length - 1];
    const height = stack.reduce((sum, box) => sum + box.height + box.tail, 0);
    const block = { index, boxes: stack, width, labelWidth, height };
    for (const box of stack) blockOf[box.index] = block;
    return block;
  });
  const links = edges
    .filter(({ from, to }) => from.next !== to)
    .map((edge) => ({ edge, from: blockOf[edge.from.index], to: blockOf[edge.to.index] }));
  return { blocks, links };
}

/**
 * @param {Block} block @param {Point} top The middle of its upper side.
 * @param {number} floor Where its layer ends. @param {number} room
 */
export function placeBlock({ boxes }, { x, y }, floor, room) {
  for (const box of boxes) {
    box.x = x - box.width / 2;
    box.y = y;
    box.home = { x: box.x, y };
    box.floor = box.next ? y + box.height : floor;
    box.room = room;
    y += box.height + box.tail;
  }
}
