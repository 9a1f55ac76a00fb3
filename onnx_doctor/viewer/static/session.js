// The state of the page, and everything that the user can do to it. The parts of the page listen for changes.

import { errorText } from "./format.js";
import { View } from "./graph/view.js";
import { Model } from "./model.js";
import { locate, placeOf } from "./place.js";

/** @import { Frame } from "./graph/camera.js" */
/** @import { Place } from "./place.js" */

/** A model with more nodes than this, which would not fit one screen, opens in the compact look. */
const MOST_SPELLED_OUT = 10;

/**
 * `scene`: other boxes are shown. `facts`: more is known, or it is shown differently.
 * `geometry`: boxes or the camera moved. `frame`: the stage has another size.
 * @typedef {"scene" | "facts" | "selection" | "geometry" | "frame" | "status"} Change
 */

export class Session {
  /** @type {View | null} */
  view = null;
  /** @type {Look} */
  look = { folded: false, named: true };
  /** Counts the moves that Back undoes. */
  jumps = 0;
  showMetadata = false;
  /** `operator`, `flops`, `bytes`, or one of the model's targets or runs. Empty until a model is open. */
  colouring = "";
  /** @type {Set<{text: string}>} */
  tasks = new Set();
  error = "";
  /** @type {Map<number, View>} */
  #views = new Map();
  /** @type {{changes: Change[], listener: () => void}[]} */
  #listeners = [];
  /** @type {Change[][]} */
  #news = [];
  #openings = 0;

  /** @param {Host} host @param {() => Frame} frame */
  constructor(host, frame) {
    this.host = host;
    this.frame = frame;
  }

  /** To be called when the stage may have changed its size. */
  adapt() {
    const [before, frame] = [this.view?.camera.frame, this.frame()];
    this.view?.camera.adapt(frame);
    if (JSON.stringify(before) !== JSON.stringify(frame)) this.emit("frame");
  }

  /** @param {Change[]} changes @param {() => void} listener */
  on(changes, listener) {
    this.#listeners.push({ changes, listener });
  }

