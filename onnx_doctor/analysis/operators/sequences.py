"""Sequences of tensors. What is not here, onnx's own inference covers."""

from functools import reduce

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.dims import UNKNOWN
from onnx_doctor.analysis.info import NOTHING, Info, either, shape_text, tensor, types_clash
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.registry import Outputs, operator


def _sequence(element: Info) -> Info:
    return Info("sequence", element=element.without_data())


@operator("SequenceConstruct")
def sequence_construct(op: Op) -> Outputs:
    return _sequence(reduce(either, (op.input(position) for position in range(len(op.inputs)))))


@operator("SequenceInsert")
def sequence_insert(op: Op) -> Outputs:
    element = op.input(0).element or NOTHING
    if types_clash(element, op.input(1)):
        message = f"inserts {op.input(1).type_text} {op.name(1)} into {op.input(0).type_text} {op.name(0)}."
        op.fail("operand-types-differ", message)
    return _sequence(either(element, op.input(1)))


@operator("SplitToSequence")
def split_to_sequence(op: Op) -> Outputs:
    op.ranked(1, 0, 1)
    shape, dtype, parts = op.shape(0), op.input(0).dtype, op.numbers(1)
    if shape is None:
        return None
    axis = op.axis(op.attribute("axis"), len(shape))
    size: tuple[dims.Dim, ...] = (UNKNOWN,)
    if not op.has(1):
        size = (1,) if op.attribute("keepdims") else ()
    elif parts and min(parts) < (1 if op.shape(1) == () else 0):
        op.fail("invalid-operand-value", f"has the sizes {op.name(1)} = {shape_text(parts)}.")
    elif parts and op.shape(1) == ():
        size = parts if shape[axis] % parts[0] == 0 else size
    elif parts:
        op.equal(shape[axis], sum(parts), f"splits axis {axis} of {op.label(0)} into {shape_text(parts)}.")
        size = parts[:1] if len(set(parts)) == 1 else size
    return _sequence(tensor((*shape[:axis], *size, *shape[axis + 1 :]), dtype))
