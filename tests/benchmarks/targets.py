"""Compares targets with their real runtimes, on onnx's operator tests and on real models.

    python -m tests.benchmarks.targets onnxruntime@1.20 openvino --models tests/data/exported

uv or npm installs each runtime into a throwaway folder. The status is 1 if an error was false.
"""

import importlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import click
import onnx
from onnx.backend.test.case.node import collect_testcases

from onnx_doctor.checking.verdicts import verdicts
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.judging import Ruling
from onnx_doctor.targets.names import parse_targets
from onnx_doctor.targets.target import spell
from tests.targets import breaches
from tests.targets.cases import CASES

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
    """Those that are not yet in the file `kept` come from the judge in the target's package."""
    known = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    if new := [path for path in models if str(path) not in known]:
        judge = importlib.import_module("..judge", type(target).__module__).judge
        with tempfile.TemporaryDirectory() as folder:
            answers = judge(spell(target.resolved), new, Path(folder))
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


def compare_placement(path, verdict, ruling, analysis):
    """The operators that are wrongly said to fall back, and those that matter and are left out."""
    said, real = {node.op_type for node in verdict.on_cpu}, {op_type for op_type, _ in ruling.on_cpu}
    if "*" in real:
        return set(), set() if said else {"*"}
    nodes = {(node.op_type, node.name): node for node in analysis.model.nodes}
    placed = [nodes[key] for key in map(tuple, ruling.on_cpu) if key in nodes]
    matter = {node.op_type for node in placed if not is_shape_arithmetic(node, analysis)}
    for words, operators in (("does not fall back", said - real), ("left out", matter - said)):
        if operators:
            print(f"  {words}: {path.name}: {', '.join(sorted(operators))}")
    return said - real, matter - said


def compare(target, title, ruled, with_placement):
    refused = found = false = crashed = said = wrong = left_out = 0
    for path, ruling in ruled.items():
        context = Context(open_model(path))
        (verdict,) = verdicts(context, [target])
        is_error = verdict.outcome == "refused"
        if ruling.crashed:
            crashed += 1
        elif ruling.refusal is not None:
            refused, found = refused + 1, found + is_error
            if not is_error:
                words = "only warned" if verdict.reason else "missed"
                print(f"  {words}: {path.name}: {' '.join(ruling.refusal.split())[-200:]}")
        elif any(each.fails == "load" for each in verdict.refusals) or (is_error and with_placement):
            false += 1
            print(f"  false error: {path.name}: {verdict.reason}")
        elif with_placement:
            extra, lacking = compare_placement(path, verdict, ruling, context.analysis)
            said += len({node.op_type for node in verdict.on_cpu})
            wrong, left_out = wrong + len(extra), left_out + len(lacking)
    line = f"{target.label}, {len(ruled)} {title}: {refused} refused, {found} found, {false} false errors"
    placement = f"; {said} operators said to fall back, {wrong} wrongly, {left_out} left out"
    print(f"{line}, {crashed} crashes{placement if said or left_out else ''}")
    return not false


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
    agreed = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep.resolve() if keep else Path(scratch)
        groups = {
            "operator tests": operator_tests(folder / "operator-tests"),
            "breaches": [breaches.write(name, folder / "breaches") for name in breaches.NAMES],
            "cases": cases(folder / "cases"),
            "real models": real,
        }
        for target in parse_targets(names):
            every = [path for paths in groups.values() for path in paths]
            ruled = rulings(target, every, folder / f"{target.label}.json")
            for title, paths in groups.items():
                agreed.append(
                    compare(
                        target,
                        title,
                        {path: ruled[path] for path in paths},
                        title in ("cases", "real models"),
                    )
                )
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
