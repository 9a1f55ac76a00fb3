// Fix Model: shows what `check --fix` would change, asks, and only then runs it.

const path = require("node:path");
const vscode = require("vscode");
const { connect, run } = require("./program.js");

const SHOWN_CHANGES = 12;

/** @param {vscode.Uri} file */
async function fixModel(file) {
  const name = path.basename(file.fsPath);
  const { connection, program } = await connect(file);
  connection.close();
  const check = async (/** @type {string} */ title, /** @type {string[]} */ ...flags) => {
    const args = ["check", file.fsPath, "--color=never", ...flags];
    const location = vscode.ProgressLocation.Notification;
    const result = await vscode.window.withProgress({ location, title }, () => run(program, ...args));
    if (result.failed) throw new Error(result.stderr);
    return result;
  };

  const version = () => vscode.workspace.fs.stat(file).then(({ mtime, size }) => `${mtime} ${size}`);
  const previewed = await version();
  const { stdout: diff, stderr: summary } = await check(`Looking for fixes in ${name}`, "--diff");
  if (!diff) return void vscode.window.showInformationMessage(`${name}: ${summary}`);
  const changes = diff
    .split("\n")
    .slice(2)
    .filter((line) => /^[+-]/.test(line));
  const more = changes.length > SHOWN_CHANGES ? [`… and ${changes.length - SHOWN_CHANGES} more lines`] : [];
  const detail = [summary, "", ...changes.slice(0, SHOWN_CHANGES), ...more].join("\n");
  if (!(await vscode.window.showWarningMessage(`Fix ${name} in place?`, { modal: true, detail }, "Fix")))
    return;
  if ((await version()) !== previewed)
    throw new Error(`${name} has changed meanwhile, so nothing was fixed.`);
  const { stderr: fixed } = await check(`Fixing ${name}`, "--fix", "--output-format=json");
  vscode.window.showInformationMessage(fixed.split("\n")[0].replace(file.fsPath, name).replace(/:$/, "."));
}

module.exports = { fixModel };
