// The inspector's pages for a node, a value, a graph and several boxes.

import { button, element } from "../dom.js";
import { breakable, bytesText, counted, typeView } from "../format.js";
import { nodesBehind } from "../graph/folding.js";
import { enclosing } from "../graph/groups.js";
import { findingsIn, flops, flopsLabel, parameterBytes } from "../graph/overlays.js";
import { showDoc } from "./doc.js";
import {
  field,
  findingSection,
  heading,
  nodeLink,
  pairSection,
  section,
  valueSection,
  valueView,
} from "./sections.js";

/** @import { Context } from "./sections.js" */

/** @param {Context} context @param {number[]} nodes @returns {Pair[]} */
function costPairs({ model }, nodes) {
  const [sum, bytes] = [flops(model, nodes), parameterBytes(model, nodes)];
  const sizes = (model.costs?.sizes ?? []).flatMap(({ name, label = name, size }) =>
    size === null ? [] : [`${label} = ${size}`],
  );
  const assumption = sizes.length ? `, with ${sizes.join(", ")}` : "";
  return [
    ["Parameters", bytes ? bytesText(bytes) : ""],
    ["Cost", sum.amount ? flopsLabel(sum) + assumption : sum.isPartial ? "not known" : ""],
  ];
}

/** @param {Context} context @param {number} id */
export function nodeHeading({ model }, id) {
  const operator = model.operator(id);
  const doc = button("small", () => showDoc(operator), "Doc");
  doc.disabled = !operator.doc;
  return heading("Node", operator.name, doc);
}

/** @param {Context} context @param {number} id */
export function nodePage(context, id) {
  const { model, session } = context;
  const node = model.nodes[id];
  const { domain, opset, doc } = model.operator(id);
  const arithmetic = nodesBehind(model, node.inputs, (each) => Boolean(model.nodes[each].arithmetic));
  const operands =
    (/** @type {"inputs" | "outputs"} */ side) =>
    (/** @type {number | null} */ value, position = 0) =>
      field(
        doc?.[side][position]?.name ?? `#${position}`,
        value === null ? element("span", "muted", "omitted") : valueView(context, value),
      );
  return [
    nodeHeading(context, id),
    pairSection("", [
      ["Name", node.name || "(unnamed)"],
      ["Domain", domain],
      ["Opset", `${opset ?? "not imported"}`],
      ...costPairs(context, [id]),
    ]),
    findingSection(context, model.findingsAround(id)),
    section("Graphs", node.entries ?? [], ({ label, graph }) => entryField(context, label, graph, id)),
    section("Inputs", node.inputs, operands("inputs")),
    section("Shape arithmetic", arithmetic, (each) => nodeLink(context, each)),
    valueSection(context, "Captured inputs", node.captures ?? []),
    section("Outputs", node.outputs, operands("outputs")),
    section("Attributes", node.attributes ?? [], attributeField),
    section("Collapse", enclosing(node.group), (path) => {
      const collapse = () => session.change("scene", (view) => view.toggleGroup(path));
      return element("div", "", button("link", collapse, breakable(path)));
    }),
  ];
}

/** @param {Context} context @param {string} label @param {number} graph @param {number} [owner] */
function entryField({ session, model }, label, graph, owner) {
  const size = element("span", "muted", counted(model.graphs[graph].nodes.length, "node"));
  return element(
    "div",
    "opener",
    element("span", "", label),
    size,
    button("small", () => session.enter(graph, owner), "Open"),
  );
}

/** @param {AttributeFacts} attribute */
function attributeField({ name, type, text, default: isDefault }) {
  const mark = isDefault && element("span", "default", " [default]");
  return field(name, element("span", "attribute-type", type), element("code", "", text), mark);
}

/** @param {Context} context @param {number} id */
export function valueHeading({ model }, id) {
  const { name, graph, storage } = model.values[id];
  const { inputs, outputs } = model.graphs[graph];
  const role = outputs.includes(id) ? "Output" : inputs.includes(id) ? "Input" : "Value";
  return heading(storage ? "Initializer" : role, name);
}

/** @param {Context} context @param {number} id */
export function valuePage(context, id) {
  const { model, session } = context;
  const { storage, bytes, graph } = model.values[id];
  const { declared } = model.structure;
  const producer = model.producers.get(id);
  const home = button("link", () => session.reveal({ kind: "value", id }), model.graphs[graph].label);
  return [
    valueHeading(context, id),
    element(
      "section",
      "",
      field("Declared", typeView(model.type(id, declared))),
      model.inferred && field("Inferred", typeView(model.type(id))),
      id in model.sizes.accepted &&
        field("Accepts", ...model.sizes.accepted[id].map((limit) => element("div", "accepted", limit))),
      id in model.sizes.computed && field("Elements", element("code", "", model.sizes.computed[id])),
      storage && field("Storage", storage),
      typeof bytes === "number" && field("Size", bytesText(bytes)),
      graph !== session.view?.graph && field("Captured from", home),
    ),
    findingSection(context, model.findingsOn("value", id)),
    section("Producer", producer === undefined ? [] : [producer], (node) => nodeLink(context, node)),
    section("Consumers", model.consumers.get(id) ?? [], (node) => nodeLink(context, node)),
  ];
}

/** @param {Context} context @param {number} id */
export function graphHeading({ model }, id) {
  const { kind, label } = model.graphs[id];
  return id ? heading(kind, label) : heading("Model", model.structure.name);
}

/** @param {Context} context @param {number} id */
export function graphPage(context, id) {
  const { model } = context;
  const graph = model.graphs[id];
  const functions = id
    ? []
    : [...model.graphs.keys()].filter((each) => model.graphs[each].kind === "function");
  const captured = graph.captures.filter((value) => !model.values[value].storage);
  return [
    graphHeading(context, id),
    pairSection("", [
      [graph.kind === "function" ? "Name" : "Graph", graph.name],
      ...(id ? [] : model.structure.about),
      ...costPairs(context, graph.nodes),
    ]),
    findingSection(context, model.findingsOn("graph", id)),
    valueSection(
      context,
      "Inputs",
      graph.inputs.filter((value) => !model.values[value].storage),
    ),
    valueSection(context, "Captured inputs", captured),
    valueSection(context, "Outputs", graph.outputs),
    pairSection("Opsets", graph.opsets),
    section("Functions", functions, (each) => entryField(context, model.graphs[each].label, each)),
  ];
}

/** A collapsed group, ports that share a box, or a selection of several boxes. @param {Context} context @param {Box[]} boxes */
export function boxesPage(context, boxes) {
  const { model, session } = context;
  const nodes = boxes.flatMap((box) => [...box.nodes, ...box.folded]);
  const ports = boxes.flatMap((box) => (box.nodes.length ? [] : box.results));
  const expand = () => session.change("scene", (view) => view.toggleGroup(boxes[0].group));
  return [
    boxes.length > 1
      ? heading("Selection", `${boxes.length.toLocaleString("en-US")} selected`)
      : ports.length
        ? heading(boxes[0].subtitle, boxes[0].title)
        : heading("Group", boxes[0].group, button("small", expand, "Expand")),
    pairSection("", costPairs(context, nodes)),
    findingSection(context, [...new Set(boxes.flatMap((box) => findingsIn(model, box)))]),
    valueSection(context, counted(ports.length, "value"), ports),
    section(counted(nodes.length, "node"), nodes, (node) => nodeLink(context, node)),
  ];
}
