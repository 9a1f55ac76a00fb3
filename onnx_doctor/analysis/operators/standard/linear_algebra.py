"""Matrix products."""

import re
from collections import Counter

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, broadcast, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import Formula, Work, best, finished, integer
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.text.wording import counted, quote

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def matmul_shape(op: Op, a: int, b: int) -> Shape | None:
    left, right = op.at_least(a, 1), op.at_least(b, 1)
    if left is None or right is None:
        return None
    inner = right[-2 if len(right) > 1 else 0]
    batch: Shape | None = left[:-2]
    if left[-1] != inner or right[:-2] not in ((), batch):
        message = f"cannot multiply {op.label(a)} by {op.label(b)}"
        op.equal(left[-1], inner, f"{message}: the inner dimensions are {left[-1]} and {inner}.")
        batch = op.broadcast([batch, right[:-2]], f"{message}: their batch dimensions do not broadcast.")
    return (*(batch or ()), *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))


def gemm_shape(op: Op, a: int, b: int, c: int) -> Shape | None:
    if op.version < 29 and op.input(a).rank == 1:
        # ONNX Runtime takes a vector as one row, if it does not see the rank while it loads.
        _gemm_result(op, (1, op.dim(a, 0)), a, b, c)
        op.report(FaultKind.RANK_MISMATCH, f"needs rank 2 for {op.label(a)}, which has rank 1.")
        op.faults[-1] = op.faults[-1]._replace(needs_checker=True)
        return None
    left = op.at_least(a, 1) if op.version >= 29 else op.ranked(a, 2)
    return None if left is None else _gemm_result(op, left, a, b, c)


def _gemm_result(op: Op, left: Shape, a: int, b: int, c: int) -> Shape:
    if op.attribute("transA", 0):
        left = (*left[:-2], *reversed(left[-2:]))
    right = op.ranked(b, 2)[:: -1 if op.attribute("transB", 0) else 1]
    flags = f"transA={op.attribute('transA', 0)}, transB={op.attribute('transB', 0)}"
    message = f"cannot multiply {op.label(a)} by {op.label(b)} with {flags}"
    op.equal(left[-1], right[0], f"{message}: the inner dimensions are {left[-1]} and {right[0]}.")
    op.broadcast_to(c, (*left[:-1], right[1]))
    return (*left[:-1], right[1])


@operator("MatMul", traits=[])
def matmul(op: Op) -> Outputs:
    return matmul_shape(op, 0, 1)


def matmul_cost(right: int, *addends: int) -> Formula:
    def formula(op: Op) -> Work:
        # The result's size has the broadcast batch in it.
        inner = best(op.dim(0, -1), op.dim(right, 0 if op.input(right).rank == 1 else -2))
        return finished(op, op.output().size * inner, *addends)

    return formula


def packed_matmul_cost(*addends: int) -> Formula:
    """The weights' shape says nothing of the inner size."""
    return lambda op: finished(op, op.output().size * best(op.dim(0, -1), integer(op, "K")), *addends)


cost("MatMul")(matmul_cost(1))


@operator("Gemm", traits=[])
def gemm(op: Op) -> Outputs:
    return gemm_shape(op, 0, 1, 2)


def gemm_cost(right: int, bias: int) -> Formula:
    def formula(op: Op) -> Work:
        left_axis = -2 if op.attribute("transA") and op.input(0).rank != 1 else -1
        right_axis = 1 if op.attribute("transB") else 0
        return finished(op, op.output().size * best(op.dim(0, left_axis), op.dim(right, right_axis)), bias)

    return formula


cost("Gemm")(gemm_cost(1, 2))


@operator("Einsum", traits=[])
def einsum(op: Op) -> Outputs:
    equation = op.attribute("equation")
    named = f"the equation {quote(equation)}"
    left, arrow, right = equation.replace(" ", "").partition("->")
    matches = [_TERM.fullmatch(term) for term in (*left.split(","), right)]
    *terms, result = [match.groups("") for match in matches if match] or [("", "", "")]
    if not all(matches):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has {named}, whose terms are not letters with at most one '...'.",
        )
    if len(terms) != len(op.inputs):
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has {named} for {counted(len(op.inputs), 'operand')}.")
    letters = Counter("".join(before + after for before, _, after in terms))
    if not arrow:
        result = ("", "...", "".join(sorted(letter for letter, count in letters.items() if count == 1)))
    kept = result[0] + result[2]
    if len(set(kept)) < len(kept) or not set(kept) <= letters.keys():
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE, f"has {named}, whose output repeats a letter or has a new one."
        )
    sizes: dict[str, Dim] = {}
    batches: list[Shape | None] = []
    for position, (before, ellipsis, after) in enumerate(terms):
        shape, count = op.shape(position), len(before + after)
        if shape is not None and (len(shape) < count or (len(shape) > count and not ellipsis)):
            op.fail(
                FaultKind.RANK_MISMATCH,
                f"has {counted(count, 'letter')} in {named} for {op.label(position)}.",
            )
        if ellipsis:
            batches.append(shape and shape[len(before) : len(shape) - len(after)])
        own = (UNKNOWN,) * count if shape is None else shape[: len(before)] + shape[len(shape) - len(after) :]
        for letter, dim in zip(before + after, own, strict=True):
            message = (
                f"has {named}, where {letter} is {sizes.get(letter)} and also {dim} in {op.label(position)}."
            )
            sizes[letter] = (op.broadcast([(sizes.get(letter, 1),), (dim,)], message) or (UNKNOWN,))[0]
    batch = op.broadcast(batches) if result[1] else ()
    if batch is None:
        return None
    return (*(sizes[letter] for letter in result[0]), *batch, *(sizes[letter] for letter in result[2]))


Index = str | int
"""A letter, or an axis of the ellipsis, counted from its end."""


def _spelled(term: str, rank: int) -> list[Index]:
    before, ellipsis, after = term.partition("...")
    hidden = range(len(before) + len(after) - rank, 0) if ellipsis else ()
    return [*before, *hidden, *after]


def _indices(term: str, shape: Shape | None) -> dict[Index, Dim] | None:
    if shape is None:
        return None
    indices = _spelled(term, len(shape))
    return dict(zip(indices, shape, strict=True)) if len(indices) == len(shape) else None


def einsum_indices(op: Op) -> tuple[list[list[Index]], list[Index]] | None:
    """Of each operand, and of the result."""
    left, arrow, right = str(op.attribute("equation")).replace(" ", "").partition("->")
    ranks = [info.rank for info in (*op.inputs, op.output()) if info and info.rank is not None]
    if len(ranks) != left.count(",") + 2:
        return None
    if not arrow:
        right = "..." + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    *terms, result = map(_spelled, [*left.split(","), right], ranks)
    return terms, result


@cost("Einsum")
def einsum_cost(op: Op) -> Work:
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
