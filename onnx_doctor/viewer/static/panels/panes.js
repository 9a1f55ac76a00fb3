// When the sidebar and the inspector are open. Each takes room only while it has something to say.

import { byId, element, fill, onClick, within } from "../dom.js";
import { worst } from "../model.js";

/** @import { Session } from "../session.js" */

/** Repeated in panes.css. */
const NARROW = "(width < 900px)";

/** @param {Session} session */
export function setUpPanes(session) {
  const narrow = matchMedia(NARROW);
  /** Null until the user opens or closes it. @type {boolean | null} */
  let wantsSidebar = null;
  /** Whether the inspector describes the graph while nothing is selected. */
  let wantsDetails = false;

  const update = () => {
    const { view, showMetadata } = session;
    const findings = view?.model.findings ?? [];
    const isUrgent = (worst(findings) ?? "info") !== "info" || Boolean(view?.model.checkFailed);
    const hasSidebar = wantsSidebar ?? (isUrgent && !narrow.matches);
    const hasInspector = Boolean(
      view && (view.subject || view.selection.size || showMetadata || wantsDetails),
    );
    byId("sidebar").hidden = !hasSidebar;
    byId("toggle-sidebar").ariaExpanded = String(hasSidebar);
    byId("inspector").hidden = !hasInspector;
    byId("details").ariaPressed = String(wantsDetails);
    const count = element("span", `badge ${worst(findings)}`, `${findings.length}`);
    fill(byId("unseen"), [!hasSidebar && findings.length > 0 && count]);
    session.adapt();
  };
  const setSidebar = (/** @type {boolean | null} */ wanted) => {
    wantsSidebar = wanted;
    update();
  };

  onClick("toggle-sidebar", () => setSidebar(Boolean(byId("sidebar").hidden)));
  onClick("details", () => {
    wantsDetails = !wantsDetails;
    if (wantsDetails) session.change("selection", (view) => view.select([]));
    update();
  });
  // In a narrow window the sidebar lies over what its rows lead to.
  byId("sidebar").addEventListener("click", (event) => {
    if (narrow.matches && within(event, ".finding, .parameter")) setSidebar(null);
  });
  narrow.addEventListener("change", () => setSidebar(wantsSidebar && null));
  session.on(["scene", "selection", "facts"], update);
  new ResizeObserver(update).observe(byId("stage"));
}
