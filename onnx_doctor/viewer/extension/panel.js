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

const POLICY = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;
const RETRY = "onnxDoctor.retry";
const OPEN_SETTINGS = "workbench.action.openSettings";

/** What to do again for each panel that shows a failure. @type {Map<vscode.WebviewPanel, () => Promise<void>>} */
const failed = new Map();

/** @param {string} text */
function escaped(text) {
  return text.replace(/[&<]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** @param {vscode.WebviewPanel} panel @param {string} title @param {string} text */
function showText({ webview }, title, text) {
  webview.html = `${POLICY}<h2>${escaped(title)}</h2><pre style="white-space: pre-wrap">${escaped(text)}</pre>`;
}

/** VS Code hides why an editor has failed, so the panel says it. @param {vscode.WebviewPanel} panel @param {() => Promise<void>} work */
async function withRetry(panel, work) {
  const { webview } = panel;
  let closed = false;
  panel.onDidDispose(() => {
    closed = true;
    failed.delete(panel);
  });
  await work().catch((/** @type {Error} */ { message }) => {
    if (closed) return;
    failed.set(panel, work);
    const settings = `command:${OPEN_SETTINGS}?${encodeURIComponent('"onnxDoctor.path"')}`;
    const lines = escaped(message).split("\n");
    webview.options = { enableCommandUris: [OPEN_SETTINGS, RETRY] };
    webview.html = `${POLICY}<h2>${lines[0]}</h2><p>${lines.slice(1).join("<p>")}
      <p><a href="command:${RETRY}">Retry</a> · <a href="${settings}">Open Settings</a>`;
  });
}

/** A new setting is tried without being asked. */
function registerRetry() {
  const retry = () => {
    for (const [panel, work] of [...failed]) {
      failed.delete(panel);
      showText(panel, "Starting…", "");
      withRetry(panel, work);
    }
  };
  return vscode.Disposable.from(
    vscode.commands.registerCommand(RETRY, retry),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("onnxDoctor") && retry(),
    ),
  );
}

/** @param {vscode.WebviewPanel} panel @param {Content} content */
function showPage(panel, content) {
  return withRetry(panel, () => connectPage(panel, content));
}

/** @param {vscode.WebviewPanel} panel @param {Content} content */
async function connectPage(panel, { file, start, onReply, onSource }) {
  const { webview } = panel;
  let closed = false;
  panel.onDidDispose(() => (closed = true));
  const { connection } = await connect(file);
  if (closed) return connection.close();
  panel.onDidDispose(() => connection.close());
  const { data, error } = await connection.ask("page", start ? { start } : {});
  if (closed) return;
  if (error) throw new Error(error);
  webview.onDidReceiveMessage(async ({ id, route, query, source }) => {
    if (source) return onSource?.(source);
    const reply = await connection.ask(route, query);
    if (!closed) await onReply?.(route, reply);
    if (!closed) webview.postMessage({ id, reply });
  });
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

module.exports = { registerRetry, showExample, showPage, showText, withRetry };
