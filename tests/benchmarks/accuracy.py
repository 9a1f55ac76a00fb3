"""Holds findings and shapes against onnx.checker and ONNX Runtime.

    python -m tests.benchmarks.accuracy mutants [--seed N]
    python -m tests.benchmarks.accuracy models [FOLDER...]

Each lists the disagreements, and then prints its figures.
"""

import multiprocessing
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np
import onnx

import onnx_doctor
from onnx_doctor.stats import ModelStatistics
from tests.benchmarks.targets import operator_tests
from tests.examples import ROOT
from tests.fuzz.model_mutation import mutate_model
from tests.models import REFUSALS, checker_accepts, found, generator, session

main = click.Group(help=__doc__)


def rejects(data):
    """Asked in a process of its own, since the checker crashes or hangs on some mutants. Those do not count."""
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(3 * (complaint(data) is not None))
    )
    child.start()
    child.join(10)
    child.kill()
    return child.exitcode == 3


def complaint(data):
    try:
        onnx.checker.check_model(data, full_check=True)
    except REFUSALS as error:
        return " ".join(str(error).split())[:300]
    return None


@main.command()
@click.option("--seed", default=0)
def mutants(seed):
    """Damages each of onnx's operator tests at random, twice. What the checker rejects must get an error."""
    rng, counts = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in operator_tests(Path(folder, "tests")):
            for data in [mutate_model(path.read_bytes(), rng) for _ in range(2)]:
                if rejects(data):
                    path.write_bytes(data)
                    counts["rejected"] += 1
                    if not found(path, "error"):
                        counts["missed"] += 1
                        print(f"no error: a mutant of {path.stem}: {complaint(data)}", flush=True)
    print(f"{counts['rejected']:,} mutants that the checker rejects, {counts['missed']} without an error")


def real_shapes(path, input_shapes):
    """Of every tensor in the main graph, in a run at these shapes."""
    model = onnx.load(path)
    outputs = {port.name for port in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name and name not in outputs]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    given = [f"{name}={','.join(map(str, shape))}" for name, shape in input_shapes.items()]
    feed = generator(path, input_shapes=given).sample({}).feed
    pairs = zip(model.graph.output, session(model).run(None, feed), strict=True)
    return {port.name: result.shape for port, result in pairs if isinstance(result, np.ndarray)}


@main.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
def models(folders):
    """Runs each model at the example sizes of its contract, and compares every tensor with its inferred shape."""
    counts = Counter()
    for path in sorted(
        path for each in folders or [ROOT / "tests/data/exported"] for path in each.glob("*.onnx")
    ):
        example = onnx_doctor.contract(path)["example"]
        statistics = ModelStatistics(path, input_shapes=example)
        counts["models"] += 1
        if checker_accepts(path) and (errors := found(path, "error")):
            counts["with a false error"] += 1
            print(f"false error: {path.name}: {errors}")
        for name, real in real_shapes(path, example).items():
            inferred = statistics.shape_fn(name)
            sizes = zip(inferred or (), real, strict=False)
            if inferred is not None and (
                len(inferred) != len(real) or any(isinstance(a, int) and a != b for a, b in sizes)
            ):
                counts["wrong shapes"] += 1
                print(f"wrong shape: {path.name}: {name} is {real}, not {inferred}")
            counts["tensors"] += 1
            counts["known shapes"] += inferred == real
    keys = ("models", "with a false error", "tensors", "known shapes", "wrong shapes")
    print(", ".join(f"{counts[key]:,} {key}" for key in keys))


if __name__ == "__main__":
    main()
