"""The Casts that a conversion to float16 got wrong.

A converter changes weights and declarations. What it declares is thus the best record of what it meant.
"""

from collections.abc import Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.memo import once_per_model

_HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


class HalfCast(NamedTuple):
    node: Node
    dtype: int
    """The type in which the rest of the model takes its result."""
    is_for_output: bool
    """Whether the converter added it to keep an output in float32. Then its readers are what is wrong."""


@once_per_model
def half_casts(model: Model) -> dict[Value, HalfCast]:
    """By result, each Cast to float32 whose result the model goes on with in half precision."""
    found = {}
    for node in model.nodes_by_op.get("Cast", ()):
        if node.is_op("Cast") and node.attribute("to") == TensorProto.FLOAT and node.graph.root.is_main:
            source, result = next(iter(node.inputs), None), next(iter(node.outputs), None)
            if result and (dtype := _stated(result)) in _HALVES:
                found[result] = HalfCast(node, dtype, is_for_output=False)
            elif result and source and (dtype := _stated(source)) in _HALVES and _is_misread(result, dtype):
                found[result] = HalfCast(node, dtype, is_for_output=True)
    return found if _meets_half_precision(found) else {}


def _stated(value: Value) -> int:
    """The element type that is stored or declared; 0 if none is."""
    if value.constant:
        return value.constant.dtype
    entries = sorted(value.declarations, key=lambda entry: entry.role == "value_info")
    return next(filter(None, (each.proto.type.tensor_type.elem_type for each in entries if each.proto)), 0)


def _tied(value: Value) -> Iterator[tuple[Value, bool]]:
    """The other values that its readers need to be of its type, and whether each is a result."""
    for node in value.consumers:
        if (formal := signature_of(node)) is None or not formal.inputs or not formal.outputs:
            continue
        parameter = formal.input(node.inputs.index(value))
        for values, formal_of in ((node.inputs, formal.input), (node.outputs, formal.output)):
            for position, other in enumerate(values if parameter.homogeneous else ()):
                if other and other is not value and formal_of(position).variable == parameter.variable:
                    yield other, values is node.outputs


def _is_misread(result: Value, half: int) -> bool:
    return result.is_output and {_stated(other) for other, _ in _tied(result)} - {0} == {half}


def _meets_half_precision(casts: dict[Value, HalfCast]) -> bool:
    """Whether their float32 runs into real float16. If not, only declarations are stale."""
    reached, operands = set(casts), set()
    waiting = list(casts)
    while waiting:
        for other, is_result in _tied(waiting.pop()):
            if not is_result:
                operands.add(other)
            elif other not in reached:
                reached.add(other)
                waiting.append(other)
    outputs = {value for value in reached - casts.keys() if value.graph.is_main and value.is_output}
    return any(_stated(value) in _HALVES for value in outputs | (operands - reached))
