"""Matrix products and convolutions."""

from collections import Counter

from onnx_doctor.analysis.cost.table import Formula, Work, best, cost, integer
from onnx_doctor.analysis.dims import UNKNOWN, Dim, Shape, broadcast, product
from onnx_doctor.analysis.op import Op


def _finished(op: Op, macs: Dim, *addends: int) -> Work:
    """With one more operation per result for each of `addends` that is given, and for a fused activation."""
    steps = sum(map(op.has, addends)) + (op.attribute("activation", "none") != "none")
    return Work(macs, steps * op.output().size)


def _matmul(right: int, *addends: int) -> Formula:
    def formula(op: Op) -> Work:
        # The result's size has the broadcast batch in it.
        inner = best(op.dim(0, -1), op.dim(right, 0 if op.input(right).rank == 1 else -2))
        return _finished(op, op.output().size * inner, *addends)

    return formula


cost("MatMul MatMulInteger", microsoft="MatMulInteger16")(_matmul(1))
cost("QLinearMatMul")(_matmul(3))
cost(microsoft="DynamicQuantizeMatMul")(_matmul(1, 4))
cost(microsoft="MatMulIntegerToFloat")(_matmul(1, 6))
cost(microsoft="GemmFastGelu")(_matmul(1, 0, 2))


def _packed_matmul(*addends: int) -> Formula:
    """The weights' shape says nothing of the inner size."""
    return lambda op: _finished(op, op.output().size * best(op.dim(0, -1), integer(op, "K")), *addends)


cost(microsoft="MatMulBnb4 MatMulFpQ4 MatMulPacked")(_packed_matmul())
cost("GroupedMatMul")(_packed_matmul(3))
cost(microsoft="MatMulBlockQuantizedFp8Weight")(_packed_matmul(4))
cost(microsoft="MatMulBlockQuantizedFp4Weight MatMulNBits")(_packed_matmul(5))


@cost(microsoft="FusedMatMul FusedMatMulActivation TransposeMatMul")
def fused_matmul(op: Op) -> Work:
    transposed = op.attribute("transA") and op.input(0).rank != 1
    axis = (0 if op.attribute("transBatchA") else -2) if transposed else -1
    return _finished(op, op.output().size * op.dim(0, axis))


def _gemm(right: int, bias: int) -> Formula:
    def formula(op: Op) -> Work:
        left_axis = -2 if op.attribute("transA") and op.input(0).rank != 1 else -1
        right_axis = 1 if op.attribute("transB") else 0
        return _finished(op, op.output().size * best(op.dim(0, left_axis), op.dim(right, right_axis)), bias)

    return formula


cost("Gemm", microsoft="FusedGemm GemmFloat8")(_gemm(1, 2))
cost(microsoft="QGemm")(_gemm(3, 6))


def _filter_size(op: Op, weights: int) -> Dim:
    """All but the first axis. The channel axis there is already divided by the groups."""
    shape = op.shape(weights)
    return product(shape[1:]) if shape else UNKNOWN


def conv(weights: int, *addends: int) -> Formula:
    return lambda op: _finished(op, op.output().size * _filter_size(op, weights), *addends)


cost("CausalConvWithState Conv", microsoft="CausalConvWithState NhwcConv")(conv(1, 2))
cost("ConvInteger")(conv(1))
cost("DeformConv")(conv(1, 3))
cost("QLinearConv", microsoft="QLinearConv")(conv(3, 8))
cost(microsoft="FusedConv NhwcFusedConv")(conv(1, 2, 3))


def _conv_transpose(bias: int) -> Formula:
    """Each element of the input, not of the result, meets a whole filter."""
    return lambda op: _finished(op, op.input(0).size * _filter_size(op, 1), bias)


cost("ConvTranspose")(_conv_transpose(2))
cost(microsoft="ConvTransposeWithDynamicPads")(_conv_transpose(3))


@cost("Det")
def determinant(op: Op) -> Work:
    return Work(other=2 * op.input(0).size * op.dim(0, -1) // 3)


@cost(microsoft="Inverse")
def inverse(op: Op) -> Work:
    return Work(other=2 * op.input(0).size * op.dim(0, -1))


@cost(microsoft="CDist")
def distances(op: Op) -> Work:
    return Work(other=3 * op.output().size * op.dim(0, -1))


Index = str | int
"""A letter, or an axis of the ellipsis, counted from its end."""


@cost("Einsum")
def einsum(op: Op) -> Work:
    """The operands are contracted in pairs, from left to right."""
    left, arrow, right = str(op.attribute("equation")).replace(" ", "").partition("->")
    terms = [_indices(term, op.shape(position)) for position, term in enumerate(left.split(","))]
    operands = [term for term in terms if term is not None]
    if len(operands) < len(terms):
        return Work(UNKNOWN)
    kept = set(right) if arrow else {letter for letter, uses in Counter(left).items() if uses == 1}
    kept_ellipsis = "..." in right or not arrow
    pending = Counter(index for operand in operands[1:] for index in operand)

    def surviving(sizes: dict[Index, Dim]) -> dict[Index, Dim]:
        return {
            index: size
            for index, size in sizes.items()
            if pending[index] or (kept_ellipsis if isinstance(index, int) else index in kept)
        }

    current = operands[0]
    macs: Dim = 0
    other = product(current.values()) if len(operands) == 1 and surviving(current) != current else 0
    for operand in operands[1:]:
        pending.subtract(operand.keys())
        joint = current | {index: broadcast(current.get(index, 1), size) for index, size in operand.items()}
        current = surviving(joint)
        if current == joint:  # nothing is summed, so it only multiplies
            other += product(joint.values())
        else:
            macs += product(joint.values())
    return Work(macs, other)


def _indices(term: str, shape: Shape | None) -> dict[Index, Dim] | None:
    if shape is None:
        return None
    before, ellipsis, after = term.partition("...")
    hidden = range(len(before) + len(after) - len(shape), 0) if ellipsis else ()
    indices: list[Index] = [*before, *hidden, *after]
    return dict(zip(indices, shape, strict=True)) if len(indices) == len(shape) else None
