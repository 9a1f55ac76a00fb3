// The entries of open models in Problems.
//
// VS Code does not tell a custom editor which problem was clicked. So each problem is filed under the model's
// URI with its location as the fragment. Problems still lists them under one file.

const { setTimeout: pause } = require("node:timers/promises");
const vscode = require("vscode");
const { connect } = require("./program.js");
const { sourceFinder } = require("./sources.js");

const { Error: ERROR, Warning: WARNING, Information: INFO } = vscode.DiagnosticSeverity;
const SEVERITIES = { error: ERROR, warning: WARNING, info: INFO };
/** VS Code drops what comes after about 1,100, in the order of the URIs, and after 1,000 of one URI. */
const MOST_PROBLEMS = 999;
const FOLLOWING_MS = 1000;

/** By URI. A model can be in several tabs. @type {Map<string, {collection: vscode.DiagnosticCollection, holders: number}>} */
const shared = new Map();

/** They stay until each tab of the model has disposed of its own. */
class Problems {
  #file;
  #entry;
  #shown = 0;
  isDisposed = false;

  /** @param {vscode.Uri} file */
  constructor(file) {
    this.#file = file;
    this.#entry = shared.get(file.toString()) ?? {
      collection: vscode.languages.createDiagnosticCollection("onnx-doctor"),
      holders: 0,
    };
    this.#entry.holders++;
    shared.set(file.toString(), this.#entry);
  }

  /** It also marks the source lines that can be opened, for the page. @param {FileFinding[]} findings */
  async show(findings) {
    const turn = ++this.#shown;
    const find = sourceFinder(this.#file);
    const entries = await Promise.all(
      findings.map(async (finding) => ({ at: finding.location, problem: await problemOf(finding, find) })),
    );
    if (this.isDisposed || turn !== this.#shown) return;
    entries.sort((a, b) => a.problem.severity - b.problem.severity);
    const rest = entries.splice(MOST_PROBLEMS);
    if (rest.length) {
      const text = `${rest.length.toLocaleString("en-US")} more, none of them graver, are listed in the model's tab.`;
      entries.push({ at: "model", problem: problem(text, rest[0].problem.severity) });
    }
    this.#entry.collection.clear();
    this.#entry.collection.set(
      entries.map((each) => [this.#file.with({ fragment: each.at }), [each.problem]]),
    );
  }

  dispose() {
    if (this.isDisposed) return;
    this.isDisposed = true;
    if (--this.#entry.holders) return;
    this.#entry.collection.dispose();
    shared.delete(this.#file.toString());
  }
}

/** @param {string} text @param {vscode.DiagnosticSeverity} severity */
function problem(text, severity) {
  return Object.assign(new vscode.Diagnostic(new vscode.Range(0, 0, 0, 0), text, severity), {
    source: "onnx-doctor",
  });
}

/** @param {FileFinding} finding @param {ReturnType<typeof sourceFinder>} find */
async function problemOf({ code, severity, message, suggestion, source }, find) {
  const made = problem(suggestion ? `${message}\n${suggestion}` : message, SEVERITIES[severity]);
  made.code = code;
  const found = source && (await find(source));
  if (source && found) {
    Object.assign(source, { opens: true, hasChanged: found.hasChanged });
    const text = `${found.hasChanged ? "No longer here: " : ""}${source.code || "The source"}`;
    made.relatedInformation = [new vscode.DiagnosticRelatedInformation(found.place, text)];
  }
  return made;
}

/** For a model that has no page to ask for its findings. It ends with `problems`. @param {vscode.Uri} file @param {Problems} problems */
async function followFindings(file, problems) {
  const { connection } = await connect(file);
  for (let shown; !problems.isDisposed; await pause(FOLLOWING_MS)) {
    const now = await connection.ask("revision", {});
    if (now.error) break;
    if (now.data === shown) continue;
    const reply = await connection.ask("findings", { model: "opened" });
    shown = reply.revision;
    await problems.show(reply.data ?? reply.findings ?? []);
  }
  connection.close();
}

module.exports = { Problems, followFindings };
