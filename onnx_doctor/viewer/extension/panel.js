// Shows the viewer's page in a panel, and carries its questions to onnx-doctor. Its other half is `static/editor.js`.

const vscode = require("vscode");
const { connect } = require("./program.js");

/**
 * @typedef {object} Content
 * @property {vscode.Uri} [file]
 * @property {string} [start] The model to show where there is no file. Without either, the catalogue opens.
 * @property {(route: string, reply: Reply) => unknown} [onReply] Runs before the page gets it.
 * @property {(source: Source) => unknown} [onSource] The user wants to see a finding's source line.
 */

/** VS Code hides why an editor has failed, so the panel says it. @param {vscode.WebviewPanel} panel @param {Content} content */
async function showPage(panel, content) {
  const { webview } = panel;
  await connectPage(panel, content).catch((/** @type {Error} */ { message }) => {
    const settings = `command:workbench.action.openSettings?${encodeURIComponent('"onnxDoctor.path"')}`;
    const lines = message.replace(/[&<]/g, (mark) => `&#${mark.charCodeAt(0)};`).split("\n");
    webview.options = { enableCommandUris: ["workbench.action.openSettings"] };
    webview.html = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'">
      <h2>${lines[0]}</h2><p>${lines.slice(1).join("<p>")}<p><a href="${settings}">Open Settings</a>`;
  });
}

/** @param {vscode.WebviewPanel} panel @param {Content} content */
async function connectPage(panel, { file, start, onReply, onSource }) {
  const { webview } = panel;
  let closed = false;
  panel.onDidDispose(() => (closed = true));
  const { connection } = await connect(file);
  if (closed) return connection.close();
  panel.onDidDispose(() => connection.close());
  webview.onDidReceiveMessage(async ({ id, route, query, source }) => {
    if (source) return onSource?.(source);
    const reply = await connection.ask(route, query);
    if (!closed) await onReply?.(route, reply);
    if (!closed) webview.postMessage({ id, reply });
  });
  const { data, error } = await connection.ask("page", start ? { start } : {});
  if (closed) return;
  if (error) throw new Error(error);
  webview.options = { enableScripts: true, localResourceRoots: [] };
  webview.html = data;
}

/** A model that is no file. @param {string} title @param {string} [start] */
async function showExample(title, start) {
  const panel = vscode.window.createWebviewPanel("onnxDoctor.example", title, vscode.ViewColumn.Active, {
    retainContextWhenHidden: true,
  });
  /** @type {Content["onReply"]} */
  const onReply = (route, { data }) => route === "structure" && data && (panel.title = data.name);
  await showPage(panel, { start, onReply });
}

module.exports = { showExample, showPage };
