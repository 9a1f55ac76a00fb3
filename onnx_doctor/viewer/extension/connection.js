// A child process that answers questions. `viewer/streams.py` describes the messages.

const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const PROTOCOL = 1;
const KEPT_OF_STDERR = 2000;

class Connection {
  #child;
  /** @type {Map<number, (reply: Reply) => void>} */
  #waiting = new Map();
  #asked = 0;
  /** Why no more replies will come. */
  #ending = "";

  /** @param {string} command @param {string[]} args @param {import("node:child_process").SpawnOptionsWithoutStdio} options */
  constructor(command, args, options) {
    const child = (this.#child = spawn(command, args, options));
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-KEPT_OF_STDERR)));
    child.stdin.on("error", () => {}); // `close` tells why
    /** @type {Promise<void>} */
    this.ready = new Promise((resolve, reject) => {
      const end = (/** @type {string} */ reason) => {
        this.#ending ||= reason;
        reject(new Error(this.#ending));
        for (const id of this.#waiting.keys()) this.#deliver({ id, ...this.#lastWords });
      };
      child.on("error", (error) =>
        end("code" in error && error.code === "ENOENT" ? "not found." : error.message),
      );
      child.on("close", (status, signal) =>
        end(stderr.trim().split("\n").at(-1) || `it ended with ${signal ?? status}.`),
      );
      const lines = createInterface(child.stdout);
      lines.once("line", (greeting) => {
        if (greeting !== JSON.stringify({ protocol: PROTOCOL })) {
          return end(
            "it does not fit this extension. `onnx-doctor vscode --install` installs the one that does.",
          );
        }
        lines.on("line", (line) => {
          try {
            this.#deliver(JSON.parse(line));
          } catch {
            end("a reply was cut short.");
          }
        });
        resolve();
      });
    });
  }

  get #lastWords() {
    return { error: `onnx-doctor has stopped, so open this tab again: ${this.#ending}` };
  }

  /** @param {Reply & {id: number}} message */
  #deliver({ id, ...reply }) {
    this.#waiting.get(id)?.(reply);
    this.#waiting.delete(id);
  }

  /** @param {string} route @param {object} query @returns {Promise<Reply>} */
  async ask(route, query) {
    if (this.#ending) return this.#lastWords;
    const id = ++this.#asked;
    this.#child.stdin.write(`${JSON.stringify({ id, route, query })}\n`);
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  close() {
    this.#child.stdin.end(); // which also ends a program behind a launcher
    this.#child.kill();
  }
}

module.exports = { Connection };
