// The toolbar: commands, counts, progress and errors.

import { addressFields } from "../address.js";
import { byId, onClick, typedById } from "../dom.js";
import { counted } from "../format.js";
import { RUNS } from "../graph/runs.js";
import { setUpCatalogue } from "./catalogue.js";

/** @import { Session } from "../session.js" */

/** @param {Session} session */
export function setUpToolbar(session) {
  const { repository, backendTests } = session.host;
  if (repository) typedById("logo", HTMLAnchorElement).href = repository;
  if (backendTests) {
    setUpOpening(session);
    setUpCatalogue(session, backendTests);
  }
  onClick("refresh-shapes", () => session.refreshShapes());
  onClick("refresh-positions", () => session.change("scene", (view) => view.shuffle()));
  onClick("refresh-metadata", () => session.refreshMetadata());
  onClick("metadata", () => session.toggleMetadata());
  onClick("dismiss", () => session.dismiss());
  const colouring = typedById("colouring", HTMLSelectElement);
  const standard = [...colouring.options];
  colouring.addEventListener("change", () => session.colourBy(colouring.value));
  // After a choice with the pointer, the keys go back to the graph.
  let byPointer = false;
  colouring.addEventListener("pointerdown", () => (byPointer = true));
  colouring.addEventListener("keydown", () => (byPointer = false));
  colouring.addEventListener("change", () => byPointer && byId("stage").focus());
  session.on(["scene"], () => {
    const targets = session.view?.model.structure.targets ?? [];
    const choices = targets.map((target) => new Option(`Colour by placement on ${target}`, target));
    const runs = Object.keys(session.view?.model.structure.runs ?? {});
    colouring.replaceChildren(
      ...standard,
      ...choices,
      ...runs.map((run) => new Option(RUNS[run].choice, run)),
    );
  });
  session.on(["scene", "facts"], () => (colouring.value = session.colouring));
  if (!session.host.inEditor) setUpTheme(session);
  session.on(["scene", "facts"], () => showModel(session));
  session.on(["status"], () => showStatus(session));
}

/** @param {Session} session */
function setUpOpening(session) {
  const picker = typedById("file", HTMLInputElement);
  const openFirst = (/** @type {FileList | null | undefined} */ files) =>
    files?.length && session.open(files[0]);
  byId("opening").hidden = false;
  byId("welcome").hidden = session.host.start !== null;
  onClick("open", () => picker.click());
  picker.addEventListener("change", () => {
    openFirst(picker.files);
    picker.value = "";
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    openFirst(event.dataTransfer?.files);
  });
  for (const demo of ["relu", "transformer"]) onClick(`demo-${demo}`, () => session.open(`demo/${demo}`));
}

/** The system's theme, until the user picks one. @param {Session} session */
function setUpTheme(session) {
  const { classList, dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const choose = (/** @type {boolean} */ dark) => {
    classList.toggle("dark", dark);
    session.emit("geometry");
  };
  const update = () => choose(dataset.theme ? dataset.theme === "dark" : system.matches);
  dataset.theme = addressFields().get("theme") ?? "";
  update();
  system.addEventListener("change", update);
  onClick("theme", () => {
    dataset.theme = classList.contains("dark") ? "light" : "dark";
    update();
  });
}

/** @param {Session} session */
function showModel({ view, showMetadata }) {
  if (!view) return;
  const { model, graph } = view;
  const { nodes, inputs, captures, outputs } = model.graphs[graph];
  document.title = `${model.structure.name} · ONNX Doctor`;
  typedById("commands", HTMLFieldSetElement).disabled = false;
  byId("welcome").hidden = true;
  byId("metadata").ariaPressed = String(showMetadata);
  byId("counts").textContent = [
    counted(nodes.length, "node"),
    counted([...inputs, ...captures].filter((value) => !model.values[value].storage).length, "input"),
    counted(outputs.length, "output"),
    counted(model.parameters(graph).length, "initializer"),
    model.inferred ? "inferred shapes" : "declared shapes",
  ].join(" · ");
}

/** @param {Session} session */
function showStatus({ tasks, error, notice }) {
  document.body.ariaBusy = String(tasks.size > 0);
  byId("progress").textContent = [...tasks].map(({ text }) => `${text}…`).join(" ");
  byId("error").hidden = !error && !notice;
  byId("error").classList.toggle("notice", !error);
  byId("error-text").textContent = error || notice;
}
