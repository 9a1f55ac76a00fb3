// The two hosts: the loopback server, and a page that carries its facts. See `Host` in facts.d.ts.

const POLL_MS = 200;

/** @typedef {{[Part in keyof Parts]: {data: Parts[Part]} | {error: string}}} Answers */

/** @param {string} json What Python wrote into the page. @returns {Host} */
export function hostFrom(json) {
  /** @type {Settings & {answers?: Answers}} */
  const { answers, ...settings } = JSON.parse(json);
  if (answers) return { ...settings, backendTests: null, load: async (_, part) => unwrap(answers[part]) };
  return { ...settings, backendTests, load };
}

/** @template T @param {{data: T} | {error: string}} answer */
function unwrap(answer) {
  if ("error" in answer) throw new Error(answer.error);
  return answer.data;
}

/** @param {string} path @param {File} [file] */
async function request(path, file) {
  const response = await fetch(path, file && { method: "POST", body: file }).catch(() => {
    const changed = file ? `${file.name} has changed since it was opened, or ` : "";
    throw new Error(`No answer: ${changed}onnx-doctor view is no longer running.`);
  });
  if (!response.ok) throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  return unwrap(await response.json());
}

/** The server keeps nothing of a picked file, so it is sent with each question. @type {Host["load"]} */
function load(model, part) {
  if (typeof model === "string") return request(`api/${part}?${new URLSearchParams({ model })}`);
  return request(`api/${part}?${new URLSearchParams({ name: model.name })}`, model);
}

/** @type {NonNullable<Host["backendTests"]>} */
async function backendTests(progress) {
  for (;;) {
    const { tests, ...soFar } = await request("api/backend-tests");
    if (tests) return tests;
    progress(soFar);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
