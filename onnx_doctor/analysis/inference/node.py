"""The outputs of one node that has no body: its types, its operator's own function, then onnx's inference."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from onnx import NodeProto, TensorProto, TypeProto
from onnx.onnx_cpp2py_export.checker import ValidationError
from onnx.shape_inference import InferenceError, infer_node_outputs

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, LARGEST, UNKNOWN, Dim, Expr
from onnx_doctor.analysis.faults import Fault, FaultKind, Halt
from onnx_doctor.analysis.inference.disagreements import common_ground, is_rank_disputed
from onnx_doctor.analysis.inference.type_constraints import bind_types, check_result, output_type
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.spans import with_span
from onnx_doctor.analysis.operators.table import Output, inferences
from onnx_doctor.analysis.schemas import Signature
from onnx_doctor.analysis.value_facts import INDEX_TYPES, NOTHING, Info, from_proto, refine, tensor, to_proto
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.text.wording import printable

# onnx makes a dimension per element of a shape operand, and pads an axis one stride at a time.
_LONGEST_SHAPE_OPERAND = 4096
_LONGEST_PADDED_AXIS = 1 << 16


class Complaint(Exception):
    """onnx's inference refuses the node."""


class Inferred(NamedTuple):
    outputs: Sequence[Info]
    failed: bool = False
    disputed: bool = False
    """onnx's inference refuses the node, or gives it other shapes."""
    agreed: Sequence[Info] | None = None
    """Where onnx infers other shapes than the runtime computes, what holds in both readings."""


def infer(op: Op) -> Inferred:
    formal, count = op.signature, len(op.node.outputs)
    bound = bind_types(op, formal) if formal else {}
    # onnx would infer a subgraph as a whole, without the types of what it captures.
    is_typed = (
        not op.faults
        and not op.node.subgraphs
        and all(info is None or info.type_string for info in op.inputs)
    )
    types = [output_type(formal.output(index), bound) if formal else NOTHING for index in range(count)]
    try:
        own = _own_outputs(op)
    except Halt:
        return Inferred(types, failed=True)
    if any(fault.certain for fault in op.faults):
        return Inferred(
            [refine(mine, typed).without_data() for mine, typed in zip(own, types, strict=True)], True
        )
    disputed, agreed = False, None
    if formal and is_typed:
        for index, mine in enumerate(own):
            check_result(op, formal.output(index), mine)
        if any(fault.certain for fault in op.faults):
            return Inferred([info._replace(data=None) for info in own], failed=True)
        try:
            types = [refine(*pair) for pair in zip(ask_onnx(op, formal), types, strict=True)]
            agreed = common_ground(op, own, types)
            disputed = agreed is not None
            if is_rank_disputed(op):
                types = [info.without_shape() for info in types]
        except Complaint as complaint:
            disputed = True
            if not inferences(op.node.domain, op.node.op_type):
                op.faults.append(_refusal(op, complaint)._replace(needs_checker=True))
    return Inferred(_results(op, own, types), False, disputed, agreed)


def infer_like(op: Op, dtype: int) -> Inferred | None:
    """For a node of a form that has been inferred without a fault or a dispute, and gave `dtype`.

    Only its sizes are left to check. None, with `op` as it was, if they leave any doubt.
    """
    with suppress(Halt):
        (own,) = _own_outputs(op)
        if not op.faults and own.shape is not None and UNKNOWN not in own.shape:
            return Inferred(_results(op, [own], [Info("tensor", dtype)]))
    op.faults.clear()
    op.requirements.clear()
    return None


def _results(op: Op, own: list[Info], types: list[Info]) -> list[Info]:
    outputs = list(map(_combined, own, types))
    if outputs and outputs[0].dtype in INDEX_TYPES:
        outputs[0] = with_span(op, outputs[0])
    return outputs


def infer_as_checker(op: Op) -> Inferred:
    """What `onnx.checker` makes of the node."""
    formal, nothing = op.signature, [NOTHING] * len(op.node.outputs)
    if formal is None or not all(info is None or info.type_string for info in op.inputs):
        return Inferred(nothing, failed=True)
    try:
        outputs = ask_onnx(op, formal, negatives=True)
    except Complaint as complaint:
        op.faults.append(_refusal(op, complaint))
        return Inferred(nothing, failed=True)
    if _is_inferred_from_body(formal):
        outputs = [info.without_data() for info in infer(op).outputs]
        op.faults.clear()
    return Inferred(outputs)


