// The dialog that lists onnx's backend tests.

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
  /** @type {BackendTest[] | null} */
  let tests = null;
  let loading = false;

  const list = new LongList(byId("tests"), 30, (/** @type {BackendTest} */ { id, name, model, category }) => {
    const open = () => {
      dialog.close();
      session.open(id);
    };
    const modelName = model !== name && element("span", "muted", model);
    return button("item match", open, element("span", "name", name), modelName, tag(category));
  });

  function filter() {
    if (!tests) return;
    const matches = matcher(field.value);
    const found = tests.filter(({ name, model, category }) => matches(`${name} ${model} ${category}`));
    list.show(found, "Nothing matches.");
    status.textContent = counted(found.length, "test");
  }

  async function load() {
    loading = true;
    status.textContent = "Collecting onnx's test cases. This is done once.";
    try {
      tests = await backendTests((done, total) => {
        progress.hidden = false;
        if (total) progress.value = done / total;
      });
      filter();
    } catch (error) {
      status.textContent = errorText(error);
    }
    progress.hidden = true;
    loading = false;
  }

  field.addEventListener("input", filter);
  list.driveFrom(field);
  onClick("backend-tests", () => {
    dialog.showModal();
    field.select();
    if (!tests && !loading) load();
  });
}