  /** What a listener emits waits until all have heard of what came before. @param {...Change} happened */
  emit(...happened) {
    if (this.#news.push(happened) > 1) return;
    try {
      for (const batch of this.#news) {
        for (const { changes, listener } of this.#listeners) {
          if (batch.some((change) => changes.includes(change))) listener();
        }
      }
    } finally {
      this.#news = [];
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

  /** @param {ModelRef} ref @param {(model: Model) => void} [arrange] Takes the place of showing the main graph. */
  open(ref, arrange) {
    const opening = ++this.#openings;
    return this.#task(`Opening ${typeof ref === "string" ? "the model" : ref.name}`, async () => {
      const structure = await this.host.load(ref, "structure");
      if (opening !== this.#openings) return;
      const model = new Model(ref, structure);
      const isLarge = model.nodes.length > MOST_SPELLED_OUT;
      if (!arrange || ref !== this.view?.model.ref) this.look = { folded: isLarge, named: !isLarge };
      this.#views = new Map();
      if (arrange) arrange(model);
      else this.#jump(model, model.trailTo(0));
      this.emit("scene");
      this.#check(model);
      if (this.showMetadata) this.refreshMetadata();
      this.colourBy(this.colouring);
    });
  }

  /** Read the model again, and stay at the same place in it. */
  reopen() {
    if (!this.view) return;
    return this.open(this.view.model.ref, (model) => {
      const old = /** @type {View} */ (this.view);
      model.givenSizes = old.model.givenSizes;
      const view = this.#restore(model, placeOf(old));
      if (view.graph === old.graph && !old.grouping.collapsed.size) view.lookAsIn(old);
    });
  }

  /** Go back to where the user has been. @param {Place} place */
  async visit(place) {
    const { view } = this;
    if (place.model !== view?.model.ref)
      return this.open(place.model, (model) => this.#restore(model, place));
    this.#openings++;
    this.#restore(view.model, place);
    this.emit("scene", "geometry");
  }

  /** @param {Model} model @param {Place} place */
  #restore(model, place) {
    const { trail, subject } = locate(model, place);
    const view = this.#show(model, trail);
    view.reveal(subject);
    if (!place.inferred) model.typing = model.structure.declared;
    else if (!model.inferred) this.refreshShapes();
    return view;
  }

  /** @param {Model} model */
  async #check(model) {
    await this.#fetch("Checking", "findings", (_, findings) => model.setFindings(findings));
    model.checkFailed = !model.findings;
    if (model.checkFailed) this.emit("facts");
    else if (model === this.view?.model)
      this.#fetch("Working out sizes", "sizes", (_, sizes) => (model.sizes = sizes));
  }

  /**
   * @template {keyof Parts} Part
   * @param {string} text @param {Part} part @param {(model: Model, data: Parts[Part]) => void} keep
   * @param {Record<string, string>} [query]
   */
  async #fetch(text, part, keep, query) {
    const model = this.view?.model;
    if (!model) return;
    await this.#task(text, async () => {
      keep(model, await this.host.load(model.ref, part, query));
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

  /** @param {string} colouring */
  colourBy(colouring) {
    const model = this.view?.model;
    const isTarget = model?.structure.targets.includes(colouring);
    const runs = Object.keys(model?.structure.runs ?? {});
    const isOffered = isTarget || ["operator", "flops", "bytes", ...runs].includes(colouring);
    this.colouring = isOffered ? colouring : (runs[0] ?? "operator");
    this.emit("facts");
    if (isTarget && !model?.placements[colouring])
      this.#fetch("Placing nodes", "placements", (asked, found) => (asked.placements = found));
    if (colouring === "flops" && !model?.costs) this.countFlops({});
  }

  /** @param {Record<string, number | undefined>} sizes They add to those that the user gave before. */
  countFlops(sizes) {
    if (!this.view) return;
    const given = (this.view.model.givenSizes = { ...this.view.model.givenSizes, ...sizes });
    const keep = (/** @type {Model} */ model, /** @type {Costs} */ costs) => {
      if (model.givenSizes === given) model.costs = costs;
    };
    this.#fetch("Counting FLOPs", "costs", keep, { sizes: JSON.stringify(given) });
  }

  /** @param {Look} look */
  restyle(look) {
    this.look = look;
    this.change("scene", (view) => view.restyle(look));
  }

  /** @param {Model} model @param {Step[]} trail */
  #show(model, trail) {
    const { graph } = trail[trail.length - 1];
    model.trail = trail;
    this.view = this.#views.get(graph) ?? new View(model, graph, this.look, this.frame());
    this.#views.set(graph, this.view);
    if (this.view.look !== this.look) this.view.restyle(this.look);
    return this.view;
  }

  /** @param {Model} model @param {Step[]} trail */
  #jump(model, trail) {
    this.jumps++;
    return this.#show(model, trail);
  }

  /** @param {number} graph @param {number} [owner] The node through which it is entered. */
  enter(graph, owner) {
    this.change("scene", ({ model }) => this.#jump(model, model.trailOnTo(graph, owner)));
  }

  /** Jump to something, in whatever graph it is. A captured value is shown where it is read. @param {Subject} subject */
  reveal(subject, { stay = false } = {}) {
    if (!this.view) return;
    const { model, scene } = this.view;
    const here = stay && subject.kind === "value" && scene.places.value.has(subject.id);
    const view = this.#jump(model, here ? model.trail : model.trailOnTo(model.graphOf(subject)));
    view.reveal(subject);
    this.emit(view.scene === scene ? "selection" : "scene", "geometry");
  }

  /** A finding speaks of inferred shapes, so they are shown with it. @param {Finding} finding */
  showFinding({ subject }) {
    this.reveal(subject);
    if (!this.view?.model.inferred) this.refreshShapes();
  }
}
