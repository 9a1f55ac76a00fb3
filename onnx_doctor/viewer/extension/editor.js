// The read-only editor of model files, and their entries in Problems.
//
// VS Code does not tell a custom editor which problem was clicked. So each problem is filed under the model's
// URI with its location as the fragment. Problems still lists them under one file. A click opens that URI as a
// new tab, which passes the location to the model's own tab, and closes.

const vscode = require("vscode");
const { showPage } = require("./panel.js");
const { findSource, openSource } = require("./sources.js");

const VIEW_TYPE = "onnxDoctor.model";
const { Error: ERROR, Warning: WARNING, Information: INFO } = vscode.DiagnosticSeverity;
const SEVERITIES = { error: ERROR, warning: WARNING, info: INFO };

/** @implements {vscode.CustomReadonlyEditorProvider} */
class ModelEditor {
  /** The panel of each open model, by URI. @type {Map<string, vscode.WebviewPanel>} */
  #panels = new Map();
  /** The location to show once a model's findings are there. @type {Map<string, string>} */
  #wanted = new Map();

  /** @param {vscode.Uri} uri */
  openCustomDocument(uri) {
    return { uri, dispose() {} };
  }

  /** @param {vscode.CustomDocument} document @param {vscode.WebviewPanel} panel */
  async resolveCustomEditor({ uri }, panel) {
    if (uri.scheme !== "file")
      throw new Error(`ONNX Doctor shows files on disk, and this is from ${uri.scheme}.`);
    // A tab cannot be closed while it is being resolved.
    if (uri.fragment) return void setTimeout(() => this.#passOn(uri, panel));
    const key = uri.toString();
    const problems = vscode.languages.createDiagnosticCollection("onnx-doctor");
    this.#panels.set(key, panel);
    panel.onDidDispose(() => {
      problems.dispose();
      if (this.#panels.get(key) === panel) this.#panels.delete(key);
    });
    await showPage(panel, {
      file: uri,
      onSource: (source) => openSource(source, uri),
      onReply: async (route, { data }) => {
        if (route === "structure") problems.clear();
        if (route !== "findings" || !data) return;
        problems.set(await Promise.all(data.map((/** @type {Finding} */ each) => problemOf(each, uri))));
        // A preview tab would be replaced by the tab that a click in Problems opens.
        if (data.length && panel.active) vscode.commands.executeCommand("workbench.action.keepEditor");
        if (this.#wanted.has(key)) panel.webview.postMessage({ reveal: this.#wanted.get(key) });
        this.#wanted.delete(key);
      },
    });
  }

  /** @param {vscode.Uri} uri @param {vscode.WebviewPanel} messenger */
  async #passOn(uri, messenger) {
    const file = uri.with({ fragment: "" });
    const panel = this.#panels.get(file.toString());
    if (panel) panel.webview.postMessage({ reveal: uri.fragment });
    else this.#wanted.set(file.toString(), uri.fragment);
    const viewColumn = (panel ?? messenger).viewColumn;
    await openModel(file, { viewColumn, preserveFocus: true, preview: false });
    messenger.dispose();
  }
}

/** It also tells the page which source lines can be opened. @param {Finding} finding @param {vscode.Uri} file */
async function problemOf(finding, file) {
  const { code, severity, message, suggestion, location, source } = finding;
  const text = suggestion ? `${message}\n${suggestion}` : message;
  const problem = new vscode.Diagnostic(new vscode.Range(0, 0, 0, 0), text, SEVERITIES[severity]);
  problem.source = "onnx-doctor";
  problem.code = code;
  const place = source && (await findSource(source, file));
  if (source && place) {
    source.opens = true;
    problem.relatedInformation = [
      new vscode.DiagnosticRelatedInformation(place, source.code || "The source"),
    ];
  }
  return [file.with({ fragment: location }), [problem]];
}

/** @param {vscode.Uri} file @param {vscode.TextDocumentShowOptions} [options] */
function openModel(file, options) {
  return vscode.commands.executeCommand("vscode.openWith", file, VIEW_TYPE, options);
}

function registerEditor() {
  return vscode.window.registerCustomEditorProvider(VIEW_TYPE, new ModelEditor(), {
    webviewOptions: { retainContextWhenHidden: true },
  });
}

module.exports = { openModel, registerEditor };
