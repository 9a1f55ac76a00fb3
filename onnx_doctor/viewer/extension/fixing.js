// Fix Model: shows what `check --fix` would change, asks, and only then runs it.

const path = require("node:path");
const vscode = require("vscode");
const { findProgram, run } = require("./program.js");

const SCHEME = "onnx-doctor-fix";
const UNSAFE = "These fixes are unsafe: they can change what the model computes or accepts.";

/** The diffs that are shown, by URI. @type {Map<string, string>} */
const previews = new Map();
let previewed = 0;

function registerPreviews() {
  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => previews.get(uri.toString()) ?? "Run Fix Model again.",
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => previews.delete(uri.toString())),
  );
}

/** In place of any earlier one. It stays after Cancel, since a dialog keeps it from being scrolled. @param {string} name @param {string} diff */
async function showPreview(name, diff) {
  await closePreviews();
  const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}.diff`, query: `${++previewed}` });
  previews.set(uri.toString(), diff);
  await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
}

function closePreviews() {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return vscode.window.tabGroups.close(
    tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.scheme === SCHEME),
    true,
  );
}

/** @typedef {{code: string, rule_name: string, severity: Severity, fixable: boolean}} Row */

/** The errors and warnings. @param {string} json As `check` prints it. @returns {Row[]} */
function faultsIn(json) {
  return JSON.parse(json).filter((/** @type {Row} */ { severity }) => severity !== "info");
}

/** @param {Row[]} rows */
function rulesOf(rows) {
  return [...new Set(rows.map(({ code, rule_name }) => `${code} (${rule_name})`))].join(", ");
}

/** @param {vscode.Uri} file */
async function fixModel(file) {
  const name = path.basename(file.fsPath);
  const program = await findProgram(file);
  const check = async (/** @type {string} */ verb, /** @type {string[]} */ ...flags) => {
    const args = ["check", file.fsPath, "--color=never", "--no-run", ...flags];
    const progress = { location: vscode.ProgressLocation.Notification, title: `${verb} ${name}` };
    const { failed, stdout, stderr } = await vscode.window.withProgress(progress, () => run(program, args));
    if (failed) throw new Error(stderr);
    return { stdout, summary: stderr.replaceAll(file.fsPath, name) };
  };

  const version = () => vscode.workspace.fs.stat(file).then(({ mtime, size }) => `${mtime} ${size}`);
  const before = await version();
  let { stdout: diff, summary } = await check("Looking for fixes in", "--diff");
  const faults = diff ? [] : faultsIn((await check("Checking", "--output-format=json")).stdout);
  const flags = faults.some(({ fixable }) => fixable) ? ["--unsafe-fixes"] : [];
  if (flags.length) ({ stdout: diff, summary } = await check("Looking for fixes in", "--diff", ...flags));
  if (!diff && faults.length)
    return void vscode.window.showWarningMessage(
      `${name}: There is no automatic fix for ${rulesOf(faults)}.`,
    );
  if (!diff) return void vscode.window.showInformationMessage(`${name}: ${summary}`);
  await showPreview(name, diff);
  const detail = [...flags.map(() => UNSAFE), summary, "To read the whole diff first, cancel."].join("\n\n");
  const agreement = flags.length ? "Apply Unsafe Fixes" : "Fix";
  if (!(await vscode.window.showWarningMessage(`Fix ${name} in place?`, { modal: true, detail }, agreement)))
    return;
  if ((await version()) !== before) throw new Error(`${name} has changed meanwhile, so nothing was fixed.`);
  const fixed = await check("Fixing", "--fix", "--output-format=json", ...flags);
  await closePreviews();
  const rules = rulesOf(faultsIn(fixed.stdout));
  const outcome = fixed.summary.split("\n")[0].replace(/:$/, ".");
  vscode.window.showInformationMessage(rules ? `${outcome} Still there: ${rules}.` : outcome);
}

module.exports = { fixModel, registerPreviews };
