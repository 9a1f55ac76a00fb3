// The three hosts: the loopback server, VS Code, and a page that carries its facts. See `Host` in facts.d.ts.

import { askEditor, editorMemory, openSource } from "./editor.js";

const COLLECTING_MS = 200;
const FOLLOWING_MS = 400;

/** @param {string} json What Python wrote into the page. @returns {Host} */
export function hostFrom(json) {
  /** @type {Settings & {answers?: Record<keyof Parts, Reply>}} */
  const { answers, ...settings } = JSON.parse(json);
  if (answers)
    return {
      ...settings,
      backendTests: null,
      isFrozen: true,
      load: async (_, part) => unwrap(answers[part]),
    };
  if (!settings.inEditor) return connected(settings, askServer);
  const host = { ...connected(settings, askEditor), openSource, memory: editorMemory };
  // A tab that is named after a file shows no other model.
  return settings.follows ? { ...host, backendTests: null } : host;
}

/** @param {Reply} reply */
function unwrap(reply) {
  if (reply.error !== undefined) throw new Error(reply.error);
  return reply.data;
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @type {Ask} */
async function askServer(route, query, file) {
  const path = `api/${route}?${new URLSearchParams(query)}`;
  const response = await fetch(path, file && { method: "POST", body: file }).catch(() => {
    const changed = file ? `${file.name} has changed since it was opened, or ` : "";
    throw new Error(`No answer: ${changed}onnx-doctor view is no longer running.`);
  });
  if (!response.ok) throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  return response.json();
}

/** @param {Settings} settings @param {Ask} ask @returns {Host} */
function connected(settings, ask) {
  /** The state of the followed file that the page has last asked for the structure of. */
  let shown = "";
  return {
    ...settings,

    async load(model, part, query) {
      // The server keeps nothing of a picked file, so it is sent with each question.
      if (typeof model !== "string") return unwrap(await ask(part, { ...query, name: model.name }, model));
      if (part !== "structure") return unwrap(await ask(part, { ...query, model, revision: shown }));
      const reply = await ask(part, { model });
      shown = reply.revision ?? shown;
      return unwrap(reply);
    },

    async backendTests(progress) {
      for (;;) {
        const { tests, ...soFar } = unwrap(await ask("backend-tests", {}));
        if (tests) return tests;
        progress(soFar);
        await pause(COLLECTING_MS);
      }
    },

    async changed() {
      // Two looks must agree, or the file is still being written.
      for (let before = ""; ;) {
        await pause(FOLLOWING_MS);
        const now = unwrap(await ask("revision", {}));
        if (shown && now !== shown && now === before) return;
        before = now;
      }
    },
  };
}
