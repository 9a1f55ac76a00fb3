"""onnx's own inference for one node, with the operands that would make it costly left vague."""

import re
import struct

from onnx import NodeProto, TensorProto, TypeProto
from onnx.onnx_cpp2py_export.checker import ValidationError
from onnx.shape_inference import InferenceError, infer_node_outputs

from onnx_doctor.analysis.dims import UNKNOWN, Dim, Expr
from onnx_doctor.analysis.info import NOTHING, Info, from_proto, to_proto
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.signatures import Signature
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.model.text import printable

# onnx makes a dimension per element of a shape operand, and pads an axis one stride at a time.
_LONGEST_SHAPE_OPERAND = 4096
_LONGEST_PADDED_AXIS = 1 << 16


class Complaint(Exception):
    """onnx's inference refuses the node."""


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
