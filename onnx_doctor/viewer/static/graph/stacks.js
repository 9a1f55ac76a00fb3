// An operator and those that only adjust its result, such as Conv, BatchNormalization and Relu, stand as one.

import { sameShape } from "../format.js";

/** @import { Model } from "../model.js" */

const MOST_STACKED = 6;
/** Given one operand that is not constant, these keep its shape. Where one does not, a label says so. */
const ADJUSTING =
  /^(Add|Sub|Mul|Div|Pow|Sqrt|Neg|Abs|Exp|Log|Erf|Reciprocal|Clip|Identity|Dropout|LRN|Tanh|Mish|(Q|Deq)uantizeLinear|Soft(plus|sign)|(Log)?Softmax|\w*([Ee]lu|Sigmoid|Swish|Normalization))$/;

/** Link the boxes of each stack. @param {Scene} scene @param {Model} model */
export function stackBoxes({ boxes, edges }, model) {
  const [leaving, arriving] = [new Int32Array(boxes.length), new Int32Array(boxes.length)];
  for (const { from, to } of edges) {
    leaving[from.index]++;
    arriving[to.index]++;
  }
  const isPlain = (/** @type {Box} */ { kind, results, entries }) =>
    kind === "operator" && results.length === 1 && !entries.length;
  const places = new Int32Array(boxes.length);
  for (const { from, to } of edges) {
    // Going by the file's order keeps a cycle from closing a stack on itself.
    if (from.index >= to.index || leaving[from.index] > 1 || arriving[to.index] > 1) continue;
    if (!isPlain(from) || !isPlain(to) || !ADJUSTING.test(to.title)) continue;
    if (places[from.index] + 1 >= MOST_STACKED) continue;
    const [before, after] = [from, to].map(({ results }) => model.type(results[0], model.structure.declared));
    if (before && !(after && sameShape(before, after))) continue;
    from.next = to;
    to.previous = from;
    places[to.index] = places[from.index] + 1;
  }
}

/** Each stack from its top, and each other box alone. @param {Box[]} boxes */
export function stacksOf(boxes) {
  return boxes
    .filter(({ previous }) => !previous)
    .map((top) => {
      const stack = [top];
      for (const { next } of stack) if (next) stack.push(next);
      return stack;
    });
}
