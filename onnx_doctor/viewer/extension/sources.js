// The line of Python that a finding came from. The path is the model's word, so only the model's folder and the
// workspace are searched.

const path = require("node:path");
const vscode = require("vscode");

const LARGEST_SOURCE = 4 << 20;
const REMARK_MS = 10_000;

/** The function that it gives reads each file once. @param {vscode.Uri} model */
function sourceFinder(model) {
  /** @type {Map<string, ReturnType<typeof linesOf>>} */
  const files = new Map();
  const read = (/** @type {vscode.Uri} */ uri) => {
    if (!files.has(uri.path)) files.set(uri.path, linesOf(uri));
    return files.get(uri.path);
  };
  /** The first file whose line holds the recorded code, or else the first that there is. @param {Source} source */
  return async (source) => {
    const { line, code } = source;
    let changed = null;
    for (const uri of line >= 1 ? candidates(source, model) : []) {
      const lines = await read(uri);
      if (!lines) continue;
      const place = new vscode.Location(uri, new vscode.Position(line - 1, 0));
      if (!code || lines[line - 1]?.includes(code)) return { place, hasChanged: false };
      changed ??= { place, hasChanged: true };
    }
    return changed;
  };
}

/**
 * A model that was exported elsewhere names another root, so every tail of the path is tried, the longest first.
 * Without recorded code to know the file by, only the whole path counts.
 * @param {Source} source @param {vscode.Uri} model
 */
function candidates({ file, code }, model) {
  const steps = file.split(/[/\\]/).filter(Boolean);
  if (steps.includes("..")) return [];
  const { getWorkspaceFolder, workspaceFolders = [] } = vscode.workspace;
  const folders = [getWorkspaceFolder(model) ?? [], workspaceFolders].flat().map(({ uri }) => uri);
  const roots = [vscode.Uri.joinPath(model, ".."), ...folders];
  const tails = steps.map((_, start) => steps.slice(start)).slice(0, code ? undefined : 1);
  const found = tails.flatMap((tail) => roots.map((root) => vscode.Uri.joinPath(root, ...tail)));
  const whole = vscode.Uri.file(file);
  const isNear = getWorkspaceFolder(whole) || whole.path.startsWith(`${roots[0].path}/`);
  return path.isAbsolute(file) && isNear ? [whole, ...found] : found;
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
  const found = await sourceFinder(model)(source);
  if (!found) return void vscode.window.showWarningMessage("That source file is gone.");
  const { place, hasChanged } = found;
  if (hasChanged) vscode.window.setStatusBarMessage("This line has changed since the export.", REMARK_MS);
  await vscode.window.showTextDocument(place.uri, {
    selection: place.range,
    viewColumn: vscode.ViewColumn.Beside,
    preview: false, // or the tab that a click in Problems opens would replace it
  });
}

module.exports = { openSource, sourceFinder };
