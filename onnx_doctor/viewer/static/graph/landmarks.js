// Names that keep their size when the graph is only sketched: of groups and ports, and of its main parts.

import { addTo } from "../collections.js";
import { byId, element, fill } from "../dom.js";
import { bounds, overlap } from "./geometry.js";
import { enclosing, groupsOf } from "./groups.js";
import { mainParts } from "./overview.js";

/** @import { Overlay } from "./overlays.js" */
/** @import { View } from "./view.js" */

const HEIGHT = 16;
const ADVANCE = 7;
const LONGEST = 220;
const MOST = 200;

export class Landmarks {
  #layer = byId("landmarks");
  /** @type {WeakMap<Scene, {name: string, area: Rect}[]>} */
  #parts = new WeakMap();

  /** @param {View} view @param {Box[] | null} sketched The boxes in view, unless they have elements. @param {Overlay[]} overlays */
  draw(view, sketched, overlays) {
    if (!sketched) return this.#layer.replaceChildren();
    const { x, y, zoom, frame } = view.camera;
    /** @type {Rect[]} */
    const taken = [];
    /** Nothing, if it would hide another. @param {string} name @param {number} middle @param {number} top @param {string} kind */
    const mark = (name, middle, top, kind) => {
      const width = widthOf(name);
      const spot = { x: middle - width / 2, y: top, width, height: HEIGHT - 1 };
      if (taken.length >= MOST || taken.some((other) => overlap(other, spot))) return null;
      taken.push(spot);
      const made = element("div", `landmark ${kind}`, element("bdi", "", name));
      made.style.translate = `${spot.x}px ${top}px`;
      made.style.width = `${width}px`;
      return made;
    };
    const boxes = ["group", "input", "output"].flatMap((kind) => sketched.filter((box) => box.kind === kind));
    const parts = this.#partsOf(view).filter(
      ({ area }) => (area.y + area.height) * zoom + y > HEIGHT && area.y * zoom + y < frame.height,
    );
    const left = Math.min(...parts.map(({ area }) => area.x * zoom + x));
    fill(this.#layer, [
      ...parts.map(({ name, area }) => {
        const middle = Math.max(left - HEIGHT - widthOf(name) / 2, widthOf(name) / 2);
        const top = Math.max(area.y * zoom + y, 0);
        const made = mark(name, middle, top, "part");
        made?.style.setProperty(
          "--span",
          `${Math.min((area.y + area.height) * zoom + y, frame.height) - top - 2}px`,
        );
        return made;
      }),
      ...boxes.map((box) => {
        const top = (box.y + box.height / 2) * zoom + y - HEIGHT / 2;
        const made = mark(box.title, (box.x + box.width / 2) * zoom + x, top, "");
        made?.style.setProperty("--tint", overlays[box.index].tint);
        return made;
      }),
    ]);
  }

  /** Where the operators of each main part are. @param {View} view */
  #partsOf({ model, graph, scene }) {
    const known = this.#parts.get(scene);
    if (known) return known;
    const parts = new Map(mainParts(groupsOf(model, graph)).map((part) => [part.path, part]));
    const onSpine = new Set(scene.spine);
    /** @type {Map<string, Box[]>} */
    const members = new Map();
    for (const box of scene.boxes.filter(({ kind }) => kind === "operator")) {
      const path = enclosing(model.nodes[box.nodes[0]].group).find((each) => parts.has(each));
      if (path) addTo(members, path, box);
    }
    const found = [...members].map(([path, boxes]) => {
      // Side computations sink to their readers, which may be far down in another part.
      const main = boxes.filter((box) => onSpine.has(box));
      const { y, height } = bounds(main.length ? main : boxes);
      return { name: parts.get(path)?.name ?? "", area: { ...bounds(boxes), y, height } };
    });
    this.#parts.set(
      scene,
      found.sort((a, b) => b.area.height - a.area.height),
    );
    return found;
  }
}

/** @param {string} name */
function widthOf(name) {
  return Math.min(name.length * ADVANCE + 12, LONGEST);
}
