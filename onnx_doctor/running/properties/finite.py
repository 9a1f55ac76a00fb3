"""No NaN or infinity reaches an output."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_doctor.analysis.ranges.formats import HALF
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.samples import Sample
from onnx_doctor.running.measures import is_float, peak
from onnx_doctor.running.programs import Programs, Slot
from onnx_doctor.running.properties.bench import Bench, Breach, Results, is_attention, label_of
from onnx_doctor.running.properties.runs import occasion
from onnx_doctor.text.wording import counted, quote

_FOR_A_MASK = (
    "Fill the mask with a large finite number, such as -1e4, in place of -inf. "
    "A later mask does not remove a NaN, since NaN times 0 is NaN."
)
_FOR_AN_INFINITY = (
    "In a mask, use a large finite number, such as -1e4. `check --weights` lists infinite weights."
)
_FOR_AN_OVERFLOW = (
    "Keep this node and those that read it in float32. "
    "`check --run --select NUM014` on the float32 model lists them all."
)


def broken_outputs(results: Results) -> Results:
    return {value: array for value, array in results.items() if is_float(array) and _is_broken(array)}


def _is_broken(array: Array) -> bool:
    return not np.isfinite(array).all()


def _has_nan(array: Array) -> bool:
    return bool(np.isnan(array).any())


def non_finite(bench: Bench, sample: Sample, broken: Results) -> Iterator[Breach]:
    """An infinity that the model states, such as a mask or a banned token, is meant, until it makes a NaN."""
    for output, array in broken.items():
        origin = _first(bench, sample, output, _is_broken)
        operands = _operands(bench, sample, origin)
        if is_stated := _states_it(origin, operands):
            if not _has_nan(array):
                continue
            origin = _first(bench, sample, output, _has_nan)
            operands = _operands(bench, sample, origin)
        if not sample.is_generated and any(
            is_float(each) and _has_nan(each) for each in sample.feed.values()
        ):
            continue  # it only hands on what it was given
        cause, cure = _cause(bench, origin, operands, is_stated)
        what, count = ("NaN", np.isnan(array)) if _has_nan(array) else ("infinite", np.isinf(array))
        extent = f"{np.count_nonzero(count):,} of {counted(array.size, 'element')}"
        effect = f"{quote(output.name)} is {what} in {extent} {occasion(sample)}"
        yield Breach(origin, f"{label_of(origin)} {cause}, and {effect}.", cure)


def _first(bench: Bench, sample: Sample, output: Value, test: Callable[[Array], bool]) -> Node | Value:
    return bench.origin([sample.feed], output, lambda _, arrays: is_float(arrays[0]) and test(arrays[0]))


def _operands(bench: Bench, sample: Sample, origin: Node | Value) -> Results:
    """Constants too, which a run node by node does not show."""
    if not isinstance(origin, Node) or not origin.reads:
        return {}
    given = {value: Slot(name) for name, value in bench.model.graph.values.items() if name in sample.feed}
    found = {value: sample.feed[value.name] for value in origin.reads if value in given}
    if wanted := {value: Slot(value.name) for value in origin.reads if value not in given}:
        with suppress(ModelError):
            arrays = bench.runner.run([bench.programs.part(wanted, given)], sample.feed, keep=False)
            found |= {value: arrays[value.name] for value in wanted}
    return found


def _states_it(origin: Node | Value, operands: Results) -> bool:
    is_literal = not isinstance(origin, Node) or origin.op_type in ("Constant", "ConstantOfShape")
    return is_literal or any(is_float(each) and np.isinf(each).any() for each in operands.values())


def _cause(bench: Bench, origin: Node | Value, operands: Results, is_stated: bool) -> tuple[str, str | None]:
    if not isinstance(origin, Node):
        return "holds a NaN", None
    floats = {value: array for value, array in operands.items() if is_float(array)}
    if stored := next((value for value, array in floats.items() if _has_nan(array)), None):
        return f"reads a NaN from {quote(stored.name)}", "`onnx-doctor check --weights` lists such weights."
    if is_stated:
        if is_attention(origin):
            return "gets a row that is -inf throughout", _FOR_A_MASK
        return "computes with an infinity", _FOR_AN_INFINITY
    if (reached := _unrounded_peak(bench, origin, operands)) > HALF.largest:
        return f"reaches {reached:,.0f}, where float16 ends at {HALF.largest:,}", _FOR_AN_OVERFLOW
    if origin.op_type in ("Div", "Reciprocal") and not np.all(floats.get(origin.reads[-1], 1)):
        return "divides by 0", None
    if origin.op_type in ("Log", "Sqrt", "Pow") and (first := floats.get(origin.reads[0])) is not None:
        return f"is given {first.min():.3g}", None
    return "gives the first value that is not finite", None


def _unrounded_peak(bench: Bench, node: Node, operands: Results) -> float:
    """What a node that gives float16 would give in float32. 0 for any other."""
    halves = [
        each for each in node.outputs if each and bench.analysis.info(each).dtype == TensorProto.FLOAT16
    ]
    if not halves:
        return 0
    if node.op_type.startswith("Cast"):
        return max(map(peak, operands.values()), default=0)
    given = {value: Slot(value.name) for value in operands}
    wanted = {value: Slot(value.name, TensorProto.FLOAT) for value in halves}
    feed: dict[str, Any] = {value.name: array for value, array in operands.items()}
    try:
        program = Programs(bench.analysis, rounds=False).part(wanted, given)
        return max(map(peak, bench.runner.run([program], feed, keep=False).values()))
    except ModelError:
        return 0