def _is_inferred_from_body(formal: Signature) -> bool:
    schema: Any = formal.schema  # its stub lacks `has_function`
    return bool(schema.has_function and not schema.has_type_and_shape_inference_function)


def _refusal(op: Op, complaint: Complaint) -> Fault:
    operands = ", ".join(
        f"{op.name(at)} {op.input(at)}" for at in range(min(len(op.inputs), 8)) if op.has(at)
    )
    message = f"{op.node.label} is refused by onnx's inference: {str(complaint).rstrip('.')}."
    return Fault(
        FaultKind.INFERENCE_FAILURE, op.node, f"{message} It reads {operands}." if operands else message
    )


def _own_outputs(op: Op) -> list[Info]:
    outputs: list[Output] = []
    for function in inferences(op.node.domain, op.node.op_type):
        if (result := function(op)) is not None:
            outputs = result if isinstance(result, list) else [result]
    count = len(op.node.outputs)
    return [*map(_sane, outputs[:count])] + [NOTHING] * (count - len(outputs))


def _sane(output: Output) -> Info:
    info = NOTHING if output is None else output if isinstance(output, Info) else tensor(output)
    if info.shape is None or len(info.shape) > HIGHEST_RANK:
        return info._replace(shape=None, data=None)
    shape = [dim if not isinstance(dim, int) or 0 <= dim <= LARGEST else UNKNOWN for dim in info.shape]
    return info if tuple(shape) == info.shape else info._replace(shape=tuple(shape), data=None)


def _combined(mine: Info, theirs: Info) -> Info:
    """Types are onnx's, but a shape of our own stands as it is: its gaps may be on purpose."""
    if mine.kind == "unknown":
        return theirs
    if mine.kind == theirs.kind == "tensor" and mine.shape is not None and mine.data is None:
        return Info("tensor", mine.dtype or theirs.dtype, mine.shape, span=mine.span)
    info = refine(mine, theirs if mine.shape is None else theirs.without_shape())
    if info.data is not None and (
        info.dtype not in DTYPES or not DTYPES[info.dtype].struct_code or len(info.data) != info.size
    ):
        return info.without_data()
    return info


def ask_onnx(op: Op, formal: Signature, *, negatives: bool = False) -> list[Info]:
    """The outputs' types and shapes. Every operand's type must be known."""
    symbols: dict[Dim, str] = {}

    def spell(dim: Dim) -> int | str | None:
        if isinstance(dim, Expr):
            return None if dim is UNKNOWN else symbols.setdefault(dim, f"s{len(symbols)}")
        return None if dim > _LONGEST_PADDED_AXIS and "auto_pad" in op.attributes else dim

    node = NodeProto(op_type=op.node.op_type, domain=op.node.domain)
    types: dict[str, TypeProto] = {}
    data: dict[str, TensorProto] = {}
    for position, info in enumerate(op.inputs):
        name = f"input_{position}" if info else ""
        node.input.append(name)
        if info:
            types[name] = to_proto(_tamed(info), spell)
            if (numbers := op.numbers(position)) is not None:
                raw = struct.pack(f"<{len(numbers)}{DTYPES[info.dtype].struct_code}", *numbers)
                data[name] = TensorProto(data_type=info.dtype, dims=info.shape, raw_data=raw)  # type: ignore[arg-type]
    node.output.extend(f"output_{index}" if value else "" for index, value in enumerate(op.node.outputs))
    for name, attribute in op.attributes.items():
        if name in formal.attribute_types:
            node.attribute.append(attribute.proto)
            node.attribute[-1].name = name
    try:
        inferred = infer_node_outputs(formal.schema, node, types, data)
    except (InferenceError, ValidationError, ValueError, RuntimeError, IndexError, OverflowError) as error:
        raise Complaint(printable(re.sub(r"\[\w+Error\] ", "", str(error)).strip()[:300])) from error
    dims = {name: dim for dim, name in symbols.items()}
    return [
        from_proto(inferred[name], lambda name: dims.get(name, UNKNOWN), negatives=negatives)
        if name in inferred
        else NOTHING
        for name in node.output
    ]


def _tamed(info: Info) -> Info:
    if info.dtype in INTEGERS and info.rank == 1 and isinstance(size := info.size, int):
        return info._replace(shape=(UNKNOWN,)) if size > _LONGEST_SHAPE_OPERAND else info
    return info
