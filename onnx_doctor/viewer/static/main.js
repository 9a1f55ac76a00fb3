// Connects the parts of the page.

import { byId, onClick, typedById } from "./dom.js";
import { setUpControls } from "./graph/controls.js";
import { Drawing } from "./graph/drawing.js";
import { Gestures } from "./graph/gestures.js";
import { listenToKeys } from "./graph/keyboard.js";
import { hostFrom } from "./host.js";
import { setUpInspector } from "./panels/inspector.js";
import { setUpSearch } from "./panels/search.js";
import { setUpSidebar } from "./panels/sidebar.js";
import { setUpToolbar } from "./panels/toolbar.js";
import { Session } from "./session.js";

const host = hostFrom(byId("settings").textContent ?? "");
const stage = byId("stage");
const session = new Session(host, () => ({ width: stage.clientWidth, height: stage.clientHeight }));

setUpToolbar(session);
setUpControls(session, new Drawing(session));
listenToKeys(session, new Gestures(session));
setUpInspector(session);
setUpSidebar(session);
setUpSearch(session);
for (const id of ["doc", "catalogue"]) onClick(`close-${id}`, () => typedById(id, HTMLDialogElement).close());
new ResizeObserver(() => session.emit("geometry")).observe(stage);

if (host.start !== null) session.open(host.start);
