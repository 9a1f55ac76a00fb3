// What the colours mean, and the sizes that FLOPs are counted with.

import { button, byId, element, fill, titled } from "../dom.js";
import { counted } from "../format.js";
import { flops, flopsLabel } from "./overlays.js";
import { GRAVEST_FIRST, VERDICTS } from "./placement.js";
import { RUNS } from "./runs.js";

/** @import { Session } from "../session.js" */
/** @import { Drawing } from "./drawing.js" */

const MOST_SIZES = 100;

/** @param {Session} session @param {Drawing} drawing */
export function setUpLegend(session, drawing) {
  /** The fields are made anew only for new costs, so that typing is not disturbed. @type {Costs | null} */
  let shown = null;
  session.on(["scene", "facts"], () => {
    const { colouring, view } = session;
    byId("legend").hidden = colouring === "operator";
    if (!view) return;
    const { model, graph } = view;
    const costs = colouring === "flops" ? model.costs : null;
    const { nodes } = model.graphs[graph];
    const gaps = costs ? nodes.filter((node) => flops(model, [node]).isPartial).length : 0;
    const placement = model.placements[colouring];
    const run = model.structure.runs[colouring];
    const [low, high] = drawing.overlays.ends;
    fill(byId("scale"), [
      ...(placement ? placementLines(placement) : []),
      high && !run?.failure && element("div", "line", low, element("span", "ramp"), high),
      ...(run ? runLines(run, RUNS[colouring].meaning) : []),
      gaps > 0 &&
        element("div", "line", element("span", "hatched"), `${counted(gaps, "node")} not fully counted`),
      costs && element("b", "", `In all: ${flopsLabel(flops(model, nodes))}`),
    ]);
    if (costs === shown) return;
    shown = costs;
    const focused = byId("sizes").querySelector("input:focus")?.getAttribute("name");
    fill(byId("sizes"), costs?.sizes.slice(0, MOST_SIZES).flatMap((size) => sizeField(session, size)) ?? []);
    [...byId("sizes").querySelectorAll("input")].find((field) => field.name === focused)?.focus();
  });
}

/** @param {Run} run @param {string} meaning */
function runLines({ lines, failure }, meaning) {
  if (failure) return [element("p", "missing", `The run failed. ${failure}`)];
  return [element("p", "muted", meaning), ...lines.map((line) => element("p", "", line))];
}

/** The counts are those of the whole model. @param {Placement} placement */
function placementLines({ nodes, refusals }) {
  const lines = GRAVEST_FIRST.map((verdict) => {
    const count = nodes.filter((each) => each === verdict).length;
    const swatch = element("span", "swatch");
    swatch.style.background = VERDICTS[verdict].tint;
    return (
      count > 0 && element("div", "line", swatch, `${VERDICTS[verdict].text}: ${counted(count, "node")}`)
    );
  });
  return [...lines, ...refusals.slice(0, 1).map((refusal) => element("div", "missing", refusal))];
}

/** @param {Session} session @param {AssumedSize} assumed */
function sizeField(session, { name, label = name, size, value }) {
  const field = element("input", "");
  Object.assign(field, {
    type: "number",
    min: "0",
    value: size ?? "",
    placeholder: "?",
    ariaLabel: label,
    name,
  });
  field.disabled = Boolean(session.host.isFrozen);
  field.addEventListener("change", () => {
    if (field.reportValidity()) session.countFlops({ [name]: field.value ? field.valueAsNumber : undefined });
  });
  const text = element("bdi", "", label);
  if (value === undefined) return [titled(element("span", "end", text), name), field];
  const link = button("link end", () => session.reveal({ kind: "value", id: value }), text);
  return [
    titled(link, `${name} cannot be inferred, as when it depends on the data. Give a size to count with.`),
    field,
  ];
}
