// Name scopes, such as `/encoder/layer.0`, as groups of nodes.

/** @import { Model } from "../model.js" */
/** @typedef {{path: string, name: string, depth: number, size: number, children: Group[]}} Group */

const DEEPEST = 16;

/** `/a/b` gives `/a` and `/a/b`. @param {string | undefined} scope */
export function enclosing(scope) {
  if (!scope) return [];
  const paths = [];
  for (let end = 0; paths.length < DEEPEST && (end = scope.indexOf("/", end + 1)) > 0;) {
    paths.push(scope.slice(0, end));
  }
  return [...paths, scope];
}

/** The widest collapsed group around a scope. @param {string | undefined} scope @param {Set<string>} collapsed */
export function outermost(scope, collapsed) {
  return collapsed.size ? enclosing(scope).find((path) => collapsed.has(path)) : undefined;
}

/** The groups of more than one node, each before those inside it. @param {Model} model @param {number} graph */
export function groupsOf(model, graph) {
  /** @type {Group} */
  const root = { path: "", name: "", depth: -1, size: 0, children: [] };
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const node of model.graphs[graph].nodes) {
    if (model.isConstant(node)) continue;
    let parent = root;
    for (const path of enclosing(model.nodes[node].group)) {
      let group = groups.get(path);
      if (!group) {
        const name = path.slice(path.lastIndexOf("/") + 1);
        groups.set(path, (group = { path, name, depth: parent.depth + 1, size: 0, children: [] }));
        parent.children.push(group);
      }
      group.size++;
      parent = group;
    }
  }
  return descendants(root);
}

/** @param {Group} group @returns {Group[]} */
function descendants(group) {
  return group.children.filter((child) => child.size > 1).flatMap((child) => [child, ...descendants(child)]);
}
