// The read-only editor of model files.
//
// A click in Problems opens the model's URI with a location as its fragment. That is a new tab, which passes
// the location to the model's own tab, and closes.

const vscode = require("vscode");
const { showChanges } = require("./changes.js");
const { showPage } = require("./panel.js");
const { Problems, followFindings } = require("./problems.js");
const { openSource } = require("./sources.js");

const VIEW_TYPE = "onnxDoctor.model";

/** @implements {vscode.CustomReadonlyEditorProvider} */
class ModelEditor {
  /** The panel of each open model, by URI. @type {Map<string, vscode.WebviewPanel>} */
  #panels = new Map();
  /** The location to show once a model's findings are there. @type {Map<string, string>} */
  #wanted = new Map();
  /** Of the tabs that have no panel yet. @type {Map<string, Problems>} */
  #unseen = new Map();

  /** @param {vscode.Uri} uri */
  openCustomDocument(uri) {
    return { uri, dispose() {} };
  }

  /** @param {vscode.CustomDocument} document @param {vscode.WebviewPanel} panel */
  async resolveCustomEditor({ uri }, panel) {
    if (uri.scheme !== "file") return showChanges(panel, uri);
    // A tab cannot be closed while it is being resolved.
    if (uri.fragment) return void setTimeout(() => this.#passOn(uri, panel));
    const key = uri.toString();
    const problems = new Problems(uri);
    this.#panels.set(key, panel);
    this.checkUnseenTabs();
    panel.onDidDispose(() => {
      problems.dispose();
      if (this.#panels.get(key) === panel) this.#panels.delete(key);
    });
    await showPage(panel, {
      file: uri,
      onSource: (source) => openSource(source, uri),
      onReply: async (route, reply) => {
        const findings = route === "structure" ? (reply.findings ?? []) : route === "findings" && reply.data;
        if (!findings) return;
        await problems.show(findings);
        // A preview tab would be replaced by the tab that a click in Problems opens.
        if (findings.length && panel.active) vscode.commands.executeCommand("workbench.action.keepEditor");
        if (route !== "findings") return;
        if (this.#wanted.has(key)) panel.webview.postMessage({ reveal: this.#wanted.get(key) });
        this.#wanted.delete(key);
      },
    });
  }

  /** After a reload, VS Code gives a tab its panel only once it is looked at. */
  checkUnseenTabs() {
    const waiting = new Set();
    for (const { input, isActive } of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
      if (!(input instanceof vscode.TabInputCustom) || input.viewType !== VIEW_TYPE) continue;
      const key = input.uri.toString();
      if (input.uri.scheme !== "file" || input.uri.fragment || this.#panels.has(key)) continue;
      waiting.add(key);
      if (isActive || this.#unseen.has(key)) continue;
      const problems = new Problems(input.uri);
      this.#unseen.set(key, problems);
      followFindings(input.uri, problems).catch(() => {}); // the tab says why, once it is looked at
    }
    for (const [key, problems] of this.#unseen) {
      if (waiting.has(key)) continue;
      problems.dispose();
      this.#unseen.delete(key);
    }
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

/** @param {vscode.Uri} file @param {vscode.TextDocumentShowOptions} [options] */
function openModel(file, options) {
  return vscode.commands.executeCommand("vscode.openWith", file, VIEW_TYPE, options);
}

function registerEditor() {
  const editor = new ModelEditor();
  editor.checkUnseenTabs();
  return vscode.Disposable.from(
    vscode.window.registerCustomEditorProvider(VIEW_TYPE, editor, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.window.tabGroups.onDidChangeTabs(() => editor.checkUnseenTabs()),
  );
}

module.exports = { openModel, registerEditor };
