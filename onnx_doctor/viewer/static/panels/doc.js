// An operator's schema, in a dialog.

import { byId, element, fill, typedById } from "../dom.js";
import { field, section } from "./sections.js";

/** @param {OperatorFacts} operator */
export function showDoc({ name, domain, doc }) {
  if (!doc) return;
  fill(byId("doc-title"), [name, element("span", "muted", `${domain}, version ${doc.version}`)]);
  fill(byId("doc-body"), [
    element("section", "", ...paragraphs(doc.text)),
    section("Inputs", doc.inputs, itemField),
    section("Outputs", doc.outputs, itemField),
    section("Attributes", doc.attributes, itemField),
    section("Type constraints", doc.constraints, itemField),
  ]);
  typedById("doc", HTMLDialogElement).showModal();
  byId("doc-body").scrollTop = 0;
}

/** @param {DocItem} item */
function itemField({ name, note, text }) {
  return field(element("b", "", name), element("code", "muted", note), ...paragraphs(text));
}

/** Schemas are written in Markdown, of which only code is set apart; links become their text. @param {string} text */
function paragraphs(text) {
  return text.split(/```\w*\n?/).flatMap((block, index) => {
    if (index % 2) return [element("p", "code", block.trimEnd())];
    return block
      .split(/\n\s*\n/)
      .filter((paragraph) => paragraph.trim())
      .map((paragraph) => {
        const unwrapped = paragraph.trim().replace(/\n *(?![\s*|-]|\d+[.)] )/g, " ");
        const plain = unwrapped.replace(
          /\[([^\]]+)\]\([^\s)]*(?:\/|\.md)[^\s)]*\)|\*\*(\w[^*]*)\*\*/g,
          "$1$2",
        );
        const spans = plain.split("`").map((span, odd) => (odd % 2 ? element("code", "", span) : span));
        return element("p", "", ...spans);
      });
  });
}
