// Chooses the inspector's page for what is selected.

import { byId, fill } from "../dom.js";
import { boxesPage, graphPage, nodePage, valuePage } from "./details.js";
import { metadataPage } from "./metadata.js";

/** @import { Session } from "../session.js" */

const PAGES = { node: nodePage, value: valuePage, graph: graphPage };

/** @param {Session} session */
export function setUpInspector(session) {
  const inspector = byId("inspector");
  session.on(["scene", "selection"], () => (inspector.scrollTop = 0));
  session.on(["scene", "selection", "facts"], () => fill(inspector, pageFor(session)));
}

/** @param {Session} session */
function pageFor(session) {
  const { view } = session;
  if (!view) return [];
  const context = { session, model: view.model };
  if (!view.subject && view.selection.size) return boxesPage(context, [...view.selection]);
  const subject = view.subject ?? { kind: "graph", id: view.graph };
  return session.showMetadata ? metadataPage(context, subject) : PAGES[subject.kind](context, subject.id);
}
