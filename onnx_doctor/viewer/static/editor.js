// The page's side of the VS Code extension, whose own side is `extension/panel.js`.

import { byId } from "./dom.js";

/** @import { Session } from "./session.js" */

const STATE_VERSION = 1;

/** @type {ReturnType<typeof acquireVsCodeApi> | undefined} */
let extension;
/** @type {Map<number, (reply: Reply) => void>} */
const waiting = new Map();
let asked = 0;

function api() {
  return (extension ??= acquireVsCodeApi());
}

/** @param {object} message */
function send(message) {
  api().postMessage(message);
}

/** VS Code keeps it with the tab, maybe while the page's code is upgraded. @type {NonNullable<Host["memory"]>} */
export const editorMemory = {
  read: () => (api().getState()?.version === STATE_VERSION ? api().getState().place : undefined),
  write: (place) => api().setState({ version: STATE_VERSION, place }),
};

/** @type {Ask} */
export async function askEditor(route, query, file) {
  if (file) return { error: "Use the command Open ONNX Model." };
  const id = ++asked;
  send({ id, route, query });
  return new Promise((resolve) => waiting.set(id, resolve));
}

/** @param {Source} source */
export function openSource(source) {
  send({ source });
}

/** @param {Session} session */
export function setUpEditor(session) {
  /** The location of a finding that was clicked in Problems, until the findings are there. */
  let wanted = "";
  const reveal = () => {
    const findings = session.view?.model.findings;
    if (!wanted || !findings) return;
    const finding = findings.find(({ location }) => location === wanted);
    wanted = "";
    if (finding) session.showFinding(finding);
  };
  session.on(["facts"], reveal);
  addEventListener("message", ({ data }) => {
    waiting.get(data.id)?.(data.reply);
    waiting.delete(data.id);
    wanted = data.reveal ?? wanted;
    reveal();
  });

  const followTheme = () => {
    const dark = ["vscode-dark", "vscode-high-contrast"].includes(
      document.body.dataset.vscodeThemeKind ?? "",
    );
    document.documentElement.classList.toggle("dark", dark);
    session.emit("geometry");
  };
  new MutationObserver(followTheme).observe(document.body, { attributeFilter: ["data-vscode-theme-name"] });
  followTheme();

  if (session.host.start === null) byId("backend-tests").click();
}
