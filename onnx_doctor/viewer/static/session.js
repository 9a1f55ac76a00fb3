// The state of the page, and everything that the user can do to it. The parts of the page listen for changes.

import { errorText } from "./format.js";
import { View } from "./graph/view.js";
import { Model } from "./model.js";

/**
 * `scene`: other boxes are shown. `facts`: more is known, or it is shown differently.
 * `geometry`: boxes or the camera moved.
 * @typedef {"scene" | "facts" | "selection" | "geometry" | "status"} Change
 * @typedef {"operator" | "flops" | "bytes"} Colouring
 */

export class Session {
  /** @type {View | null} */
  view = null;
  /** The graphs that lead to the one in view. @type {number[]} */
  trail = [];
  showMetadata = false;
  /** @type {Colouring} */
  colouring = "operator";
  /** @type {Set<{text: string}>} */
  tasks = new Set();
  error = "";
  /** @type {Map<number, View>} */
  #views = new Map();
  /** @type {{changes: Change[], listener: () => void}[]} */
  #listeners = [];
  #openings = 0;

  /** @param {Host} host @param {() => {width: number, height: number}} stageSize */
  constructor(host, stageSize) {
    this.host = host;
    this.stageSize = stageSize;
  }

  /** @param {Change[]} changes @param {() => void} listener */
  on(changes, listener) {
    this.#listeners.push({ changes, listener });
  }

  /** @param {...Change} happened */
  emit(...happened) {
    for (const { changes, listener } of this.#listeners) {
      if (happened.some((change) => changes.includes(change))) listener();
    }
  }

  /** Do something to the view, if there is one. @param {Change} change @param {(view: View) => void} action */
  change(change, action) {
    if (!this.view) return;
    action(this.view);
    this.emit(change);
  }

  /** @param {string} error */
  report(error) {
    this.error = error;
    this.emit("status");
  }

  /** Show progress while `work` runs, and its error if it fails. @param {string} text @param {() => Promise<void>} work */
  async #task(text, work) {
    const task = { text };
    this.tasks.add(task);
    this.report("");
    try {
      await work();
    } catch (error) {
      this.error = `${text} failed. ${errorText(error)}`;
    }
    this.tasks.delete(task);
    this.emit("status");
  }

  /** @param {ModelRef} ref */
  open(ref) {
    const opening = ++this.#openings;
    return this.#task(`Opening ${typeof ref === "string" ? "the model" : ref.name}`, async () => {
      const structure = await this.host.load(ref, "structure");
      if (opening !== this.#openings) return;
      const model = new Model(ref, structure);
      this.#views = new Map();
      this.#show(model, [0]);
      this.emit("scene");
      this.#check(model);
      if (this.showMetadata) this.refreshMetadata();
      this.colourBy(this.colouring);
    });
  }

  /** @param {Model} model */
  async #check(model) {
    await this.#fetch("Checking", "findings", (_, findings) => model.setFindings(findings));
    model.checkFailed = !model.findings;
    if (model.checkFailed) this.emit("facts");
  }

  /**
   * @template {keyof Parts} Part
   * @param {string} text @param {Part} part @param {(model: Model, data: Parts[Part]) => void} keep
   */
  async #fetch(text, part, keep) {
    const model = this.view?.model;
    if (!model) return;
    await this.#task(text, async () => {
      keep(model, await this.host.load(model.ref, part));
      if (model === this.view?.model) this.emit("facts");
    });
  }

  refreshShapes() {
    return this.#fetch("Inferring shapes", "shapes", (model, typing) => (model.typing = typing));
  }

  refreshMetadata() {
    return this.#fetch("Analysing lifetimes", "lifetimes", (model, found) => (model.lifetimes = found));
  }

  toggleMetadata() {
    this.showMetadata = !this.showMetadata;
    this.emit("facts");
    if (this.showMetadata && !this.view?.model.lifetimes) this.refreshMetadata();
  }

  /** @param {Colouring} colouring */
  colourBy(colouring) {
    this.colouring = colouring;
    this.emit("facts");
    if (colouring === "flops" && !this.view?.model.costs) {
      this.#fetch("Counting FLOPs", "costs", (model, costs) => (model.costs = costs));
    }
  }

  /** @param {Model} model @param {number[]} trail */
  #show(model, trail) {
    const graph = trail[trail.length - 1];
    this.view = this.#views.get(graph) ?? new View(model, graph, this.stageSize);
    this.#views.set(graph, this.view);
    this.trail = trail;
    return this.view;
  }

  /** The way back to a graph on the trail, else onwards from here, else from the top. @param {Model} model @param {number} graph */
  #trailTo(model, graph) {
    if (this.trail.includes(graph)) return this.trail.slice(0, this.trail.indexOf(graph) + 1);
    const here = model.graphs[this.trail[this.trail.length - 1]];
    const adjacent = here.nodes.some((node) =>
      model.nodes[node].entries?.some((entry) => entry.graph === graph),
    );
    return adjacent ? [...this.trail, graph] : model.trailTo(graph);
  }

  /** @param {number} graph */
  enter(graph) {
    this.change("scene", ({ model }) => this.#show(model, this.#trailTo(model, graph)));
  }

  /** Jump to something, in whatever graph it is. A captured value is shown where it is read. @param {Subject} subject */
  reveal(subject, { stay = false } = {}) {
    if (!this.view) return;
    const { model, scene } = this.view;
    const here = stay && subject.kind === "value" && scene.places.value.has(subject.id);
    const view = here ? this.view : this.#show(model, this.#trailTo(model, model.graphOf(subject)));
    view.reveal(subject);
    this.emit(view.scene === scene ? "selection" : "scene", "geometry");
  }
}
