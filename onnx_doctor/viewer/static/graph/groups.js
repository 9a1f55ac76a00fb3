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

/** Which nodes are drawn as one box. */
export class Grouping {
  /** The group that a node without one of its own has joined. @type {Map<number, string>} */
  joined = new Map();
  /** For each of many numbered groups, the path that stands for them all. @type {Map<string, string>} */
  series = new Map();

  /** @param {Model} model @param {Iterable<string>} collapsed */
  constructor(model, collapsed = []) {
    this.model = model;
    this.collapsed = new Set(collapsed);
    /** Those that were collapsed at first. */
    this.parts = [...this.collapsed];
  }

  /** @returns {GroupChoice} */
  get choice() {
    return { collapsed: [...this.collapsed], parts: this.parts, hasSeries: this.series.size > 0 };
  }

  /** The widest collapsed group around a node. @param {number} node */
  of(node) {
    if (!this.collapsed.size) return undefined;
    return this.paths(node).find((path) => this.collapsed.has(path));
  }

  /** The groups around a node, the widest first. @param {number} node */
  paths(node) {
    const paths = enclosing(this.joined.get(node) ?? this.model.nodes[node].group);
    return this.series.size ? paths.flatMap((path) => [this.series.get(path) ?? [], path].flat()) : paths;
  }

  /** @param {string} path */
  toggle(path) {
    if (!this.collapsed.delete(path)) this.collapsed.add(path);
  }
}

/** @param {string} path */
export function lastName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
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
        const name = lastName(path);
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
