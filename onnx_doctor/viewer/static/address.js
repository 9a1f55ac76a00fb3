// Gives each entry of the browser's history its place. The URL says enough of it for a link.

/** @import { Session } from "./session.js" */

/** What the URL says after `#`. */
export function addressFields() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Session} session @param {NonNullable<Session["view"]>} view */
function fieldsOf({ host }, { model, subject }) {
  const { ref, trail, nodes, values } = model;
  const fields = new URLSearchParams();
  if (typeof ref !== "string") fields.set("file", ref.name);
  else if (ref !== host.start) fields.set("model", ref);
  for (const { graph, owner } of trail.slice(1))
    fields.append("graph", owner === null ? `${graph}` : `${graph}.${owner}`);
  if (subject) {
    const { name } = (subject.kind === "node" ? nodes : values)[subject.id];
    fields.set(subject.kind, `${subject.id}.${name}`);
  }
  if (subject || trail.length > 1) fields.set("edition", model.structure.edition);
  if (model.inferred) fields.set("shapes", "inferred");
  const { theme } = document.documentElement.dataset;
  if (theme) fields.set("theme", theme);
  return fields;
}

/** @param {ModelRef} model @returns {Place} */
function placeInAddress(model) {
  const fields = addressFields();
  const trail = fields.getAll("graph").map((step) => {
    const [graph, owner = null] = step.split(".").map(Number);
    return { graph, owner };
  });
  const kind = fields.has("node") ? "node" : "value";
  const [, id, name] = /^(\d+)\.(.*)/s.exec(fields.get(kind) ?? "") ?? [];
  return {
    model,
    edition: fields.get("edition") ?? "",
    names: id ? { [`${kind} ${id}`]: name } : {},
    trail,
    arrangements: id ? [{ graph: trail.at(-1)?.graph ?? 0, subject: { kind, id: Number(id) } }] : [],
    inferred: fields.has("shapes"),
  };
}

/** Open what the history or the URL names, and keep both up to date from then on. @param {Session} session */
export function followAddress(session) {
  /**
   * By the id in each entry's state. They stay out of the state itself, where a File does not outlive Back.
   * @type {Map<number, Place | null>}
   */
  const places = history.state?.places ?? new Map();
  /** The id of the entry that is shown, or null while the page is on its way to one. @type {number | null} */
  let entry = null;
  let { jumps } = session;

  const write = () => {
    if (!session.view || entry === null) return;
    const fields = fieldsOf(session, session.view);
    const isJump = session.jumps !== jumps;
    jumps = session.jumps;
    const isOtherModel = isJump && session.left && session.left.model !== session.view.model.ref;
    if (`${fields}` === `${addressFields()}` && !isOtherModel) return;
    if (isJump) {
      places.set(entry, session.left);
      entry = Math.random();
    }
    history[isJump ? "pushState" : "replaceState"]({ entry }, "", `#${fields}`);
  };
  const read = async () => {
    if (entry !== null) places.set(entry, session.place);
    entry = null;
    const id = history.state?.entry ?? Math.random();
    history.replaceState({ entry: id }, "");
    const [file, model] = [addressFields().get("file"), addressFields().get("model") ?? session.host.start];
    const place = places.get(id) ?? (file || model === null ? null : placeInAddress(model));
    if (place) await session.visit(place);
    else if (file) session.report(`The browser has not kept ${file}. Open it again.`);
    if (history.state?.entry !== id) return;
    entry = id;
    if (place) write();
  };
  session.on(["scene", "selection", "facts"], write);
  new MutationObserver(write).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  addEventListener("popstate", read);
  addEventListener("beforeunload", () => {
    if (entry !== null) places.set(entry, session.place);
    history.replaceState({ ...history.state, places }, "");
  });
  read();
}
