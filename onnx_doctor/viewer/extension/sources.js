// The line of Python that a finding came from. The path is the model's word, so only the workspace is searched.

const vscode = require("vscode");

const LARGEST_SOURCE = 4 << 20;

/**
 * A model that was exported elsewhere names another root, so every tail of the path is tried.
 * A tail counts only where that line holds the recorded code.
 * @param {Source} source @param {vscode.Uri} model
 */
async function findSource({ file, line, code }, model) {
  const steps = file.split(/[/\\]/).filter(Boolean);
  if (!(line >= 1) || steps.includes("..")) return null;
  const placeIn = (/** @type {vscode.Uri} */ uri) =>
    new vscode.Location(uri, new vscode.Position(line - 1, 0));
  const whole = vscode.Uri.file(file);
  if (vscode.workspace.getWorkspaceFolder(whole) && (await linesOf(whole))) return placeIn(whole);
  const own = vscode.workspace.getWorkspaceFolder(model);
  for (const folder of new Set([...(own ? [own] : []), ...(vscode.workspace.workspaceFolders ?? [])])) {
    for (const start of steps.keys()) {
      const uri = vscode.Uri.joinPath(folder.uri, ...steps.slice(start));
      if (code && (await linesOf(uri))?.[line - 1]?.includes(code)) return placeIn(uri);
    }
  }
  return null;
}

/** @param {vscode.Uri} uri */
async function linesOf(uri) {
  try {
    const { type, size } = await vscode.workspace.fs.stat(uri);
    if (!(type & vscode.FileType.File) || size > LARGEST_SOURCE) return null;
    return new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)).split("\n");
  } catch {
    return null;
  }
}

/** @param {Source} source @param {vscode.Uri} model */
async function openSource(source, model) {
  const place = await findSource(source, model);
  if (!place) return;
  await vscode.window.showTextDocument(place.uri, {
    selection: place.range,
    viewColumn: vscode.ViewColumn.Beside,
  });
}

module.exports = { findSource, openSource };
