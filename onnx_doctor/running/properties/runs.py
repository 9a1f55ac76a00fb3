"""Running a model on the user's inputs or at many sizes, and saying where it fails."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.samples import Sample
from onnx_doctor.running.properties.bench import Bench, Breach
from onnx_doctor.running.stepping import NodeError, Stepper
from onnx_doctor.text.wording import bracketed, counted, listing, printable, quote

_LONGEST_CHEAP = 40
"""Where the contract is decided, greater sizes than this cost much and show no more than the greatest."""
_MOST_LOCATED = 3
"""Kinds of failure. Each takes a run node by node."""
_MOST_LISTED = 6
_FOR_A_REFUSAL = "`onnx-doctor check --ort` says what the runtime takes."
_FOR_GIVEN_INPUTS = "`onnx-doctor contract` prints the sizes and the indices that work."
_FOR_A_SHORT_INPUT = "Pad very short inputs, or declare the least size with --dim."


class Failure(NamedTuple):
    sample: Sample
    error: ModelError


def swept_samples(bench: Bench) -> Iterator[Sample]:
    """At sizes that the contract accepts, or on which it is undecided."""
    is_decided = not Contract(bench.analysis).undecided
    for label, sizes in bench.sweep.items():
        if is_decided:
            costly = (size for size in reversed(sizes) if size > _LONGEST_CHEAP)
            greatest = next((size for size in costly if bench.sample({label: size})), None)
            sizes = [size for size in sizes if size <= _LONGEST_CHEAP or size == greatest]
        yield from filter(None, (bench.sample({label: size}) for size in sizes))


def located(bench: Bench, failures: list[Failure], tried: int) -> list[Breach]:
    """One for each node that fails."""
    kinds: dict[str, list[Failure]] = {}
    for failure in failures:
        kinds.setdefault(re.sub(r"[-\d, ]+", "", failure.error.reason), []).append(failure)
    by_node: dict[Node | None, list[Failure]] = {}
    for first, *rest in list(kinds.values())[:_MOST_LOCATED]:
        error = _stepped(bench, first)
        node = error.node if isinstance(error, NodeError) else None
        by_node.setdefault(node, []).extend([first._replace(error=error), *rest])
    return [_breach(bench, alike, tried) for alike in by_node.values()]


def _stepped(bench: Bench, failure: Failure) -> ModelError:
    try:
        for _ in Stepper(bench.programs, bench.runner, failure.sample.feed).trace():
            pass
    except NodeError as error:
        # What is wrong with the whole file, such as its version, also keeps its first node from loading.
        if not failure.error.is_at_load or error.node.op_type in str(failure.error):
            return error
    return failure.error


def _breach(bench: Bench, failures: list[Failure], tried: int) -> Breach:
    sample, error = failures[0]
    node = error.node if isinstance(error, NodeError) else None
    reason = printable(error.reason)
    found = Breach(node or bench.model, "", severity=None if sample.is_generated else "error")
    if error.is_at_load:
        text = f"ONNX Runtime does not load {node.label if node else 'the model'}: {reason}"
        return found._replace(text=text, cure=_FOR_A_REFUSAL, is_refusal=True)
    text = f"{node.label if node else 'The model'} fails {occasion(sample)}: {reason}"
    if isinstance(error, NodeError) and error.operands:
        text += f" It is given {listing(map(_operand, error.operands.items()), most=3)}."
    if len(failures) > 1:
        text += f" {len(failures)} of {counted(tried, 'run')} fail there."
    if not sample.is_generated:
        return found._replace(text=text, cure=_FOR_GIVEN_INPUTS)
    if _is_too_short(bench, failures):
        return found._replace(text=text, cure=_FOR_A_SHORT_INPUT, severity="info")
    return found._replace(text=text)


def _is_too_short(bench: Bench, failures: list[Failure]) -> bool:
    """Whether windows use up an input that is shorter than usual. All windows have such a limit."""
    error, usual = failures[0].error, bench.sample({})
    if not (isinstance(error, NodeError) and usual):
        return False
    computed = (array for value, array in error.operands.items() if value.producer)
    is_used_up = error.node.op_type.endswith(("Conv", "Pool")) or not all(map(np.size, computed))
    return is_used_up and all(
        any(each.sample.sizes[axis.label] < usual.sizes[axis.label] for axis in bench.lengths())
        for each in failures
    )


def occasion(sample: Sample) -> str:
    """Such as `at batch=2, seq=7`, or `on a.npz`."""
    if not sample.is_generated:
        return f"on {sample.label}"
    return f"at {sample.label}" if "=" in sample.label else "on generated inputs"


def _operand(pair: tuple[Value, Any]) -> str:
    name, array = quote(pair[0].name), pair[1]
    if not isinstance(array, np.ndarray):
        return name
    if array.dtype.kind == "i" and array.ndim < 2 and array.size <= _MOST_LISTED:
        return f"{name} = {bracketed(array.ravel(), _MOST_LISTED)}"
    return f"{name} of shape {bracketed(array.shape, HIGHEST_RANK)}"
