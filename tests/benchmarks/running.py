"""What `check --run` costs on MiniLM: python -m tests.benchmarks.running [MODEL]

It counts the processor time of whole processes, their children included.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from onnx_doctor.running.inputs.files import save_feed
from tests.benchmarks.speed import DOCTOR, published, row, table
from tests.models import generator

LOAD_AND_RUN = """
import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(numpy.load(sys.argv[2])))
"""


def processor_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command(help=__doc__)
@click.argument("model", required=False, type=click.Path(exists=True, path_type=Path))
def main(model):
    with tempfile.TemporaryDirectory() as scratch:
        model, feed = model or published(Path(scratch), "MiniLM"), Path(scratch) / "feed.npz"
        save_feed(generator(model).samples()[0].feed, feed)
        commands = {
            "One load and run": [sys.executable, "-c", LOAD_AND_RUN, model, feed],
            "`check`": [*DOCTOR, "check", model],
            "`check --run`": [*DOCTOR, "check", model, "--run"],
        }
        rounds = [[processor_seconds(command) for command in commands.values()] for _ in range(3)]
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    table("Command", "Processor time", "Ratio")
    for name, seconds in zip(commands, medians, strict=True):
        row(name, f"{seconds:.2f} s", f"{seconds / medians[0]:.1f}")


if __name__ == "__main__":
    main()
