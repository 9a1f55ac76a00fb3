// The dialog that lists the large decoders and onnx's backend tests.

import { matcher } from "../collections.js";
import { button, byId, element, onClick, typedById } from "../dom.js";
import { counted, errorText } from "../format.js";
import { LongList } from "./long-list.js";
import { tag } from "./sidebar.js";

/** @import { Session } from "../session.js" */

/** @param {Session} session @param {NonNullable<Host["backendTests"]>} backendTests */
export function setUpCatalogue(session, backendTests) {
  const dialog = typedById("catalogue", HTMLDialogElement);
  const field = typedById("test-search", HTMLInputElement);
  const progress = typedById("test-progress", HTMLProgressElement);
  const status = byId("test-status");
  /** @type {BackendTest[]} */
  let tests = [];
  /** @type {"wanted" | "collecting" | "complete"} */
  let state = "wanted";

  const list = new LongList(byId("tests"), 30, (/** @type {BackendTest} */ { id, name, model, category }) => {
    const open = () => {
      dialog.close();
      session.open(id);
    };
    const modelName = model !== name && element("span", "muted", model);
    return button("item match", open, element("span", "name", name), modelName, tag(category));
  });

  function filter() {
    const found = search(tests, field.value);
    list.show(found, state === "complete" ? "Nothing matches." : "");
    if (state === "complete") status.textContent = counted(found.length, "test");
  }

  async function load() {
    state = "collecting";
    status.textContent = "Collecting onnx's test cases. This is done once.";
    try {
      tests = await backendTests(({ done, total, ready }) => {
        progress.hidden = false;
        if (total) progress.value = done / total;
        if (tests.length) return;
        tests = ready;
        filter();
      });
      state = "complete";
      filter();
    } catch (error) {
      state = "wanted";
      status.textContent = errorText(error);
    }
    progress.hidden = true;
  }

  field.addEventListener("input", filter);
  list.driveFrom(field);
  onClick("backend-tests", () => {
    dialog.showModal();
    field.select();
    if (state === "wanted") load();
  });
}

/** Those that a word names exactly come first, with or without `test_`. @param {BackendTest[]} tests @param {string} query */
function search(tests, query) {
  const matches = matcher(query);
  const words = query.toLowerCase().split(/\s+/);
  const exact = new Set(words.flatMap((word) => [word, `test_${word}`]));
  const rank = (/** @type {BackendTest} */ { name, model }) =>
    exact.has(name.toLowerCase()) || exact.has(model.toLowerCase()) ? 0 : 1;
  return tests
    .filter(({ name, model, category }) => matches(`${name} ${model} ${category}`))
    .sort((a, b) => rank(a) - rank(b));
}
