"""Times whole processes, side by side: python -m tests.benchmarks.speed [PART...]

Each figure is the median of a few runs, taken in turn with those that it is compared with.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import click

from tests.benchmarks import models

DOCTOR = [Path(sys.executable).with_name("onnx-doctor")]
CHECKER = [sys.executable, "-c", "import onnx, sys; onnx.checker.check_model(sys.argv[1], full_check=True)"]
PUBLISHED = {
    "MiniLM": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "Piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "Kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
}
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def measure(*commands, repeats=5):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    runs = [[] for _ in commands]
    for _ in range(repeats):
        for command, results in zip(commands, runs, strict=True):
            stopwatch = [sys.executable, "-S", "-c", STOPWATCH, *map(str, command)]
            result = subprocess.run(stopwatch, capture_output=True, text=True, env=environment, check=True)
            seconds, peak, status = result.stdout.split()
            if status not in ("0", "1") or "Traceback" in result.stderr:
                raise click.ClickException(f"{command} exited with {status}: {result.stderr}")
            results.append(Run(float(seconds), int(peak) / (1 << (20 if sys.platform == "darwin" else 10))))
    return [statistics.median_low(results) for results in runs]


def row(*cells):
    click.echo(f"| {' | '.join(map(str, cells))} |")


def table(*headings):
    click.echo()
    row(*headings)
    row(*["---"] * len(headings))


def built(folder, build, *arguments):
    path = folder / f"{'_'.join(map(str, (build.__name__, *arguments)))}.onnx"
    if not path.exists():
        build(path, *arguments)
    return path


def prefixed(path):
    copy = path.with_suffix(".prefixed.onnx")
    if not copy.exists():
        subprocess.run([*DOCTOR, "prefix", path, "p_", "-o", copy], check=True, capture_output=True)
    return copy


def published(folder, name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(*PUBLISHED[name], local_dir=folder / name))


def compare(folder):
    cases = {
        "10 nodes": built(folder, models.blocks, 10),
        "MiniLM, 90 MB": published(folder, "MiniLM"),
        "Piper, 6,423 nodes": published(folder, "Piper"),
        "Kokoro, quantized": published(folder, "Kokoro"),
        "1 GB of inline weights": built(folder, models.inline_weights),
        "100,000 like nodes": built(folder, models.blocks, 100_000),
        "20,000 different nodes": built(folder, models.distinct, 20_000),
    }
    table("`check` on", "onnx.checker", "ONNX Doctor", "Ratio")
    for name, path in cases.items():
        checker, ours = measure([*CHECKER, path], [*DOCTOR, "check", path], repeats=15)
        row(name, checker, ours, f"{ours.seconds / checker.seconds:.2f}")


def scaling(folder):
    out = folder / "out.onnx"
    commands = {
        "check": lambda path: ["check", path],
        "--fix": lambda path: ["check", path, "--fix", "-o", out],
        "--target": lambda path: ["check", path, "--target", "all"],
        "contract": lambda path: ["contract", path],
        "stats": lambda path: ["stats", path],
        "dot": lambda path: ["dot", path],
        "merge": lambda path: ["merge", path, path, "--share-input", "x", "--prefix2", "b_", "-o", out],
        "diff": lambda path: ["diff", path, prefixed(path)],
        "extract": lambda path: ["extract", path, "--random-weights", "-o", out],
        "edit": lambda path: ["edit", path, "--dim", "batch=4", "--rename", "x=input", "-o", out],
    }
    counts = {models.blocks: 10_000, models.distinct: 2_000, models.limited: 2_000, models.faulty: 2_000}
    counts[models.forest] = 102_300
    table("Ten times the nodes", *(f"`{build.__name__}`" for build in counts))
    for name, command in commands.items():
        cells = []
        for build, count in counts.items():
            paths = [built(folder, build, size) for size in (count, 10 * count)]
            small, large = measure(*([*DOCTOR, *command(path)] for path in paths), repeats=3)
            cells.append(f"{large.seconds / small.seconds:.1f} ({large.seconds:.1f} s)")
        row(f"`{name}`", *cells)


def weights(folder):
    inline, out = built(folder, models.inline_weights), folder / "out.onnx"
    small, medium, large = (built(folder, models.external_weights, width) for width in (16, 6144, 16384))
    cases = {
        "`check --weights`, 1 GB inline": ["check", inline, "--weights"],
        "`check --fix -o`, 1 GB inline": ["check", inline, "--fix", "-o", out],
        "`diff --weights`, 1 GB inline": ["diff", inline, prefixed(inline), "--weights"],
        "`extract --random-weights`, 1 GB inline": ["extract", inline, "--random-weights", "-o", out],
        "`edit --dim`, 1 GB inline": ["edit", inline, "--dim", "batch=1", "-o", out],
        "`diff --weights`, 2.8 GiB external": ["diff", medium, medium, "--weights"],
        "`check`, 20 KiB external": ["check", small],
        "`check`, 20 GiB external": ["check", large],
    }
    table("Command", "Time, peak memory")
    for name, run in zip(
        cases, measure(*([*DOCTOR, *command] for command in cases.values()), repeats=3), strict=True
    ):
        row(name, run)
    out.unlink()


def startup(folder):
    cases = [["--help"], ["explain", "ONNX001"], ["list-rules"]]
    importing, *runs = measure(
        [sys.executable, "-c", "import onnx"], *([*DOCTOR, *case] for case in cases), repeats=11
    )
    table("Command", "Time", f"Ratio to `import onnx` ({importing.seconds:.2f} s)")
    for case, run in zip(cases, runs, strict=True):
        row(f"`{' '.join(case)}`", f"{run.seconds:.3f} s", f"{run.seconds / importing.seconds:.2f}")


PARTS = {part.__name__: part for part in (compare, scaling, weights, startup)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Build the models here, and reuse them next time."
)
def main(parts, keep):
    folder = (keep or Path(tempfile.mkdtemp())).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for part in parts or PARTS:
            PARTS[part](folder)
    finally:
        if not keep:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
