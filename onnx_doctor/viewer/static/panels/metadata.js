// The inspector's Metadata page: tags and lifetimes, then what the file stores.

import { distinct } from "../collections.js";
import { element } from "../dom.js";
import { graphHeading, nodeHeading, valueHeading } from "./details.js";
import { pairSection, section, valueSection, valueView } from "./sections.js";
import { tag } from "./sidebar.js";

/** @import { Context } from "./sections.js" */

const HEADINGS = { node: nodeHeading, value: valueHeading, graph: graphHeading };

/** @param {Context} context @param {Subject} subject */
export function metadataPage(context, subject) {
  const { model } = context;
  const { kind, id } = subject;
  const node = kind === "node" ? model.nodes[id] : null;
  const graph = model.graphs[model.graphOf(subject)];
  const connected = node ? [...node.inputs, ...(node.captures ?? []), ...node.outputs] : [];
  const values = distinct({ node: connected, value: [id], graph: [...graph.inputs, ...graph.outputs] }[kind]);
  const stored = [
    pairSection("Node metadata", node?.metadata ?? []),
    ...values
      .map((value) => model.values[value])
      .map((each) => pairSection(`Metadata of ${each.name}`, each.metadata ?? [])),
    pairSection("Graph metadata", graph.metadata),
    pairSection("Model metadata", model.structure.metadata),
  ].filter(Boolean);
  return [
    HEADINGS[kind](context, id),
    ...(model.lifetimes ? analysis(context, model.lifetimes, subject, values) : []),
    ...(stored.length ? stored : [element("p", "empty", "The file stores no metadata here.")]),
  ];
}

/** @param {Context} context @param {Lifetimes} lifetimes @param {Subject} subject @param {number[]} values */
function analysis(context, lifetimes, subject, values) {
  const graph = context.model.graphs[context.model.graphOf(subject)];
  const tagged = (/** @type {number} */ value) => {
    const found = lifetimes.tags[value];
    return valueView(context, value, found && tag(found));
  };
  const unusedSection = (/** @type {number[]} */ unused) =>
    section("Unused results", unused, (value) =>
      valueView(context, value, element("span", "tag unused", "Unused")),
    );
  const outputs = new Set(graph.outputs);
  const kept = valueSection(
    context,
    "Kept as graph outputs",
    values.filter((value) => outputs.has(value)),
  );
  if (subject.kind === "value") return [section("Tags", values, tagged), kept];
  if (subject.kind === "graph") {
    const results = distinct(graph.nodes.flatMap((node) => context.model.nodes[node].outputs));
    const having = (/** @type {string} */ name) => results.filter((value) => lifetimes.tags[value] === name);
    return [
      element("p", "empty", "Select an operator to see what can be released after it."),
      valueSection(context, "Unused inputs", context.model.unreadInputs(subject.id)),
      unusedSection(graph.nodes.flatMap((node) => lifetimes.nodes[node].unused ?? [])),
      kept,
      section("Constant results", having("constant"), tagged),
      section("Results that carry shapes", having("shape"), tagged),
    ];
  }
  const { released = [], inputs = [], weights = [], unused = [] } = lifetimes.nodes[subject.id];
  const struck = section("Released after this node", released, (value) => {
    const view = valueView(context, value);
    view.querySelector(".name")?.classList.add("released");
    return view;
  });
  return [
    struck ?? element("p", "empty", "No result can be released after this node."),
    valueSection(context, "Caller's inputs read last", inputs),
    valueSection(context, "Weights read last", weights),
    kept,
    unusedSection(unused),
    section(
      "Tags",
      values.filter((value) => lifetimes.tags[value]),
      tagged,
    ),
  ];
}
