// The state of the page, and everything that the user can do to it. The parts of the page listen for changes.

import { errorText } from "./format.js";
import { View } from "./graph/view.js";
import { Model } from "./model.js";
import { carriedOver, withNames } from "./place.js";

/** @import { Frame } from "./graph/camera.js" */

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
  /** Where the user was before the last of them. @type {Place | null} */
  left = null;
  showMetadata = false;
  /** `operator`, `flops`, `bytes`, or one of the model's targets or runs. Empty until a model is open. */
  colouring = "";
  /** @type {Set<{text: string}>} */
  tasks = new Set();
  error = "";
  /** What a change to the file has taken from the place. */
  notice = "";
  /** @type {Map<number, View>} */
  #views = new Map();
  /** Those of a restored place, until their graphs are shown. @type {Map<number, Arrangement>} */
  #kept = new Map();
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

  dismiss() {
    this.notice = "";
    this.report("");
  }

  /** @returns {Place | null} */
  get place() {
    if (!this.view) return null;
    const { look, colouring, showMetadata } = this;
    const { model } = this.view;
    const place = {
      model: model.ref,
      edition: model.structure.edition,
      names: {},
      trail: model.trail.slice(1),
      arrangements: [...this.#kept.values(), ...[...this.#views.values()].map((view) => view.arrangement)],
      inferred: model.inferred,
      look,
      colouring,
      showMetadata,
      sizes: model.givenSizes,
    };
    return withNames(place, model);
  }

  /** @param {ModelRef} ref @param {() => Place} [where] It is asked last, as the user may move on meanwhile. */
  open(ref, where) {
    const opening = ++this.#openings;
    return this.#task(`Opening ${typeof ref === "string" ? "the model" : ref.name}`, async () => {
      const model = new Model(ref, await this.host.load(ref, "structure"));
      const counterparts = where ? await this.#counterparts(model, where()) : null;
      if (opening !== this.#openings) return;
      const place = where?.();
      if (!place) this.#leave();
      const isLarge = model.nodes.length > MOST_SPELLED_OUT;
      this.look = { folded: isLarge, named: !isLarge };
      this.#views = new Map();
      this.#kept = new Map();
      if (place) this.#restore(model, place, counterparts);
      else this.#show(model, model.trailTo(0));
      this.emit("scene");
      this.#check(model);
      this.#fetchOverlays();
    });
  }

  /** Read the model again, and stay at the same place in it. */
  reopen() {
    return this.view && this.open(this.view.model.ref, () => /** @type {Place} */ (this.place));
  }

  /** Go back to where the user has been. @param {Place} place */
  async visit(place) {
    const model = this.view?.model;
    if (place.model !== model?.ref || place.edition !== model.structure.edition)
      return this.open(place.model, () => place);
    this.#openings++;
    this.#restore(model, place, null);
    this.emit("scene", "geometry", "status");
    this.#fetchOverlays();
  }

  /** If they cannot be had, names have to do. @param {Model} model @param {Place} place */
  async #counterparts({ ref, structure }, { edition }) {
    const { host } = this;
    if (!edition || edition === structure.edition || !host.follows || ref !== host.start) return null;
    return host.load(ref, "counterparts", { edition }).catch(() => null);
  }

  /** @param {Model} model @param {Place} earlier @param {Counterparts | null} counterparts */
  #restore(model, earlier, counterparts) {
    const { place, notice } = carriedOver(earlier, model, counterparts);
    this.notice = notice;
    this.look = place.look ?? this.look;
    this.colouring = place.colouring ?? this.colouring;
    this.showMetadata = place.showMetadata ?? this.showMetadata;
    if (place.sizes && JSON.stringify(place.sizes) !== JSON.stringify(model.givenSizes))
      [model.givenSizes, model.costs] = [place.sizes, null];
    for (const kept of place.arrangements) {
      const view = this.#views.get(kept.graph);
      if (view?.look === this.look && view.isLaidOutAs(kept)) view.resume(kept);
      else {
        this.#views.delete(kept.graph);
        this.#kept.set(kept.graph, kept);
      }
    }
    let trail = model.trailTo(0);
    for (const { graph, owner } of place.trail) trail = model.trailOnTo(graph, owner ?? undefined, trail);
    this.#show(model, trail);
    if (!place.inferred) model.typing = model.structure.declared;
    else if (!model.inferred) this.refreshShapes();
  }

  #fetchOverlays() {
    if (this.showMetadata && !this.view?.model.lifetimes) this.refreshMetadata();
    this.colourBy(this.colouring);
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
    this.view =
      this.#views.get(graph) ?? new View(model, graph, this.look, this.frame(), this.#kept.get(graph));
    this.#kept.delete(graph);
    this.#views.set(graph, this.view);
    if (this.view.look !== this.look) this.view.restyle(this.look);
    return this.view;
  }

  #leave() {
    this.jumps++;
    this.left = this.place;
    this.notice = "";
    this.emit("status");
  }

  /** @param {Model} model @param {Step[]} trail */
  #jump(model, trail) {
    this.#leave();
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
