// Where a target would run a box's nodes.

/** @import { Model } from "../model.js" */

/** The gravest first. @type {Record<Verdict, {text: string, mark: string, tint: string}>} */
export const VERDICTS = {
  refused: { text: "refused", mark: "refused", tint: "#d92d3a" },
  doubtful: { text: "may be refused", mark: "may be refused", tint: "#b455d6" },
  cpu: { text: "falls back to the CPU", mark: "CPU", tint: "#e08a00" },
  supported: { text: "supported", mark: "", tint: "#22a06b" },
  aside: { text: "constants and shapes", mark: "", tint: "#8792a2" },
};
export const GRAVEST_FIRST = /** @type {Verdict[]} */ (Object.keys(VERDICTS));

/** The gravest among some nodes and those inside them. @param {Model} model @param {Placement} placement @param {number[]} nodes */
export function verdictOn(model, placement, nodes) {
  const found = new Set(model.withInner(nodes).map((node) => placement.nodes[node]));
  return GRAVEST_FIRST.find((verdict) => found.has(verdict)) ?? "aside";
}
