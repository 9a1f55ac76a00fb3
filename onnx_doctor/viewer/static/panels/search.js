// Finds nodes, operators and values, in every graph of the model.

import { matcher } from "../collections.js";
import { button, byId, element, titled, typedById } from "../dom.js";
import { LongList } from "./long-list.js";

/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */

/** @typedef {{subject: Subject, kind: string, name: string, where: string}} Match */

/** Exact names first, then nodes by name and by module, then values. @param {Model} model @param {string} query */
function find(model, query) {
  const matches = matcher(query);
  const wanted = query.trim().toLowerCase();
  /** @type {Match[][]} */
  const [exact, partial] = [[], []];
  const consider = (
    /** @type {Subject} */ subject,
    /** @type {string} */ operator,
    /** @type {string} */ name,
  ) => {
    if (!matches(`${operator} ${name}`)) return;
    const graph = model.graphOf(subject);
    const match = { subject, kind: operator || "value", name, where: graph ? model.graphs[graph].label : "" };
    (name.toLowerCase() === wanted || operator.toLowerCase() === wanted ? exact : partial).push(match);
  };
  model.nodes.forEach(({ name }, id) => consider({ kind: "node", id }, model.operator(id).name, name));
  model.nodes.forEach(({ name, group }, id) => {
    if (!group || name.startsWith(group)) return;
    const kind = model.operator(id).name;
    // PyTorch writes a module's path with dots, and the list of groups with slashes.
    if (!matches(`${kind} ${name}`) && matches(`${kind} ${name} ${group} ${group.replaceAll("/", ".")}`))
      partial.push({ subject: { kind: "node", id }, kind, name, where: group });
  });
  model.values.forEach(({ name }, id) => consider({ kind: "value", id }, "", name));
  return [...exact, ...partial];
}

/** @param {Session} session */
export function setUpSearch(session) {
  const field = typedById("search", HTMLInputElement);
  const results = byId("results");
  const close = () => byId("stage").focus();
  const list = new LongList(results, 30, (/** @type {Match} */ { subject, kind, name, where }) => {
    const jump = () => {
      session.reveal(subject);
      close();
    };
    const row = button(
      "item match",
      jump,
      element(subject.kind === "node" ? "b" : "i", "", kind),
      element("span", "name", name),
      where && element("span", "muted", where),
    );
    row.tabIndex = -1;
    return titled(row, name);
  });
  const update = () => {
    const model = session.view?.model;
    results.hidden = !model || !field.value.trim();
    if (model && !results.hidden) list.show(find(model, field.value), "Nothing matches.");
  };
  field.addEventListener("input", update);
  field.addEventListener("focus", update);
  field.addEventListener("blur", () => (results.hidden = true));
  field.addEventListener("keydown", (event) => event.key === "Escape" && close());
  // The field keeps the focus, or the list would close before the click.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  list.driveFrom(field);
}
