// Keeps the place in the URL, for Back, Forward, reload and links. A picked file is kept in the history's state.

import { placeOf } from "./place.js";

/** @import { Place } from "./place.js" */
/** @import { Session } from "./session.js" */

/** What the URL says after `#`. */
export function addressFields() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Place} place @param {Host} host */
function fieldsOf({ model, trail, subject, inferred }, host) {
  const fields = new URLSearchParams();
  if (typeof model !== "string") fields.set("file", model.name);
  else if (model !== host.start) fields.set("model", model);
  for (const { graph, owner } of trail)
    fields.append("graph", owner === null ? `${graph}` : `${graph}.${owner}`);
  if (subject) fields.set(subject.kind, `${subject.id}.${subject.name}`);
  if (inferred) fields.set("shapes", "inferred");
  return fields;
}

/** @param {Session} session @returns {Place | null} */
function placeInAddress({ host, view }) {
  const fields = addressFields();
  const [open, kept] = [view?.model.ref, history.state];
  const isOpen = open instanceof File && open.name === kept?.name && open.lastModified === kept.lastModified;
  const model = isOpen ? open : (kept ?? fields.get("model") ?? host.start);
  if (model === null) return null;
  const trail = fields.getAll("graph").map((step) => {
    const [graph, owner = null] = step.split(".").map(Number);
    return { graph, owner };
  });
  const kind = fields.has("node") ? "node" : "value";
  const [, id, name] = /^(\d+)\.(.*)/s.exec(fields.get(kind) ?? "") ?? [];
  return {
    model,
    trail,
    subject: id ? { kind, id: Number(id), name } : null,
    inferred: fields.has("shapes"),
  };
}

/** Open what the URL names, and keep it up to date from then on. @param {Session} session */
export function followAddress(session) {
  let { jumps } = session;
  const write = () => {
    if (!session.view) return;
    const place = placeOf(session.view);
    const fields = fieldsOf(place, session.host);
    const { theme } = document.documentElement.dataset;
    if (theme) fields.set("theme", theme);
    const file = place.model instanceof File ? place.model : null;
    const isJump = session.jumps !== jumps;
    jumps = session.jumps;
    if (`${fields}` === `${addressFields()}` && !(file && isJump)) return;
    history[isJump ? "pushState" : "replaceState"](file, "", `#${fields}`);
  };
  const read = () => {
    const place = placeInAddress(session);
    if (place) session.visit(place);
  };
  session.on(["scene", "selection", "facts"], write);
  new MutationObserver(write).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  addEventListener("popstate", read);
  read();
}
