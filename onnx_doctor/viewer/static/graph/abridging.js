// How a type is made to fit its label.

import { typeText } from "../format.js";

const SYMBOL_LENGTH = { least: 6, most: 60 };

/**
 * If it is longer than `length`: with `≈h/4` for a formula, and then with `D₁` for `DynamicDimension.1`.
 * @param {ValueType} type @param {number} length @returns {ValueType}
 */
export function abridged(type, length) {
  const { shape } = type;
  let shorter = type;
  for (const spell of [String, asInitial]) {
    if (!shape || typeText(shorter).length <= length) break;
    shorter = { ...type, shape: shape.map((dim) => roughly(dim, spell)) };
  }
  return shorter;
}

/** The axes in which two types differ, though they would read the same if abridged. @param {ValueType} type @param {ValueType | null} other */
export function hiddenDifferences({ shape }, other) {
  const spelled = (/** @type {Dimension | undefined} */ dim) =>
    (typeof dim === "object" && dim?.symbol) || "";
  const rough = (/** @type {Dimension} */ dim) =>
    spelled(roughly(dim, String)).replace("≈", "").replace("//", "/");
  return (shape ?? []).flatMap((dim, axis) => {
    // Broadcasting lines axes up from the last.
    const twin = other?.shape?.at(axis - (shape?.length ?? 0)) ?? null;
    return spelled(dim) !== spelled(twin) && rough(dim) === rough(twin) ? [axis] : [];
  });
}

/**
 * With the sizes of some axes in full. To fit, the element type goes, then the other symbols, then the later axes' sizes.
 * @param {ValueType} type @param {number[]} axes @param {number} length @returns {ValueType}
 */
export function withClash(type, axes, length) {
  const keeping = (/** @type {(axis: number) => boolean} */ isKept, element = "") => ({
    element,
    shape: type.shape?.map((dim, axis) => {
      if (!dim || typeof dim === "string") return dim;
      return isKept(axis) ? { ...dim, clashes: axes.includes(axis) } : { symbol: "…" };
    }),
  });
  const choices = [
    keeping(() => true, type.element),
    keeping(() => true),
    keeping((axis) => axes.includes(axis)),
  ];
  return (
    choices.find((each) => typeText(each).length <= length) ?? keeping((axis) => axis === Math.min(...axes))
  );
}

/** A numbered name says little but its number. @param {string} name */
function asInitial(name) {
  const [, initial, number] = /^([a-z])[a-z_.]{7,}(\d+)$/i.exec(name) ?? [];
  return number ? initial + number.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[Number(digit)]) : name;
}

/** @param {Dimension} dim @param {(name: string) => string} spell */
function roughly(dim, spell) {
  if (!dim || typeof dim === "string") return dim;
  if (!dim.about) return { symbol: spell(dim.symbol) };
  const [times, name, over] = dim.about;
  return { symbol: `≈${times === "1" ? "" : `${times}*`}${spell(name)}${over === "1" ? "" : `/${over}`}` };
}

/**
 * The element type goes, if that is enough. Else the longest symbols lose their start, and then it goes too.
 * @param {ValueType} type @param {number} length @returns {ValueType}
 */
export function shortened(type, length) {
  if (!type.shape?.length || typeText(type).length <= length) return type;
  let shorter = { ...type, element: "" };
  if (typeText(shorter).length <= length) return shorter;
  for (const name of [type.element, ""]) {
    for (let most = Math.min(length, SYMBOL_LENGTH.most); most >= SYMBOL_LENGTH.least; most--) {
      shorter = { element: name, shape: type.shape.map((dim) => cut(dim, most)) };
      if (typeText(shorter).length <= length) return shorter;
    }
  }
  return shorter;
}

/** The end of a formula with brackets says nothing, and that of a sum must not pass for all of it. @param {Dimension} dim @param {number} most */
function cut(dim, most) {
  if (!dim || typeof dim === "string" || dim.symbol.length <= most) return dim;
  if (dim.symbol.includes("(")) return { symbol: "…" };
  const sign = /[+*]/.exec(dim.symbol.slice(0, 3 - most))?.[0];
  const mark = (dim.symbol.startsWith("≈") ? "≈…" : "…") + (sign ? `${sign}…` : "");
  return { symbol: mark + dim.symbol.slice(mark.length - most) };
}
