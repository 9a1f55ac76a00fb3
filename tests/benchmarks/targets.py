"""Compares targets with their real runtimes, on onnx's operator tests and on real models.

    python -m tests.benchmarks.targets onnxruntime@1.20 openvino --models tests/data/exported

uv or npm installs each runtime into a throwaway folder. The status is 1 if an error was false.
"""

import json
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import click
import onnx
from onnx.backend.test.case.node import collect_testcases

from onnx_doctor.checking.verdicts import verdicts
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.names import parse_targets
from onnx_doctor.targets.target import spell
from tests.targets import breaches
from tests.targets.cases import CASES
from tests.targets.tooling.judges import JUDGES
from tests.targets.tooling.rulings import Ruling

MOST_SIZES = 64


def operator_tests(folder):
    if not folder.exists():
        folder.mkdir(parents=True)
        with warnings.catch_warnings(action="ignore"):
            for case in collect_testcases(None):
                onnx.save(case.model, folder / f"{case.name}.onnx")
    return sorted(folder.iterdir())


def cases(folder):
    folder.mkdir(exist_ok=True)
    for name, case in CASES.items():
        onnx.save(case.model(), folder / f"{name}.onnx")
    return [folder / f"{name}.onnx" for name in CASES]


def rulings(target, models, kept):
    """Those that are not yet in the file `kept` come from the target's judge."""
    known = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    if new := [path for path in models if str(path) not in known]:
        with tempfile.TemporaryDirectory() as folder:
            answers = JUDGES[target.name](spell(target.resolved), new, Path(folder))
            known |= {str(path): each._replace(log=()) for path, each in zip(new, answers, strict=True)}
        kept.write_text(json.dumps(known), "utf-8")
    return {path: Ruling(*known[str(path)]) for path in models}


def is_shape_arithmetic(node, analysis):
    """By its results alone, which is not how a target decides: they are a few integers or truth values."""
    return all(
        info.dtype in (*INTEGERS, onnx.TensorProto.BOOL) and (info.rank in (0, 1) or info.data is not None)
        if info.data is None
        else len(info.data) <= MOST_SIZES
        for info in (analysis.info(value) for value in node.outputs if value)
    )


def compare_placement(verdict, ruling, analysis):
    """Yields what to count for each operator that falls back or is said to, with its name."""
    said, real = {node.op_type for node in verdict.on_cpu}, {op_type for op_type, _ in ruling.on_cpu}
    if "*" in real:  # the whole model is on the CPU, and the log names no node
        real, matter = said, said or real
    else:
        # The branches of an If may use the same names, so nodes are counted.
        nodes = analysis.model.nodes
        placed = Counter(map(tuple, ruling.on_cpu)) & Counter((node.op_type, node.name) for node in nodes)
        slight = Counter((node.op_type, node.name) for node in nodes if is_shape_arithmetic(node, analysis))
        matter = {op_type for op_type, _ in placed - slight}
    for op_type in sorted(said | matter):
        yield "left out" if op_type not in said else "fall back" if op_type in real else "do not", op_type


def compare(verdict, ruling, analysis, is_known_to_run):
    """Yields what to count for one model, with the evidence."""
    is_error = verdict.outcome == "refused"
    if ruling.crashed:
        yield "crashes", ruling.refusal
    elif ruling.refusal is not None:
        yield "found" if is_error else "only warned" if verdict.reason else "missed", ruling.refusal
    elif any(each.fails == "load" for each in verdict.refusals) or (is_error and is_known_to_run):
        yield "false errors", verdict.reason
    elif is_known_to_run and ruling.on_cpu is not None:
        yield from compare_placement(verdict, ruling, analysis)


def report(title, paths, ruled, is_known_to_run):
    """Prints each disagreement, then a line for each target. Returns the number of false errors."""
    counts = {target: Counter() for target in ruled}
    for path in paths:
        context = Context(open_model(path))
        for verdict in verdicts(context, ruled):
            target = verdict.target
            for kind, evidence in compare(verdict, ruled[target][path], context.analysis, is_known_to_run):
                counts[target][kind] += 1
                if kind not in ("found", "fall back"):
                    print(f"  {target.label}, {kind}: {path.name}: {' '.join(str(evidence).split())[-200:]}")
    for target, own in counts.items():
        refusals, operators = (
            ", ".join(f"{own[kind]} {kind}" for kind in kinds)
            for kinds in (("found", "only warned", "missed"), ("fall back", "do not", "left out"))
        )
        errors = f"{own['false errors']} false errors, {own['crashes']} crashes"
        placement = f"; operators: {operators}" * is_known_to_run
        print(f"{target.label}, {len(paths)} {title}: {errors}; refusals: {refusals}{placement}", flush=True)
    return sum(own["false errors"] for own in counts.values())


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True)
@click.option(
    "--models", multiple=True, type=click.Path(exists=True, path_type=Path), help="A folder of them."
)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Keep the runtimes' answers here for later runs."
)
def main(names, models, keep):
    real = [path.resolve() for folder in models for path in sorted(folder.glob("*.onnx"))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep.resolve() if keep else Path(scratch)
        groups = {
            "operator tests": operator_tests(folder / "operator-tests"),
            "breaches": [breaches.write(name, folder / "breaches") for name in breaches.NAMES],
            "cases": cases(folder / "cases"),
            "real models": real,
        }
        every = [path for paths in groups.values() for path in paths]
        targets = [target for target in parse_targets(names) if target.is_tested]
        if not targets:
            raise click.UsageError("None of these targets has a runtime that can be asked.")
        ruled = {target: rulings(target, every, folder / f"{target.label}.json") for target in targets}
        false_errors = [
            report(title, paths, ruled, is_known_to_run=title in ("cases", "real models"))
            for title, paths in groups.items()
        ]
    sys.exit(any(false_errors))


if __name__ == "__main__":
    main()
