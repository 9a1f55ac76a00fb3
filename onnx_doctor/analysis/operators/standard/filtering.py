"""Operators that keep or reorder elements by the values of their operands."""

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import LAX_FLAG
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_input
from onnx_doctor.analysis.operators.requirements import lengths_within
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, operator


@operator("ReverseSequence", traits=[Trait.REARRANGES])
def reverse_sequence(op: Op) -> Outputs:
    batch_axis, time_axis = op.attribute("batch_axis", 1), op.attribute("time_axis", 0)
    if {batch_axis, time_axis} != {0, 1}:
        message = f"has batch_axis {batch_axis} and time_axis {time_axis}, but one must be 0 and the other 1."
        # ONNX Runtime only tests that they differ and are below 2.
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            message,
            certain=batch_axis == time_axis or max(batch_axis, time_axis) > 1,
        )
        return op.shape("input")
    shape = op.at_least("input", 2)
    op.expect("sequence_lens", (op.dim("input", batch_axis),))
    steps = op.dim("input", time_axis)
    for length in op.numbers("sequence_lens") or ():
        if length < 0 or (isinstance(steps, int) and length > steps):
            message = (
                f"has the length {length} in {op.name('sequence_lens')}, "
                f"but {op.label('input')} has {steps} steps."
            )
            op.fail(FaultKind.INVALID_OPERAND_VALUE, message)
    lengths_within(op, "sequence_lens", steps)
    return shape


allow("Unique", sorted=LAX_FLAG)


@operator("Unique", traits=[])
def unique(op: Op) -> Outputs:
    shape, axis = op.shape(0), op.attribute("axis")
    if axis is None:
        return [(UNKNOWN,), (UNKNOWN,), (op.input(0).size,), (UNKNOWN,)]
    if shape is None:
        return None
    axis = op.axis(axis, len(shape))
    return [(*shape[:axis], UNKNOWN, *shape[axis + 1 :]), (UNKNOWN,), (shape[axis],), (UNKNOWN,)]


cost("Unique")(per_input(1))


def _kept(op: Op, size: Dim) -> Dim:
    """How many of `size` positions a constant condition keeps."""
    condition = op.numbers("condition")
    return sum(map(bool, condition[:size])) if condition is not None and isinstance(size, int) else UNKNOWN


@operator("Compress", traits=[Trait.SELECTS])
def compress(op: Op) -> Outputs:
    shape, axis = op.at_least("input", 1), op.attribute("axis")
    if axis is None:
        return (_kept(op, op.input("input").size),)
    if shape is None:
        return None
    axis = op.axis(axis, len(shape))
    return *shape[:axis], _kept(op, shape[axis]), *shape[axis + 1 :]


cost("Compress", "ReverseSequence")(no_arithmetic)
