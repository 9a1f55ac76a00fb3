// The colours of what `--compare` and `--profile` have measured.

import { addTo } from "../collections.js";

/** @import { Model } from "../model.js" */

/** In dB, as `running/measures.py` has them. */
const [EQUAL, UNRELATED] = [200, -200];
/** In dB above the threshold. It takes ten thousand such places to use up what the outputs may lose. */
const HARMLESS = 40;

/** @typedef {{heat: number, label: string}} Shade */
/** @typedef {{shades: Shade[], ends: [string, string]}} Scale */

/** @type {Record<string, {choice: string, meaning: string, scale(model: Model, run: Run, boxes: number[][]): Scale}>} */
export const RUNS = {
  difference: {
    choice: "Colour by difference from the reference",
    meaning:
      "Signal to noise of each step's result against the reference's, when the step is given the " +
      "reference's operands, on the worst input: the error that arises there, not what it inherits. " +
      "Nodes without a counterpart share their step's figure. No figure: not measured.",
    scale: differenceScale,
  },
  time: {
    choice: "Colour by measured time",
    meaning:
      "Median time in one run, by the runtime's profiler. Fused nodes are timed under one of them, " +
      "and a function's nodes over all its calls. No figure: no kernel is known to run it.",
    scale: timeScale,
  },
};

/** @param {Run} run @param {number[]} nodes */
function measured(run, nodes) {
  return nodes.flatMap((node) => run.nodes[node] ?? []);
}

/** A box has the level of its worst node. @param {Model} model @param {Run} run @param {number[][]} boxes @returns {Scale} */
function differenceScale(model, run, boxes) {
  const threshold = run.threshold ?? 0;
  const shades = boxes.map((nodes) => {
    const level = measured(run, model.withInner(nodes)).reduce((a, b) => Math.min(a, b), Infinity);
    if (level >= EQUAL) return { heat: 0, label: level === Infinity ? "" : "equal" };
    const heat = Math.min(1, Math.max(0, 1 - (level - threshold) / HARMLESS));
    return { heat, label: level <= UNRELATED ? "unrelated" : `${level.toFixed(1)} dB` };
  });
  return { shades, ends: [`≥ ${threshold + HARMLESS} dB`, `≤ ${threshold} dB`] };
}

/** @param {number} milliseconds */
function timeText(milliseconds) {
  const [amount, unit] = milliseconds < 1 ? [milliseconds * 1000, "µs"] : [milliseconds, "ms"];
  return `${Number(amount.toPrecision(3))} ${unit}`;
}

/** @param {Model} model @param {Run} run @param {number[][]} boxes @returns {Scale} */
function timeScale(model, run, boxes) {
  /** @type {Map<number, number[]>} */
  const callers = new Map();
  model.nodes.forEach(({ entries }, node) => entries?.forEach(({ graph }) => addTo(callers, graph, node)));
  const sums = boxes.map((nodes) => {
    const inside = new Set(model.withInner(nodes));
    const times = measured(run, [...inside]);
    const entries = [...inside].flatMap((node) => model.nodes[node].entries ?? []);
    const isShared = entries.some(({ graph }) => callers.get(graph)?.some((node) => !inside.has(node)));
    return { time: times.reduce((a, b) => a + b, 0), hasRun: times.length > 0, isShared };
  });
  const highest = sums.reduce((most, { time }) => Math.max(most, time), 0);
  const shades = sums.map(({ time, hasRun, isShared }) =>
    time
      ? { heat: Math.sqrt(time / highest), label: `${isShared ? "≤ " : ""}${timeText(time)}` }
      : { heat: 0, label: hasRun ? "fused" : "" },
  );
  return { shades, ends: ["0", timeText(highest)] };
}
