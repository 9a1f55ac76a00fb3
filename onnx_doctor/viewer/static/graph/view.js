// One graph as the user has arranged it. It is kept while they look at another.

import { layOut } from "../layout/layout.js";
import { Camera } from "./camera.js";
import { enclosing } from "./groups.js";
import { measure } from "./measure.js";
import { buildScene } from "./scene.js";

/** @import { Model } from "../model.js" */

export class View {
  /** @type {Set<string>} */
  collapsed = new Set();
  /** @type {Set<Box>} */
  selection = new Set();
  /** What the inspector describes. It may be a constant inside the selected box. @type {Subject | null} */
  subject = null;

  /** @param {Model} model @param {number} graph @param {Camera["size"]} size */
  constructor(model, graph, size) {
    this.model = model;
    this.graph = graph;
    this.scene = this.#build();
    this.camera = new Camera(size, this.scene);
    this.camera.open();
  }

  #build() {
    const scene = buildScene(this.model, this.graph, this.collapsed);
    measure(scene, this.model);
    layOut(scene, false);
    return scene;
  }

  /** @param {Iterable<Box>} boxes */
  select(boxes) {
    this.selection = new Set(boxes);
    this.subject = this.selection.size === 1 ? [...this.selection][0].subject : null;
  }

  /** Lay out again with these groups collapsed. @param {Iterable<string>} collapsed */
  regroup(collapsed) {
    this.collapsed = new Set(collapsed);
    this.scene = this.camera.scene = this.#build();
    this.camera.remeasure();
    this.select([]);
  }

  /** Collapse or expand one group, and keep it in view. @param {string} path */
  toggleGroup(path) {
    const collapsed = new Set(this.collapsed);
    if (!collapsed.delete(path)) collapsed.add(path);
    this.regroup(collapsed);
    const members = this.scene.boxes.filter((box) =>
      box.nodes.some((node) => enclosing(this.model.nodes[node].group).includes(path)),
    );
    if (members.length) this.camera.focus(members.reduce((a, b) => (b.y < a.y ? b : a)));
    if (members[0]?.kind === "group") this.select(members);
  }

  /** Select and centre the box that shows a node or a value, out of any group. @param {Subject} subject */
  reveal(subject) {
    if (subject.kind === "graph") return this.select([]);
    const { kind, id } = subject;
    let box = this.scene.places[kind].get(id);
    while (box?.kind === "group") {
      const { group } = box;
      this.regroup([...this.collapsed].filter((path) => path !== group));
      box = this.scene.places[kind].get(id);
    }
    this.select(box ? [box] : []);
    this.subject = subject;
    if (box) this.camera.focus(box);
  }

  shuffle() {
    layOut(this.scene, true);
    this.camera.fit();
  }
}
