"""Compares targets with their real runtimes, on onnx's operator tests and on real models.

    python -m tests.benchmarks.targets onnxruntime@1.20 openvino --models tests/data/exported

uv or npm installs each runtime into a throwaway folder. It loads and runs each model. The status
is 1 if an error was false.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
import onnx
import onnxruntime

from onnx_doctor.checking.verdicts import verdicts
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.rounding import random_nodes
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.names import parse_targets
from onnx_doctor.targets.target import spell
from tests.targets import breaches
from tests.targets.cases import CASES, OLD_OPENCV_CASES
from tests.targets.tooling.answering import trial_of
from tests.targets.tooling.judges import JUDGES
from tests.targets.tooling.operator_tests import held_back, operator_tests
from tests.targets.tooling.rulings import Ruling
from tests.targets.tooling.trials import deviation, save_trial

MOST_SIZES = 64
FAULTS = {
    "failures": ("found", "only warned", "missed"),
    "wrong results": ("foretold", "doubted", "overlooked"),
    "operators": ("fall back", "do not", "left out"),
}
"""What is counted for each. The first is full agreement."""


def with_trial(path):
    """On generated inputs, for which ONNX Runtime's CPU says what is right."""
    if not trial_of(path).exists():
        feed = Generator(Context(open_model(path)).analysis).samples()[0].feed
        options = onnxruntime.SessionOptions()
        # Its fused integer kernels saturate on some processors.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        names = [each.name for each in session.get_outputs()]
        save_trial(path, feed, dict(zip(names, session.run(names, feed), strict=True)))
    return path


def cases(folder):
    folder.mkdir(exist_ok=True)
    for name, case in (CASES | OLD_OPENCV_CASES).items():
        onnx.save(case.model(), path := folder / f"{name}.onnx")
        yield with_trial(path) if case.is_run else path


def real_models(sources, folder):
    """Copies, so that their trials can lie beside them."""
    for source in sources:
        shutil.copytree(source, folder / source.name, dirs_exist_ok=True)
        yield from map(with_trial, sorted((folder / source.name).glob("*.onnx")))


def rulings(target, models, kept):
    """Those that are not yet in the file `kept` come from the target's judge."""
    known = dict(map(json.loads, kept.read_text("utf-8").splitlines())) if kept.exists() else {}
    if new := [path for path in models if str(path) not in known]:
        with tempfile.TemporaryDirectory() as folder, kept.open("a", encoding="utf-8") as file:
            answers = JUDGES[target.name](spell(target.resolved), new, Path(folder))
            for path, ruling in zip(new, answers, strict=True):
                known[str(path)] = ruling._replace(log=())
                print(json.dumps([str(path), known[str(path)]]), file=file, flush=True)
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


def compare_result(verdict, ruling, path):
    """Yields what to count for a model that ran, with the evidence."""
    is_said = any(each.fails == "differs" for each in verdict.refusals)
    # OpenCV 4 has no matrix of fewer than two axes.
    if wrong := deviation(path, ruling.outputs, keeps_ranks=verdict.target.name != "opencv"):
        yield "foretold" if is_said else "doubted" if verdict.reason else "overlooked", wrong
    elif verdict.reason:
        yield "idle warnings", verdict.reason


def compare(verdict, ruling, path, analysis, is_known_to_run):
    """Yields what to count for one model, with the evidence."""
    is_error = verdict.outcome == "refused"
    fails_at_load = any(each.fails == "load" for each in verdict.refusals)
    if (failure := ruling.refusal or ruling.failure) is not None:
        yield "found" if is_error else "only warned" if verdict.reason else "missed", failure
    elif fails_at_load or (is_error and (is_known_to_run or ruling.outputs)):
        yield "false errors", verdict.reason
    else:
        if ruling.outputs and not random_nodes(analysis):
            yield from compare_result(verdict, ruling, path)
        if is_known_to_run and ruling.on_cpu is not None:
            yield from compare_placement(verdict, ruling, analysis)


def report(title, paths, ruled, is_known_to_run):
    """Prints each disagreement, then a line for each target. Returns the number of false errors."""
    counts = {target: Counter() for target in ruled}
    for path in paths:
        context = Context(open_model(path))
        for verdict in verdicts(context, ruled):
            target = verdict.target
            for kind, evidence in compare(
                verdict, ruled[target][path], path, context.analysis, is_known_to_run
            ):
                counts[target][kind] += 1
                if all(kind != kinds[0] for kinds in FAULTS.values()):
                    print(f"  {target.label}, {kind}: {path.name}: {' '.join(str(evidence).split())[-200:]}")
    for target, own in counts.items():
        parts = [f"{own['false errors']} false errors, {own['idle warnings']} idle warnings"]
        for fault, kinds in FAULTS.items():
            if any(own[kind] for kind in kinds):
                parts.append(f"{fault}: {', '.join(f'{own[kind]} {kind}' for kind in kinds)}")
        print(f"{target.label}, {len(paths)} {title}: {'; '.join(parts)}", flush=True)
    return sum(own["false errors"] for own in counts.values())


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True)
@click.option(
    "--models", multiple=True, type=click.Path(exists=True, path_type=Path), help="A folder of them."
)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Keep the runtimes' answers here for later runs."
)
@click.option("--hold-back", is_flag=True, help="Leave out a fifth of the operator tests, to write limits.")
def main(names, models, keep, hold_back):
    targets = [target for target in parse_targets(names) if target.is_tested]
    if not targets:
        raise click.UsageError("None of these targets has a runtime that can be asked.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep.resolve() if keep else Path(scratch)
        fed, stored = operator_tests(folder / "operator-tests")
        fifth = held_back(fed)
        groups = {}
        for title, paths in (("operator tests", fed), ("operator tests with stored operands", stored)):
            groups[title] = [path for path in paths if path.name not in fifth]
            if not hold_back:
                groups[f"held-back {title}"] = [path for path in paths if path.name in fifth]
        groups["breaches"] = [breaches.write(name, folder / "breaches") for name in breaches.NAMES]
        groups["cases"] = list(cases(folder / "cases"))
        groups["real models"] = list(real_models(models, folder / "real"))
        every = [path for paths in groups.values() for path in paths]
        ruled = {target: rulings(target, every, folder / f"{target.label}.jsonl") for target in targets}
        false_errors = [
            report(title, paths, ruled, is_known_to_run=title in ("cases", "real models"))
            for title, paths in groups.items()
        ]
    sys.exit(any(false_errors))


if __name__ == "__main__":
    main()
