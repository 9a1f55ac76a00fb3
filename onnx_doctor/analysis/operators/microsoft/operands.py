"""Reading the operands of ONNX Runtime's own operators, for which onnx has no schema."""

from collections.abc import Collection, Iterable

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import Dim, symbols
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.model.dtypes import FLOATS, dtype_name
from onnx_doctor.text.wording import listing

MICROSOFT = "com.microsoft"
BYTES = frozenset({TensorProto.INT8, TensorProto.UINT8})


def shared_type(op: Op, positions: Iterable[int], allowed: Collection[int] = ()) -> int:
    """The element type that these operands must share; 0 if unknown."""
    typed = [(position, dtype) for position in positions if (dtype := op.input(position).dtype)]
    if not typed:
        return 0
    first, dtype = typed[0]
    for position, other in typed:
        if other != dtype:
            op.fail(
                FaultKind.OPERAND_TYPES_DIFFER,
                f"needs one type for {op.name(first)}, which is {dtype_name(dtype)}, "
                f"and {op.name(position)}, which is {dtype_name(other)}.",
            )
    if allowed and dtype not in allowed:
        wanted = listing(map(dtype_name, sorted(allowed)), "or")
        op.fail(
            FaultKind.OPERAND_TYPE_NOT_ALLOWED,
            f"needs {wanted} for {op.name(first)}, which is {dtype_name(dtype)}.",
        )
    return dtype


def float_type(op: Op, *positions: int) -> int:
    """Like `shared_type`, for any floating-point type: which of them run depends on the provider."""
    dtype = shared_type(op, positions)
    if dtype and dtype not in FLOATS:
        first = next(position for position in positions if op.input(position).dtype)
        message = f"needs a floating-point type for {op.name(first)}, which is {dtype_name(dtype)}."
        op.fail(FaultKind.OPERAND_TYPE_NOT_ALLOWED, message)
    return dtype


def int32_operands(op: Op, *positions: int) -> None:
    for position in positions:
        shared_type(op, [position], [TensorProto.INT32])


def writes(op: Op, *positions: int) -> bool:
    """Whether the node has all of these outputs."""
    names = op.node.proto.output
    return all(position < len(names) and names[position] for position in positions)


def is_on(op: Op, attribute: str) -> bool:
    """The kernels take any value of a switch but 1 for off."""
    return bool(op.attribute(attribute, 0) == 1)


def require(op: Op, feature: str, operands: dict[int, str]) -> None:
    """With `feature`, such as "has do_rotary", these optional operands are needed. Each has its noun."""
    if missing := [noun for position, noun in operands.items() if not op.has(position)]:
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, f"{feature}, but no {listing(missing, 'or')}.")


def doubt_if_dynamic(op: Op, *sizes: Dim, what: str) -> None:
    """For sizes that are only checked as numbers, since weights fix them in any real model."""
    if any(map(symbols, sizes)):
        op.doubt(f"has a dynamic size in {what}.")


class Rearranged(Op):
    """A node as the standard operator would see it. Messages still show the operands as they are."""

    __slots__ = ("_original",)

    def __init__(self, op: Op) -> None:
        super().__init__(op.node, op.signature, list(op.inputs), op.attributes)
        self.faults, self.requirements, self.is_exact = op.faults, op.requirements, op.is_exact
        self._original = op

    def label(self, operand: Operand) -> str:
        return self._original.label(operand)

    def move_axis(self, position: int, source: int, target: int) -> None:
        """Like `numpy.moveaxis`. An operand with too few axes stays as it is."""
        info = self.input(position)
        if info.shape is not None and len(info.shape) > 1:
            shape = list(info.shape)
            shape.insert(target % len(info.shape), shape.pop(source))
            moved = info._replace(shape=tuple(shape), data=None)
            self.inputs = [moved if index == position else each for index, each in enumerate(self.inputs)]
