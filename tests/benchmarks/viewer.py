"""Times the viewer in Chromium: python -m tests.benchmarks.viewer [MODEL...]

A page counts as interactive once a click on an input has selected it. The clock starts with the
request for the page, so it includes the server's work on the structure. Each figure is the median of
three runs, each with a new server.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median_low

import click
import onnx
from playwright.sync_api import sync_playwright

from onnx_doctor.viewer.demos import transformer
from tests.viewer.browser import NO_BROWSER, VIEWPORT, chromium_path, launch

RUNS = 3
SCROLL = """async () => {
    const frames = 60, start = performance.now();
    for (let frame = 0; frame < frames; frame++) {
        document.getElementById("stage").dispatchEvent(new WheelEvent("wheel", {deltaY: 100}));
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - start) / frames;
}"""


def build_transformer(path, count):
    one, two = (len(transformer(layers).nodes) for layers in (1, 2))
    onnx.save(transformer(-(-count // (two - one))).proto, path)


def measure(browser, path):
    """The counts, seconds until it is interactive and until it is checked, and milliseconds per frame."""
    command = [sys.executable, "-m", "onnx_doctor", "view", path, "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
        browser.new_page(viewport=VIEWPORT) as page,
    ):
        try:
            page.set_default_timeout(300_000)
            url = server.stdout.readline().strip()
            start = time.perf_counter()
            page.goto(url)
            page.locator(".box.input").first.click()
            page.wait_for_selector(".box.selected")
            interactive = time.perf_counter() - start
            page.wait_for_selector("body[aria-busy=false]")
            checked = time.perf_counter() - start
            return page.inner_text("#counts").partition(" ·")[0], interactive, checked, page.evaluate(SCROLL)
        finally:
            server.terminate()


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--nodes", default=50_000, help="The size of the transformer that is also built and timed.")
def main(paths, nodes):
    if chromium_path() is None:
        raise click.ClickException(NO_BROWSER)
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        launch(playwright) as browser,
    ):
        built = Path(folder, "transformer.onnx")
        build_transformer(built, nodes)
        for path in (*paths, built):
            size, interactive, checked, frame = map(
                median_low, zip(*(measure(browser, path) for _ in range(RUNS)), strict=True)
            )
            click.echo(
                f"{path.name}, {size}: interactive in {interactive:.1f} s, "
                f"findings in {checked:.1f} s, {frame:.0f} ms per frame while scrolling"
            )


if __name__ == "__main__":
    main()
