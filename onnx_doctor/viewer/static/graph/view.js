// One graph as the user has arranged it. It is kept while they look at another.

import { layOut } from "../layout/layout.js";
import { Camera } from "./camera.js";
import { overlap } from "./geometry.js";
import { measure } from "./measure.js";
import { chosenGrouping } from "./overview.js";
import { buildScene } from "./scene.js";

/** @import { Model } from "../model.js" */
/** @import { Frame } from "./camera.js" */
/** @import { Grouping } from "./groups.js" */

export class View {
  /** @type {Set<Box>} */
  selection = new Set();
  /** What the inspector describes. It may be folded into the selected box. @type {Subject | null} */
  subject = null;
  /** How far the user has dragged boxes, including those that a group now hides. @type {Map<string, Point>} */
  #dragged = new Map();

  /** @param {Model} model @param {number} graph @param {Look} look @param {Frame} frame @param {Arrangement} [kept] */
  constructor(model, graph, look, frame, kept) {
    this.model = model;
    this.graph = graph;
    this.look = look;
    this.grouping = chosenGrouping(model, graph, kept?.groups);
    this.#dragged = new Map(kept?.dragged?.map(({ key, x, y }) => [key, { x, y }]));
    this.scene = this.#build();
    this.camera = new Camera(frame, this.scene);
    this.camera.open();
    if (kept) this.resume(kept);
  }

  /** @returns {Arrangement} */
  get arrangement() {
    const { x, y, zoom, frame } = this.camera;
    const box = this.#anchor;
    this.#noteDrags();
    return {
      graph: this.graph,
      subject: this.subject,
      selection: [...this.selection].map(({ key }) => key),
      groups: this.grouping.choice,
      dragged: [...this.#dragged].map(([key, shift]) => ({ key, ...shift })),
      camera: { x, y, zoom, frame },
      anchor: box && { key: box.key, x: box.x, y: box.y, width: box.width, height: box.height },
    };
  }

  /** Whether its boxes stand as in an arrangement, so that it needs no new layout. @param {Arrangement} other */
  isLaidOutAs(other) {
    const [own, wanted] = [this.arrangement, other].map(({ groups, dragged }) =>
      JSON.stringify([groups, dragged]),
    );
    return own === wanted;
  }

  /** Take up an arrangement's selection and camera. @param {Arrangement} arrangement */
  resume({ subject, selection, camera, anchor }) {
    const { boxes } = this.scene;
    const selected = new Set(selection);
    this.select(boxes.filter(({ key }) => selected.has(key)));
    const { model, graph } = this;
    const isHere = subject && (model.graphOf(subject) === graph || this.#boxOf(subject));
    if (isHere && !camera) this.reveal(subject);
    else if (isHere && this.selection.size) this.subject = subject;
    else if (isHere) this.choose(subject);
    if (!camera) return;
    this.camera.moveTo(camera);
    const moved = anchor && boxes.find(({ key }) => key === anchor.key);
    if (moved) this.camera.keep(anchor, moved);
    else if (anchor && !boxes.some((box) => overlap(box, this.camera.visible))) this.camera.open();
  }

  /** A selected box in view, or else the one nearest to the middle. @returns {Box | undefined} */
  get #anchor() {
    const { visible } = this.camera;
    const distance = (/** @type {Box} */ box) => Math.abs(box.y - visible.y - visible.height / 2);
    return (
      [...this.selection].find((box) => overlap(box, visible)) ??
      this.scene.boxes.filter((box) => overlap(box, visible)).sort((a, b) => distance(a) - distance(b))[0]
    );
  }

  #build() {
    const scene = buildScene(this.model, this.graph, this.grouping, this.look);
    measure(scene, this.model);
    layOut(scene, false);
    for (const box of this.#dragged.size ? scene.boxes : []) {
      const { x, y } = this.#dragged.get(box.key) ?? { x: 0, y: 0 };
      box.x += x;
      box.y += y;
    }
    return scene;
  }

  #noteDrags() {
    for (const box of this.scene.boxes) {
      const shift = { x: box.x - box.home.x, y: box.y - box.home.y };
      if (shift.x || shift.y) this.#dragged.set(box.key, shift);
      else this.#dragged.delete(box.key);
    }
  }

  #rebuild() {
    this.#noteDrags();
    this.scene = this.camera.scene = this.#build();
    this.camera.remeasure();
    this.select([]);
  }

  /** @param {Iterable<Box>} boxes */
  select(boxes) {
    this.selection = new Set(boxes);
    this.subject = this.selection.size === 1 ? [...this.selection][0].subject : null;
  }

  /** Select a node or a value, and the box that shows it. @param {Subject} subject */
  choose(subject) {
    const box = this.#boxOf(subject);
    this.select(box ? [box] : []);
    if (subject.kind !== "graph") this.subject = subject;
    return box;
  }

  /** @param {Subject} subject */
  #boxOf({ kind, id }) {
    return kind === "graph" ? undefined : this.scene.places[kind].get(id);
  }

  /** The boxes that make and read the selected value. */
  get lit() {
    const { model, scene, subject } = this;
    if (subject?.kind !== "value") return new Set();
    const nodes = [model.producers.get(subject.id) ?? -1, ...(model.consumers.get(subject.id) ?? [])];
    return new Set([
      ...nodes.flatMap((node) => scene.places.node.get(node) ?? []),
      ...scene.edges.filter(({ value }) => value === subject.id).flatMap(({ from, to }) => [from, to]),
    ]);
  }

  /** Whether an edge belongs to what is selected. @param {Edge} edge */
  isActive({ from, to, value }) {
    const { subject, selection } = this;
    return subject?.kind === "value" ? value === subject.id : selection.has(from) || selection.has(to);
  }

  /** Lay out again in another look. What was in the middle, or selected, stays where it is. @param {Look} look */
  restyle(look) {
    const { camera, subject, selection } = this;
    const anchor = this.#anchor;
    const atStart = camera.visible.y <= camera.extent.y && !selection.size;
    this.look = look;
    this.#rebuild();
    if (subject) this.choose(subject);
    const moved = anchor?.subject
      ? this.#boxOf(anchor.subject)
      : this.scene.places.node.get(anchor?.nodes[0] ?? -1);
    if (anchor && moved && !atStart) camera.keep(anchor, moved);
    else camera.open();
  }

  /** @param {Grouping} grouping */
  regroup(grouping) {
    this.grouping = grouping;
    this.#rebuild();
  }

  /** Collapse or expand one group, and keep it in view. @param {string} path */
  toggleGroup(path) {
    this.grouping.toggle(path);
    this.#rebuild();
    const members = this.scene.boxes.filter((box) =>
      box.nodes.some((node) => this.grouping.paths(node).includes(path)),
    );
    if (members.length) this.camera.focus(members.reduce((a, b) => (b.y < a.y ? b : a)));
    if (members[0]?.group === path) this.select(members);
  }

  /** Select and centre the box that shows a node or a value, out of any group. @param {Subject} subject */
  reveal(subject) {
    for (let group; (group = this.#boxOf(subject)?.group);) {
      this.grouping.toggle(group);
      this.#rebuild();
    }
    const box = this.choose(subject);
    if (box) this.camera.focus(box);
  }

  shuffle() {
    this.#dragged.clear();
    layOut(this.scene, true);
    this.camera.fit();
  }
}
