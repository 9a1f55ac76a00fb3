// Connects the parts of the page.

import { followAddress } from "./address.js";
import { byId, onClick, typedById } from "./dom.js";
import { setUpEditor } from "./editor.js";
import { followFile, followMemory } from "./follow.js";
import { setUpControls } from "./graph/controls.js";
import { Drawing } from "./graph/drawing.js";
import { Gestures } from "./graph/gestures.js";
import { listenToKeys } from "./graph/keyboard.js";
import { setUpLegend } from "./graph/legend.js";
import { Minimap } from "./graph/minimap.js";
import { hostFrom } from "./host.js";
import { setUpInspector } from "./panels/inspector.js";
import { setUpPanes } from "./panels/panes.js";
import { setUpSearch } from "./panels/search.js";
import { setUpSidebar } from "./panels/sidebar.js";
import { setUpToolbar } from "./panels/toolbar.js";
import { Session } from "./session.js";

const host = hostFrom(byId("settings").textContent ?? "");
const stage = byId("stage");
const session = new Session(host, () => {
  const { left, width, height } = stage.getBoundingClientRect();
  return { left, width, height, window: `${innerWidth}×${innerHeight}` };
});

setUpToolbar(session);
setUpPanes(session);
const drawing = new Drawing(session);
new Minimap(session, drawing);
setUpControls(session);
setUpLegend(session, drawing);
listenToKeys(session, new Gestures(session), drawing);
setUpInspector(session);
setUpSidebar(session);
setUpSearch(session);
if (host.inEditor) setUpEditor(session);
followFile(session);
for (const id of ["doc", "catalogue"]) onClick(`close-${id}`, () => typedById(id, HTMLDialogElement).close());

// An editor's page has no URL of its own.
if (host.memory) followMemory(session, host.memory);
else followAddress(session);
