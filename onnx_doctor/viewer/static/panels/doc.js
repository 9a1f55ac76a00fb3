// An operator's schema, in a dialog.

import { byId, element, fill, typedById } from "../dom.js";
import { markdown } from "./markdown.js";
import { field, section } from "./sections.js";

/** @param {OperatorFacts} operator */
export function showDoc({ name, domain, doc }) {
  if (!doc) return;
  fill(byId("doc-title"), [name, element("span", "muted", `${domain}, version ${doc.version}`)]);
  fill(byId("doc-body"), [
    element("section", "", ...markdown(doc.text)),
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
  return field(element("b", "", name), element("code", "muted", note), ...markdown(text));
}
