"""Attributes that became inputs in a later opset, as after raising a model's opset by hand."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from onnx import AttributeProto, TensorProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.schemas import Signature, known_signature, opsets_where, versions
from onnx_doctor.diagnostics_providers.onnx_spec.schema_findings import schema_finding
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, misfits, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import DTYPES, FLOATS
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import listing, quote

_RENAMED = {("Pad", "value"): "constant_value", ("TopK", "k"): "K"}
_TYPED_LIKE_THE_DATA = frozenset({"Clip", "Pad"})
_FIRST_OPSET_WITH_INTEGER_CONSTANTS = 9


class Move(NamedTuple):
    attribute: Attribute
    position: int
    """Of the input that it became."""


def input_for(node: Node, attribute_name: str) -> str:
    """The name of the input that an attribute of this operator becomes, if it does."""
    return _RENAMED.get((node.op_type, attribute_name), attribute_name)


def moved_attributes(node: Node, formal: Signature) -> dict[str, Move]:
    earlier = [other for other in versions(node.domain, node.op_type) if other.version < formal.version]
    return {
        name: Move(attribute, position)
        for name, attribute in node.attributes.items()
        if name not in formal.attribute_types
        and (position := formal.input_positions.get(input_for(node, name))) is not None
        and any(name in other.attribute_types for other in earlier)
    }


@needing("misfit")
def _nodes_with_unknown_attributes(context: Context) -> Iterator[tuple[Node, Signature]]:
    yield from {
        misfit.node: known_signature(misfit.node) for misfit in misfits(FaultKind.UNKNOWN_ATTRIBUTE)(context)
    }.items()


@check("attribute-became-input", on=_nodes_with_unknown_attributes)
def attribute_became_input(subject: tuple[Node, Signature], context: Context) -> Iterator[Finding]:
    node, formal = subject
    if not (moves := moved_attributes(node, formal)):
        return
    first = next(iter(moves))
    until = opsets_where(node, lambda other: first in other.attribute_types)
    what = "an attribute" if len(moves) == 1 else "attributes"
    places = listing(move.position for move in moves.values())
    message = (
        f"{node.label} has {listing(map(quote, moves))} as {what}, as was right {until}. "
        f"At opset {node.opset} it takes {'input' if len(moves) == 1 else 'inputs'} {places} instead."
    )
    constants = [(move, tensor) for move in moves.values() if (tensor := _as_tensor(node, move, context))]
    yield schema_finding(
        node, message, partial(_move, node, constants) if len(constants) == len(moves) else None
    )


def _as_tensor(node: Node, move: Move, context: Context) -> TensorProto | None:
    """The operand that means what the attribute meant, if there is one and its place is free."""
    attribute, value = move.attribute, move.attribute.value
    history = versions(node.domain, node.op_type)
    if (
        attribute.type not in {other.attribute_types.get(attribute.name) for other in history}
        or not attribute.is_sound
        or value in (None, [])  # an empty list of axes means all of them only as an attribute
        or not node.inputs
        or any(node.proto.input[move.position : move.position + 1])
        or (node.opset or 0) < _FIRST_OPSET_WITH_INTEGER_CONSTANTS
    ):
        return None
    dtype: int = TensorProto.INT64
    if attribute.type in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        follows_data = node.op_type in _TYPED_LIKE_THE_DATA
        dtype = context.analysis.info(node.inputs[0]).dtype if follows_data else TensorProto.FLOAT
        if dtype not in FLOATS and isinstance(value, float) and value.is_integer():
            value = int(value)
    if dtype not in DTYPES or not DTYPES[dtype].struct_code:
        return None
    elements = value if isinstance(value, list) else [value]
    try:
        raw_data = struct.pack(f"<{len(elements)}{DTYPES[dtype].struct_code}", *elements)
    except (struct.error, OverflowError):
        return None
    is_vector = isinstance(value, list) or node.op_type == "TopK"
    return TensorProto(data_type=dtype, dims=[len(elements)] if is_vector else [], raw_data=raw_data)


def _move(node: Node, constants: list[tuple[Move, TensorProto]], editor: Editor) -> None:
    for (attribute, position), tensor in constants:
        name = editor.fresh_name(f"{node.name or node.op_type}_{attribute.name}")
        editor.add_constant(node.graph, name, tensor, before=node)
        editor.remove(node.proto.attribute, attribute.proto)
        editor.set_input(node, position, name)
