// Source Control opens an earlier version of a model beside the file. That side shows `onnx-doctor diff`.

const path = require("node:path");
const vscode = require("vscode");
const { showText, withRetry } = require("./panel.js");
const { findProgram, run } = require("./program.js");

/** @param {vscode.WebviewPanel} panel @param {vscode.Uri} uri */
async function showChanges(panel, uri) {
  // The program has to run in the repository, from where Python would import.
  if (uri.scheme !== "git" || !vscode.workspace.isTrusted)
    return showText(
      panel,
      "ONNX Doctor shows files on disk",
      `This one is from ${uri.scheme}. Save a copy to see it.`,
    );
  const { path: file, ref } = JSON.parse(uri.query);
  const base = /^(~|:|$)/.test(ref) ? "HEAD" : ref; // those stand for git's index
  const [folder, name] = [path.dirname(file), path.basename(file)];
  let latest = 0;
  const compare = async () => {
    const turn = ++latest;
    const program = await findProgram(vscode.Uri.file(file));
    const { stdout, stderr } = await run(
      program,
      ["diff", `--base=${base}`, "--color=never", "--", name],
      folder,
    );
    if (turn === latest) showText(panel, `From ${base} to the file on disk`, stdout + stderr);
  };
  const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, "*"));
  for (const event of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete])
    event((changed) => path.basename(changed.fsPath) === name && withRetry(panel, compare));
  panel.onDidDispose(() => {
    latest++;
    watcher.dispose();
  });
  showText(panel, "Comparing…", "");
  withRetry(panel, compare);
}

module.exports = { showChanges };
