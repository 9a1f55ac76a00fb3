"""The real onnxruntime-web in Chromium. This needs npm, Playwright, and `chromium` on PATH."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnx
from playwright.sync_api import Error, sync_playwright

from tests.targets.tooling.answering import trial_of
from tests.targets.tooling.rulings import Ruling

_FLAGS = (
    "--disable-background-networking",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-unsafe-swiftshader",
)
_LOAD = """async ([bundle, options, data, trial]) => {
  if (!window.ort) {
    console.error = console.warn = console.log = (line) => window.lines.push(String(line));
    window.ort = await import(`/node_modules/onnxruntime-web/dist/${bundle}`);
    ort.env.logLevel = options.logSeverityLevel === 0 ? "verbose" : "fatal";
  }
  window.lines = [];
  const externalData = data.map((path) => ({ path, data: `/model/${path}` }));
  const arrays = {
    float32: Float32Array, float64: Float64Array, float16: Uint16Array, int8: Int8Array,
    int16: Int16Array, uint16: Uint16Array, int32: Int32Array, uint32: Uint32Array,
    int64: BigInt64Array, uint64: BigUint64Array,
  };
  const unpack = (value) => {
    if (!value?.type) throw new TypeError("Only tensors can be passed in.");
    const type = { float: "float32", double: "float64" }[value.type] ?? value.type;
    if (type === "string") return new ort.Tensor(type, value.data, value.dims);
    const { buffer } = Uint8Array.fromBase64(value.data);
    return new ort.Tensor(type, new (arrays[type] ?? Uint8Array)(buffer), value.dims);
  };
  const pack = ({ type, dims, data }) => ({
    type: { float32: "float", float64: "double" }[type] ?? type,
    dims,
    data: type === "string" ? data : new Uint8Array(data.buffer, data.byteOffset, data.byteLength).toBase64(),
  });
  const run = async (session, { inputs, outputs }) => {
    const feeds = Object.fromEntries(Object.entries(inputs).map(([name, each]) => [name, unpack(each)]));
    const results = await session.run(feeds);
    return outputs.map((name) => pack(results[name]));
  };
  const ruling = {};
  let session;
  try {
    session = await ort.InferenceSession.create("/model.onnx", { ...options, externalData });
    if (trial) ruling.outputs = await run(session, trial);
  } catch (error) {
    ruling[session ? "failure" : "refusal"] = String(error);
  }
  // With its last session the runtime would drop the device, and all the shaders that it has compiled.
  if (window.first) await session?.release();
  else window.first = session;
  return { ...ruling, log: lines };
}"""


class _Files(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def _serving(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def _offer(model: Path, folder: Path) -> list[str]:
    """Put the model where the page looks for it. Returns the names of its external data."""
    for name, path in (("model.onnx", model), ("model", model.parent)):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(path.absolute())
    tensors = onnx.load(model, load_external_data=False).graph.initializer
    return sorted(
        {each.value for tensor in tensors for each in tensor.external_data if each.key == "location"}
    )


def _trial(model: Path) -> dict[str, object] | None:
    if not trial_of(model).exists():
        return None
    trial = json.loads(trial_of(model).read_text("utf-8"))
    return {"inputs": trial["inputs"], "outputs": list(trial["outputs"])}


def _on_cpu(log: Sequence[str]) -> list[tuple[str, str]]:
    nodes, provider = [], ""
    for line in log:
        if heading := re.search(r"placed on \[(\w+)\]", line):
            provider = heading[1]
            if provider.startswith("CPU") and "All nodes" in line:
                nodes.append(("*", "*"))
        elif provider.startswith("CPU") and (node := re.search(r"AssignedToAnEp\] +(\w+) \((.*)\)", line)):
            nodes.append((node[1], node[2]))
    return nodes


def load_each(
    version: str, models: Sequence[Path], folder: Path, bundle: str, options: Mapping[str, object]
) -> Iterator[Ruling]:
    """Create a session for each model, with these session options, and run its trial."""
    command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(folder)]
    subprocess.run([*command, f"onnxruntime-web@{version}"], check=True)
    with _serving(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = browser.new_page()
        page.goto(address)
        for model in models:
            try:
                ruling = Ruling(
                    **page.evaluate(_LOAD, [bundle, options, _offer(model, folder), _trial(model)])
                )
            except Error as error:
                ruling = Ruling(f"RuntimeError: {error}")
            crashed = (ruling.refusal or ruling.failure or "").startswith("RuntimeError")
            yield ruling._replace(on_cpu=_on_cpu(ruling.log), crashed=crashed)
            # A trap leaves the module's memory in an unknown state, and a failed run may do so to the device.
            if crashed or "WebGPU validation failed" in (ruling.failure or ""):
                page.close()
                page = browser.new_page()
                page.goto(address)
