// Finds and runs onnx-doctor. In an untrusted workspace, nothing that the workspace chose is run.

const { execFile } = require("node:child_process");
const { homedir } = require("node:os");
const path = require("node:path");
const vscode = require("vscode");
const { Connection } = require("./connection.js");

/** @typedef {[file: string, ...leading: string[]]} Program */

// Not the workspace: Windows, and a relative entry of PATH, look for programs in the working folder.
const OPTIONS = { cwd: __dirname, windowsHide: true, env: { ...process.env, PYTHONUTF8: "1" } };
const HOW_TO_INSTALL =
  "Run `pip install .` in a clone of ONNX Doctor (the package of that name on PyPI is another project), " +
  "then select that Python environment or set onnxDoctor.path.";

/** Best first. A setting is final, so that a wrong one is noticed. @param {vscode.Uri} [file] @returns {Promise<Program[]>} */
async function candidates(file) {
  const { isTrusted, workspaceFolders } = vscode.workspace;
  const folder = ((file && vscode.workspace.getWorkspaceFolder(file)) ?? workspaceFolders?.[0])?.uri;
  // VS Code leaves out an untrusted workspace's value: see `restrictedConfigurations` in package.json.
  const setting = vscode.workspace.getConfiguration("onnxDoctor", folder).get("path", "");
  const named = setting.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, ".");
  if (named && (path.isAbsolute(named) || path.basename(named) === named)) return [[named]];
  if (named && folder && isTrusted) return [[path.join(folder.fsPath, named)]];
  const python = isTrusted && (await selectedPython(folder).catch(() => {})); // VS Code reports that failure
  return python ? [[python, "-m", "onnx_doctor"], ["onnx-doctor"]] : [["onnx-doctor"]];
}

/** @param {vscode.Uri} [folder] @returns {Promise<string | undefined>} */
async function selectedPython(folder) {
  const environments = (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
  const selected = await environments?.resolveEnvironment(environments.getActiveEnvironmentPath(folder));
  return selected?.executable.uri?.fsPath;
}

/** Start `view --stdio` with the first program that answers. @param {vscode.Uri} [file] */
async function connect(file) {
  const failures = [];
  for (const program of await candidates(file)) {
    const [command, ...leading] = program;
    const args = [...leading, "view", "--stdio", ...(file ? [file.fsPath] : [])];
    const connection = new Connection(command, args, OPTIONS);
    try {
      await connection.ready;
      return { connection, program };
    } catch (error) {
      connection.close();
      failures.push(`Tried ${command}: ${/** @type {Error} */ (error).message}`);
    }
  }
  throw new Error(["onnx-doctor cannot be started.", HOW_TO_INSTALL, ...failures].join("\n"));
}

/** @param {vscode.Uri} file */
async function findProgram(file) {
  const { connection, program } = await connect(file);
  connection.close();
  return program;
}

/**
 * @param {Program} program @param {string[]} args
 * @returns {Promise<{failed: boolean, stdout: string, stderr: string}>}
 */
function run([command, ...leading], args, cwd = OPTIONS.cwd) {
  return new Promise((resolve) => {
    execFile(
      command,
      [...leading, ...args],
      { ...OPTIONS, cwd, maxBuffer: Infinity },
      (error, stdout, stderr) => {
        const failed = error !== null && error.code !== 1; // 1 says that something was found
        resolve({ failed, stdout, stderr: stderr.trim() || (failed ? error.message : "") });
      },
    );
  });
}

module.exports = { connect, findProgram, run };
