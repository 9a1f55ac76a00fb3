// Keeps elements for just the boxes and edges that are in view.

import { byId, fill, typedById } from "../dom.js";
import { boxElement, labelElements } from "./boxes.js";
import { grown, inReadingOrder, mayCross, overlap, pathThrough, route } from "./geometry.js";
import { Landmarks } from "./landmarks.js";
import { overlaysOf, releasedValues } from "./overlays.js";
import { Sketch } from "./sketch.js";

/** @import { Session } from "../session.js" */
/** @import { Overlay } from "./overlays.js" */
/** @import { View } from "./view.js" */

const MOST_BOXES = 600;
const MOST_EDGES = 1200;
const LEAST_ZOOM = 0.28;
const FAR_ZOOM = 0.7;
/** Below this, the titles in a stack would cover one another. */
const FARTHER_ZOOM = 0.42;
/** Wide enough for labels. */
const OVERSCAN = 160;

export class Drawing {
  /** @type {Map<Box, HTMLElement>} */
  #boxes = new Map();
  /** @type {Map<Edge, SVGPathElement>} */
  #edges = new Map();
  /** @type {Set<number>} */
  #released = new Set();
  /** @type {Set<Box>} */
  #lit = new Set();
  #landmarks = new Landmarks();
  #world = byId("world");
  #boxLayer = byId("boxes");
  #edgeLayer = typedById("edges", SVGGElement);
  #sketch = new Sketch(typedById("sketch", HTMLCanvasElement));
  #frame = 0;
  /** @type {{boxes: Overlay[], ends: string[]}} */
  overlays = { boxes: [], ends: [] };

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    session.on(["scene", "facts"], () => this.#rebuild());
    session.on(["selection"], () => this.#reselect());
    session.on(["frame"], () => this.#draw());
    session.on(["geometry"], () => (this.#frame ||= requestAnimationFrame(() => this.#draw())));
  }

  #rebuild() {
    const { view } = this.session;
    if (!view) return;
    const focused = this.#focusedBox();
    this.overlays = overlaysOf(view, this.session);
    this.#lit = view.lit;
    this.#released = releasedValues(this.session);
    retain(this.#boxes, []);
    retain(this.#edges, []);
    this.#draw();
    if (focused) (this.#boxes.get(focused) ?? byId("stage")).focus({ preventScroll: true });
  }

  #reselect() {
    const { view } = this.session;
    this.#lit = view?.lit ?? new Set();
    const before = this.#released;
    this.#released = releasedValues(this.session);
    if (view && before.size + this.#released.size) {
      for (const [box, made] of this.#boxes) this.#label(view, box, made);
    }
    this.#draw();
  }

  /** Give the keyboard to a box in view, or to its last button. @param {Box} box @param {boolean} fromBelow */
  focus(box, fromBelow) {
    this.#draw();
    const made = this.#boxes.get(box);
    const last = fromBelow && [...(made?.querySelectorAll("button") ?? [])].at(-1);
    (last || made)?.focus({ preventScroll: true });
  }

  #focusedBox() {
    return [...this.#boxes].find(([, made]) => made.contains(document.activeElement))?.[0];
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { view } = this.session;
    if (!view) return;
    const { camera, scene, selection } = view;
    const area = grown(camera.visible, OVERSCAN);
    const boxes = scene.boxes.filter((box) => overlap(box, area));
    const edges = edgesThrough(view, area);
    const detailed = camera.zoom >= LEAST_ZOOM && boxes.length <= MOST_BOXES;
    const curved = detailed ? foremost(edges, new Set(boxes)) : [];
    this.#world.style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.zoom})`;
    this.#world.classList.toggle("far", camera.zoom < FAR_ZOOM);
    this.#world.classList.toggle("farther", camera.zoom < FARTHER_ZOOM);
    this.#world.style.setProperty("--zoom", String(Math.min(camera.zoom, FAR_ZOOM)));
    this.#drawBoxes(view, detailed ? boxes : []);
    this.#drawEdges(view, curved);
    const rest = edges.filter((edge) => !this.#edges.has(edge));
    this.#sketch.draw(
      camera,
      detailed ? [] : boxes,
      rest,
      this.overlays.boxes,
      new Set([...selection, ...this.#lit]),
    );
    this.#landmarks.draw(view, detailed ? null : boxes, this.overlays.boxes);
  }

  /** In reading order, which is then the order of Tab. @param {View} view @param {Box[]} boxes */
  #drawBoxes(view, boxes) {
    retain(this.#boxes, boxes);
    /** @type {HTMLElement | null} */
    let next = null;
    for (const box of boxes.sort(inReadingOrder).reverse()) {
      let made = this.#boxes.get(box);
      if (!made) {
        made = boxElement(this.session, view.model, box, this.overlays.boxes[box.index]);
        this.#label(view, box, made);
        this.#boxes.set(box, this.#boxLayer.insertBefore(made, next));
      }
      made.style.translate = `${box.x}px ${box.y}px`;
      made.classList.toggle("selected", view.selection.has(box));
      made.classList.toggle("lit", this.#lit.has(box));
      next = made;
    }
  }

  /** @param {View} view @param {Box} box @param {HTMLElement} made */
  #label(view, box, made) {
    const labels = /** @type {HTMLElement} */ (made.querySelector(".labels"));
    fill(labels, labelElements(view.model, box, this.overlays.boxes[box.index].unused, this.#released));
  }

  /** @param {View} view @param {Edge[]} edges */
  #drawEdges(view, edges) {
    retain(this.#edges, edges);
    for (const edge of edges) {
      let path = this.#edges.get(edge);
      if (!path) {
        path = document.createElementNS("http://www.w3.org/2000/svg", "path");
        path.classList.add("edge", edge.captured ? "captured" : "operand");
        path.classList.toggle("main", edge.main);
        path.dataset.value = view.model.values[edge.value].name;
        this.#edges.set(edge, this.#edgeLayer.appendChild(path));
      }
      const course = pathThrough(route(edge));
      if (path.getAttribute("d") !== course) path.setAttribute("d", course);
      const active = view.isActive(edge);
      // Last is on top, where it shows over the edges that share its lane.
      if (active && !path.classList.contains("active")) this.#edgeLayer.append(path);
      path.classList.toggle("active", active);
      path.classList.toggle("released", this.#released.has(edge.value));
    }
  }
}

/** Of the edges that leave the area down one lane, one stands for all. @param {View} view @param {Rect} area */
function edgesThrough({ scene, selection }, area) {
  const passing = new Set();
  return scene.edges.filter((edge) => {
    if (!mayCross(edge, area)) return false;
    const { lane, from, to, value } = edge;
    const isHome = to.x === to.home.x && to.y === to.home.y;
    const leaves = lane && lane.bottom > area.y + area.height;
    if (!leaves || !isHome || (selection.has(to) && !selection.has(from))) return true;
    return !passing.has(value) && passing.add(value);
  });
}

/** Those that get elements: all, or else the ones between boxes in view. @param {Edge[]} edges @param {Set<Box>} boxes */
function foremost(edges, boxes) {
  if (edges.length <= MOST_EDGES) return edges;
  return edges.filter(({ from, to }) => boxes.has(from) && boxes.has(to)).slice(0, MOST_EDGES);
}

/** Remove the elements of all other keys. @template K @param {Map<K, Element>} elements @param {K[]} keys */
function retain(elements, keys) {
  const wanted = new Set(keys);
  for (const [key, made] of elements) {
    if (wanted.has(key)) continue;
    made.remove();
    elements.delete(key);
  }
}
