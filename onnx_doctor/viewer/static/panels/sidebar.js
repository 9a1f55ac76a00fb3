// The lists beside the graph: findings, parameters and groups.

import { button, byId, element, fill, onClick, titled } from "../dom.js";
import { breakable, bytesText, counted, typeView } from "../format.js";
import { groupsOf } from "../graph/groups.js";
import { collapse } from "../graph/overview.js";
import { worst } from "../model.js";
import { LongList } from "./long-list.js";

/** @import { Group } from "../graph/groups.js" */
/** @import { Model } from "../model.js" */
/** @import { Session } from "../session.js" */

const TABS = ["findings", "parameters", "groups"];
const MOST_LEVELS = 5;

/** @param {Session} session */
export function setUpSidebar(session) {
  // Until the user picks a tab, an empty list of findings makes way for the parameters.
  let picked = false;
  for (const name of TABS) {
    onClick(`${name}-tab`, () => {
      picked = true;
      chooseTab(name);
    });
  }
  session.on(["scene", "facts"], () => {
    if (!picked) chooseTab(session.view?.model.findings?.length === 0 ? "parameters" : "findings");
  });
  setUpFindings(session);
  setUpParameters(session);
  setUpGroups(session);
}

/** @param {string} chosen */
function chooseTab(chosen) {
  for (const name of TABS) {
    byId(`${name}-tab`).ariaSelected = String(name === chosen);
    byId(name).hidden = name !== chosen;
  }
}

/** @param {string} tab @param {number | undefined} count */
function showCount(tab, count, className = "") {
  const view = element("span", `count ${className}`, count?.toLocaleString("en-US"));
  fill(byId(`${tab}-count`), [count !== undefined && view]);
}

/** @param {Finding} finding */
export function findingTitle({ severity, code, rule }) {
  const mark = titled(element("span", `severity ${severity}`, code), severity);
  return element("div", "line", mark, element("span", "muted", rule));
}

/** @param {Session} session */
function setUpFindings(session) {
  const list = new LongList(byId("findings"), 98, (/** @type {Finding} */ finding) => {
    const row = button(
      "item finding",
      () => session.showFinding(finding),
      findingTitle(finding),
      element("div", "message", breakable(finding.message)),
      element("div", "location", element("bdi", "", finding.location)),
    );
    return titled(row, `${finding.message}\n${finding.location}`);
  });
  session.on(["scene", "facts"], () => {
    const { findings, checkFailed } = session.view?.model ?? {};
    list.show(findings ?? [], findings ? "No findings." : checkFailed ? "The check failed." : "Checking…");
    showCount("findings", findings?.length, worst(list.items));
  });
}

/** @param {Session} session */
function setUpParameters(session) {
  const list = new LongList(byId("parameters"), 62, (/** @type {{model: Model, value: number}} */ item) => {
    const { name, storage, bytes, graph } = item.model.values[item.value];
    const row = button(
      "item parameter",
      () => session.reveal({ kind: "value", id: item.value }, { stay: true }),
      element("div", "line", element("span", "name", name), graph !== session.view?.graph && tag("captured")),
      element("div", "line", typeView(item.model.type(item.value, item.model.structure.declared))),
      element(
        "div",
        "line muted",
        element("span", "", storage),
        typeof bytes === "number" && bytesText(bytes),
      ),
    );
    return titled(row, `${name}\n${storage}`);
  });
  session.on(["scene"], () => {
    if (!session.view) return;
    const { model, graph } = session.view;
    const items = model.parameters(graph).map((value) => ({ model, value }));
    list.show(items, "This graph has no initializers.");
    showCount("parameters", items.length);
  });
}

/** @param {string} text */
export function tag(text) {
  return element("span", "tag", text);
}

/** @param {Session} session */
function setUpGroups(session) {
  const list = new LongList(byId("group-list"), 26, (/** @type {Group} */ { path, name, depth, size }) => {
    const toggle = () => session.change("scene", (view) => view.toggleGroup(path));
    const row = button(
      "item scope",
      toggle,
      element("span", "name", name),
      element("span", "muted", `${size}`),
    );
    row.ariaExpanded = String(!session.view?.grouping.collapsed.has(path));
    row.style.paddingLeft = `${12 + 14 * depth}px`;
    return titled(row, `${path}: ${counted(size, "node")}`);
  });
  session.on(["scene"], () => {
    if (!session.view) return;
    const { model, graph } = session.view;
    const { collapsed } = session.view.grouping;
    const groups = groupsOf(model, graph);
    let hiddenBelow = Infinity;
    const shown = groups.filter(({ path, depth }) => {
      if (depth > hiddenBelow) return false;
      hiddenBelow = collapsed.has(path) ? depth : Infinity;
      return true;
    });
    list.show(shown, "No node here is named with a scope, as in /encoder/layer.0/MatMul.");
    showLevels(session, groups);
  });
}

/** Buttons that collapse every group from some depth down. @param {Session} session @param {Group[]} groups */
function showLevels(session, groups) {
  const levels = groups.reduce((most, { depth }) => Math.max(most, depth + 1), 0);
  const collapseFrom = (/** @type {number} */ level) => () =>
    session.change("scene", (view) => {
      view.regroup(
        collapse(
          view.model,
          view.graph,
          groups.filter(({ depth }) => depth >= level),
        ),
      );
      view.camera.open();
    });
  byId("levels").hidden = !levels;
  fill(byId("levels"), [
    element("span", "muted", "Level"),
    ...Array.from({ length: Math.min(levels, MOST_LEVELS) }, (_, level) =>
      titled(button("small", collapseFrom(level), `${level + 1}`), `Collapse to level ${level + 1}`),
    ),
    button("small", collapseFrom(Infinity), "Expand all"),
  ]);
}
