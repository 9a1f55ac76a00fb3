// The Markdown that operators' schemas are written in. Links become their text.

import { element } from "../dom.js";

const ITEM = /^( *)([*+-]|\d+[.)]) +/;
const FENCE = /^ *```/;
const TABLE_RULE = /^ *\|? *:?-{2,}[-:| ]*$/;
const SPAN =
  /`+([^`]+)`+|\\([[\]<>|*_])|\[([^\]]+)\]\([^\s)]*(?:\/|\.md)[^\s)]*\)|(?<![\w*])(\*\*?)(\w[^*]*?(?<! ))\4(?![\w*])|<br\/?>/g;

/** @param {string} line */
function indentOf(line) {
  return line.search(/\S/);
}

/** @param {string} text */
export function markdown(text) {
  const lines = text.split("\n");
  /** @type {HTMLElement[]} */
  const blocks = [];
  /** The lines from the next one on, for as long as they pass a test. @param {(line: string) => boolean} test */
  const take = (test) => {
    const end = lines.findIndex((line) => !test(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  /** Where the text of the last list item starts. What is indented well beyond that is code. */
  let margin = 0;
  for (let first; (first = lines.shift()) !== undefined;) {
    const item = ITEM.exec(first);
    if (!first.trim()) continue;
    if (indentOf(first) < margin) margin = 0;
    const isCode = (/** @type {string} */ line) => indentOf(line) >= margin + 4 && !FENCE.test(line);
    if (FENCE.test(first)) {
      blocks.push(code(take((line) => !FENCE.test(line))));
      lines.shift();
    } else if (first.includes("|") && TABLE_RULE.test(lines[0] ?? "")) {
      blocks.push(table(first, take((line) => line.includes("|")).slice(1)));
    } else if (isCode(first) && !item) {
      blocks.push(code([first, ...take((line) => !line.trim() || isCode(line))]));
    } else {
      margin = item ? item[0].length : margin;
      const goesOn = (/** @type {string} */ line) =>
        Boolean(line.trim()) && !isCode(line) && ![ITEM, FENCE, /^ *\|/].some((start) => start.test(line));
      const words = [first.replace(ITEM, ""), ...take(goesOn)].map((line) => line.trim()).join(" ");
      blocks.push(item ? listItem(item[1].length, item[2], words) : paragraph(words));
    }
  }
  return blocks;
}

/** @param {string} words */
function paragraph(words) {
  const title = /^#+ (.*)/.exec(words);
  return element("p", "", ...(title ? [element("b", "", title[1])] : spans(words)));
}

/** @param {number} indent @param {string} marker @param {string} words */
function listItem(indent, marker, words) {
  const made = element("p", "list-item", ...spans(words));
  made.dataset.marker = /\d/.test(marker) ? marker : "•";
  made.style.marginLeft = `${indent + 3}ch`;
  return made;
}

/** @param {string[]} lines */
function code(lines) {
  const indent = Math.min(...lines.map(indentOf).filter((each) => each >= 0));
  return element(
    "pre",
    "",
    lines
      .map((line) => line.slice(indent))
      .join("\n")
      .trimEnd(),
  );
}

/** @param {string} head @param {string[]} body */
function table(head, body) {
  const row = (/** @type {string} */ line, /** @type {"th" | "td"} */ tag) => {
    const cells = line.replace(/^ *\||\| *$/g, "").split(/(?<!\\)\|/);
    return element("tr", "", ...cells.map((cell) => element(tag, "", ...spans(cell.trim()))));
  };
  return element("table", "", row(head, "th"), ...body.map((line) => row(line, "td")));
}

/** @param {string} text */
function spans(text) {
  /** @type {(string | HTMLElement)[]} */
  const parts = [];
  let done = 0;
  for (const { 0: all, 1: quoted, 2: escaped, 3: link, 4: stars, 5: stressed, index } of text.matchAll(
    SPAN,
  )) {
    parts.push(text.slice(done, index));
    if (quoted) parts.push(element("code", "", quoted));
    else if (stressed) parts.push(element(stars === "*" ? "i" : "b", "", stressed));
    else parts.push(escaped ?? link ?? element("br", ""));
    done = index + all.length;
  }
  return [...parts, text.slice(done)];
}
