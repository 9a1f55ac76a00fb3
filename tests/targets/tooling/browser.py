"""The real onnxruntime-web in Chromium. This needs npm, Playwright, and `chromium` on PATH."""

from __future__ import annotations

import contextlib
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

from tests.targets.tooling.rulings import Ruling

_FLAGS = (
    "--disable-background-networking",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-unsafe-swiftshader",
)
_LOAD = """async ([bundle, options, data]) => {
  if (!window.ort) {
    console.error = console.warn = console.log = (line) => window.lines.push(String(line));
    window.ort = await import(`/node_modules/onnxruntime-web/dist/${bundle}`);
    ort.env.logLevel = options.logSeverityLevel === 0 ? "verbose" : "fatal";
  }
  window.lines = [];
  const externalData = data.map((path) => ({ path, data: `/model/${path}` }));
  try {
    const session = await ort.InferenceSession.create("/model.onnx", { ...options, externalData });
    await session.release();
    return [null, lines];
  } catch (error) {
    return [String(error), lines];
  }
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
    """Create a session for each model, with these session options."""
    command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(folder)]
    subprocess.run([*command, f"onnxruntime-web@{version}"], check=True)
    with _serving(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = browser.new_page()
        page.goto(address)
        for model in models:
            try:
                refusal, log = page.evaluate(_LOAD, [bundle, options, _offer(model, folder)])
            except Error as error:
                refusal, log = f"RuntimeError: {error}", []
            crashed = bool(refusal and refusal.startswith("RuntimeError"))
            yield Ruling(refusal, _on_cpu(log), crashed, log)
            if crashed:  # a trap leaves the module's memory in an unknown state
                page.close()
                page = browser.new_page()
                page.goto(address)
