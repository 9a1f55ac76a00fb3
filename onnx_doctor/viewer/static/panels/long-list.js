// A scrolling list of any length: only the rows in view exist.

import { element } from "../dom.js";

const OVERSCAN = 4;

/** @template Item */
export class LongList {
  /** @type {Item[]} */
  items = [];
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #sheet = element("div", "sheet");
  #active = -1;

  /** @param {HTMLElement} port @param {number} rowHeight @param {(item: Item) => HTMLElement} rowView */
  constructor(port, rowHeight, rowView) {
    this.port = port;
    this.rowHeight = rowHeight;
    this.rowView = rowView;
    port.append(this.#sheet);
    port.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(port);
  }

  /** @param {Item[]} items @param {string} whenEmpty */
  show(items, whenEmpty) {
    const focused = [...this.#rows].find(([, row]) => row === document.activeElement)?.[0];
    this.items = items;
    this.#rows.clear();
    this.#sheet.replaceChildren(items.length ? "" : element("p", "empty", whenEmpty));
    this.#sheet.style.height = `${items.length * this.rowHeight}px`;
    this.#draw();
    if (focused !== undefined) this.#rows.get(focused)?.focus({ preventScroll: true });
  }

  /** Let a text field's arrow keys move through the rows, and Enter click one. @param {HTMLInputElement} field */
  driveFrom(field) {
    this.#active = 0;
    field.addEventListener("input", () => this.#activate(0));
    field.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.#activate(Math.max(0, Math.min(this.#active + step, this.items.length - 1)));
      if (!step) this.#rows.get(this.#active)?.click();
    });
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    const top = index * this.rowHeight;
    const least = top + this.rowHeight - this.port.clientHeight;
    this.port.scrollTop = Math.min(Math.max(this.port.scrollTop, least), top);
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.port;
    const first = Math.max(Math.floor(scrollTop / this.rowHeight) - OVERSCAN, 0);
    const end = Math.min(
      Math.ceil((scrollTop + clientHeight) / this.rowHeight) + OVERSCAN,
      this.items.length,
    );
    for (const [index, row] of this.#rows) {
      if (first <= index && index < end) continue;
      row.remove();
      this.#rows.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      let row = this.#rows.get(index);
      if (!row) {
        row = this.rowView(this.items[index]);
        row.style.top = `${index * this.rowHeight}px`;
        row.style.height = `${this.rowHeight}px`;
        this.#rows.set(index, this.#sheet.insertBefore(row, this.#rows.get(index + 1) ?? null));
      }
      row.classList.toggle("active", index === this.#active);
    }
  }
}
