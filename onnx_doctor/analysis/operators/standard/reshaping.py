"""Operators that keep a tensor's elements and change its shape or their order."""

from collections.abc import Sequence
from typing import Any

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr, Shape, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.folding import is_small, pick, sizes, spread
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, also
from onnx_doctor.analysis.operators.formulas import no_arithmetic
from onnx_doctor.analysis.operators.requirements import any_of, list_of, one_element
from onnx_doctor.analysis.operators.standard.generators import shape_operand
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, operator
from onnx_doctor.analysis.value_facts import Info, shape_text, tensor
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.text.wording import counted, quote


def listed(op: Op, name: str) -> Sequence[Any] | None:
    """A list that is an attribute in old opsets and an input in new ones. Empty if it is not given."""
    if op.signature and name in op.signature.attribute_types:
        return list(op.attribute(name, []))
    return op.elements(name) if op.has(name) else []


def known(elements: Sequence[Any] | None) -> list[int] | None:
    return None if elements is None or any(isinstance(each, Expr) for each in elements) else list(elements)


def _reshaped(op: Op, shape: Sequence[Dim]) -> Info:
    return tensor(shape, op.input(0).dtype, op.data(0) if is_small(tuple(shape)) else None)


def _is_a_size(size: Dim) -> bool:
    """False for an expression such as `n % 2` or `a - b`, which can well be the 0 or the -1 of a target."""
    return not isinstance(size, Expr) or size.low >= 1 or dims.bounds(dims.when_large(size))[0] > 64


def _computed_sizes(op: Op, target: list[Dim], copies: bool) -> list[Dim]:
    """A computed size of 0 copies an axis too. The shortcut is the target as it is usually meant."""
    source = op.shape(0) or ()
    usual = []
    for axis, size in enumerate(target):
        real = dims.unless_zero(size, source[axis]) if copies and axis < len(source) else size
        if not (size in source or _is_a_size(size)):
            size = real = real if source and dims.bounds(size)[0] >= 0 else UNKNOWN
        elif size != real:
            if op.is_exact:
                size = real
            else:
                op.require(
                    "takes a size of 0 as a copy.",
                    Comparison(1, "<=", size),
                    Comparison(source[axis], "==", 0),
                    cause=Cause.SHORTCUT,
                )
        usual.append(size)
    return usual


@operator("Reshape", traits=[Trait.RESHAPES])
def reshape(op: Op) -> Outputs:
    if op.version >= 5:
        op.ranked(1, 1)
    target, source = listed(op, "shape"), op.shape(0)
    if target is None:
        return None
    named = f"{op.name(1)} = {shape_text(target)}" if op.has(1) else shape_text(target)
    copies = not op.attribute("allowzero", 0)
    if target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target):
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE,
            f"has the target {named}, but only one size may be negative: a -1.",
        )
    if not copies and 0 in target and -1 in target:
        # ONNX Runtime resolves this from the sizes that are not 0.
        return tuple(UNKNOWN if size == -1 else size for size in target)
    copied = [axis for axis, size in enumerate(target) if size == 0 and copies]
    if source is not None and copied and copied[-1] >= len(source):
        op.fail(
            FaultKind.INVALID_OPERAND_VALUE,
            f"copies axis {copied[-1]} with a 0 in {named}, which {op.label(0)} lacks.",
        )
    shape = [op.dim(0, axis) if axis in copied else size for axis, size in enumerate(target)]
    shape = _computed_sizes(op, shape, copies)
    if source is None or 0 in [source[axis] for axis in copied]:
        if source is not None and -1 in shape:
            message = (
                f"cannot reshape {op.label(0)} to {named}: beside an empty axis, the -1 could be any size."
            )
            op.fail(FaultKind.ELEMENT_COUNT_MISMATCH, message)
        return tuple(UNKNOWN if size == -1 else size for size in shape)
    have = product(size for axis, size in enumerate(source) if axis not in copied)
    want = product(size for axis, size in enumerate(shape) if axis not in copied and size != -1)
    message = f"cannot reshape {op.label(0)} to {named}"
    for size in shape:
        if dims.symbols(size) and dims.bounds(size)[0] < 0 and size not in source:
            op.require(f"may get a negative size in {named}.", Comparison(0, "<=", size), cause=Cause.DOUBT)
    if -1 not in shape:
        meant = product(size for axis, size in enumerate(target) if axis not in copied)
        op.equal(have, want, f"{message}: {have} elements against {meant}.", FaultKind.ELEMENT_COUNT_MISMATCH)
        return _reshaped(op, shape)
    _check_beside_open_size(op, shape, message, copies)
    op.divisible(
        have, want, f"{message}: {have} elements do not divide by {want}.", FaultKind.ELEMENT_COUNT_MISMATCH
    )
    shape[shape.index(-1)] = have // want if want != 0 else UNKNOWN
    return _reshaped(op, shape)


def _check_beside_open_size(op: Op, shape: list[Dim], message: str, copies: bool) -> None:
    """With `allowzero`, ONNX Runtime works the -1 out from the sizes that are not 0, if it can."""
    for size in shape:
        if dims.symbols(size) and dims.bounds(size)[0] < 1:
            text = f"{message} where {size} is 0: beside an empty axis, the -1 could be any size."
            op.require(text, Comparison(1, "<=", size), cause=Cause.WINDOW if copies else Cause.DOUBT)


@operator("Flatten", traits=[Trait.RESHAPES])
def flatten(op: Op) -> Outputs:
    shape, axis = op.shape(0), op.attribute("axis")
    if shape is None:
        return (UNKNOWN if axis else 1, UNKNOWN)
    axis = axis if axis == len(shape) else op.axis(axis, len(shape))
    return _reshaped(op, (product(shape[:axis]), product(shape[axis:])))


@operator("Squeeze", traits=[Trait.RESHAPES])
def squeeze(op: Op) -> Outputs:
    op.ranked(1, 1)
    shape, given = op.shape(0), listed(op, "axes")
    axes = known(given)
    if shape is None or axes is None:
        return None
    if not axes:
        if any(isinstance(dim, Expr) and dim.low <= 1 for dim in shape):
            return Info("tensor", op.input(0).dtype)
        return _reshaped(op, [dim for dim in shape if dim != 1])
    squeezed = {op.axis(axis, len(shape)) for axis in axes}
    for axis in sorted(squeezed):
        op.equal(
            shape[axis], 1, f"removes axis {axis} of {op.label(0)}, which has size {shape[axis]}, not 1."
        )
    return _reshaped(op, [dim for axis, dim in enumerate(shape) if axis not in squeezed])


@operator("Unsqueeze", traits=[Trait.RESHAPES])
def unsqueeze(op: Op) -> Outputs:
    op.ranked(1, 1, 0)
    shape, given = op.shape(0), listed(op, "axes")
    if shape is None or given is None:
        return None
    rank, axes = len(shape) + len(given), known(given)
    if axes is None:
        return (UNKNOWN,) * rank
    added, rest = set(op.axes(axes, rank)), iter(shape)
    return _reshaped(op, [1 if axis in added else next(rest) for axis in range(rank)])


@operator("Transpose", traits=[Trait.REARRANGES])
def transpose(op: Op) -> Outputs:
    shape, perm = op.shape(0), op.attribute("perm")
    if perm is not None and sorted(perm) != list(range(len(perm))):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has perm={shape_text(perm)}, which is no order of 0 to {len(perm) - 1}.",
        )
    if shape is None:
        return (UNKNOWN,) * len(perm) if perm else None
    perm = perm or range(len(shape) - 1, -1, -1)
    if len(perm) != len(shape):
        op.fail(
            FaultKind.RANK_MISMATCH,
            f"has perm={shape_text(perm)} for {op.label(0)}, which has rank {len(shape)}.",
        )
    data = op.data(0)
    moved = pick(data, shape, [(axis, range(sizes(shape)[axis])) for axis in perm]) if data else None
    return tensor((shape[axis] for axis in perm), op.input(0).dtype, moved)


@operator("Expand", traits=[Trait.REARRANGES])
def expand(op: Op) -> Outputs:
    target = shape_operand(op, 1, "Expand has no -1 for 'keep this axis': write 1 there, or the real size.")
    message = f"cannot expand {op.label(0)} to {op.name(1)} = {shape_text(target or ())}."
    shape, data = op.broadcast([op.shape(0), target], message), op.data(0)
    if shape is None or not data or not is_small(shape):
        return shape
    return tensor(shape, op.input(0).dtype, spread(data, op.shape(0), shape))


@operator("Tile", traits=[Trait.REARRANGES])
def tile(op: Op) -> Outputs:
    if op.version < 6:
        return None
    op.ranked(1, 1)
    shape, repeats = op.shape(0), shape_operand(op, 1)
    if shape is not None and repeats is None:
        list_of(op, 1, len(shape), f"repeats for {op.label(0)}")
    if shape is None or repeats is None:
        return None if shape is None else (UNKNOWN,) * len(shape)
    if len(repeats) != len(shape):
        message = (
            f"has {counted(len(repeats), 'repeat')} in {op.name(1)} for {op.label(0)}, of rank {len(shape)}."
        )
        op.fail(FaultKind.INVALID_OPERAND_VALUE, message)
    result, data = tuple(dim * count for dim, count in zip(shape, repeats, strict=True)), op.data(0)
    if not data or not is_small(result):
        return result
    axes = enumerate(zip(sizes(shape), sizes(result), strict=True))
    indices = [(axis, [index % own for index in range(size)]) for axis, (own, size) in axes]
    return tensor(result, op.input(0).dtype, pick(data, shape, indices))


allow("DepthToSpace", "SpaceToDepth", mode=Words({1: "DCR CRD"}))


@operator("DepthToSpace", "SpaceToDepth", traits=[Trait.REARRANGES])
def move_blocks(op: Op) -> Outputs:
    block = op.attribute("blocksize")
    if block <= 0:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has blocksize={block}, which must be positive.")
    batch, channels, height, width = op.ranked(0, 4)
    if op.node.op_type == "DepthToSpace":
        return (batch, _divided(op, channels, block * block), height * block, width * block)
    return (batch, channels * block * block, _divided(op, height, block), _divided(op, width, block))


def _divided(op: Op, dim: Dim, divisor: int) -> Dim:
    op.divisible(dim, divisor, f"needs a multiple of {divisor} where {op.label(0)} has {dim}.")
    return dim // divisor


allow(
    "Pad", mode=Words({1: "constant reflect edge", 19: "constant reflect edge wrap"}, tolerated=also("wrap"))
)


@operator("Pad", traits=[])
def pad(op: Op) -> Outputs:
    if op.version < 2:
        return None
    one_element(op, 2)
    op.ranked(3, 1)
    if op.has(1) and (op.input(1).rank != 2 or op.dim(1, 0) != 1):  # ONNX Runtime takes one row for a list
        op.expect(
            1, (1, UNKNOWN) if isinstance(op.dim(1, -2), Expr) and op.input(1).rank == 2 else (UNKNOWN,)
        )
    shape, pads = op.shape(0), listed(op, "pads")
    if shape is None:
        return None
    given = known(op.elements(3)) if op.has(3) else range(len(shape))
    if given is None or pads is None:
        list_of(op, 1, 2 * (op.input(3).size if op.has(3) else len(shape)), f"pads for {op.label(0)}")
        return (UNKNOWN,) * len(shape) if given is None else _unpadded(shape, op.axes(given, len(shape)))
    axes = op.axes(given, len(shape))
    if len(pads) != 2 * len(axes):
        message = f"needs 2 pads for each of {counted(len(axes), 'axis', 'axes')} of {op.label(0)}"
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"{message}, but has {shape_text(pads)}.")
    result = list(shape)
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        if before == after == 0:
            continue
        result[axis] = shape[axis] + before + after
        if op.attribute("mode") == "constant" and dims.bounds(result[axis])[0] >= 0:
            continue
        message = f"crops more than axis {axis} of {op.label(0)} holds: {shape_text(pads)}."
        op.at_most(0, result[axis], message, FaultKind.INVALID_OPERAND_VALUE)
        widest = dims.maximum(before, after)
        if op.attribute("mode") == "reflect" and widest != 0 and dims.at_most(shape[axis], widest):
            message = (
                f"reflects {widest} elements of axis {axis} of {op.label(0)}, which has too few to mirror."
            )
            op.report(FaultKind.INVALID_OPERAND_VALUE, message, certain=False)
        if (mode := op.attribute("mode")) != "constant":
            kept = shape[axis] + dims.minimum(before, 0) + dims.minimum(after, 0)
            needed = widest + 1 if mode == "reflect" else 1
            message = f"pads axis {axis} of {op.label(0)} by {widest} in the mode {quote(mode)}."
            op.require(
                message, Comparison(needed, "<=", kept), Comparison(widest, "<=", 0), cause=Cause.WINDOW
            )
            message = f"crops all of axis {axis} of {op.label(0)} in the mode {quote(mode)}."
            is_empty = Comparison(op.input(0).size, "==", 0)
            any_of(
                op,
                message,
                Comparison(1, "<=", kept),
                is_empty,
                kind=FaultKind.INVALID_OPERAND_VALUE,
                cause=Cause.WINDOW,
            )
    return tensor(result, op.input(0).dtype, _padded_list(op, pads) if is_small(tuple(result)) else None)


def _padded_list(op: Op, pads: Sequence[Any]) -> tuple[Any, ...] | None:
    """The elements of a list, such as a shape, with a constant before and after them."""
    data, counts, fill = op.data(0), known(pads), op.data(2) if op.has(2) else (0,)
    is_plain = op.input(0).rank == 1 and op.input(0).dtype in INTEGERS and op.attribute("mode") == "constant"
    if not (is_plain and counts and min(counts) >= 0 and fill and len(fill) == 1) or data is None:
        return None
    return (*fill * counts[0], *data, *fill * counts[1])


def _unpadded(shape: Shape, axes: list[int]) -> Shape:
    return tuple(UNKNOWN if axis in axes else dim for axis, dim in enumerate(shape))


@operator("Trilu", traits=[])
def trilu(op: Op) -> Outputs:
    one_element(op, 1, flat=True)
    return op.at_least(0, 2)


cost(
    "DepthToSpace",
    "Expand",
    "Flatten",
    "Pad",
    "Reshape",
    "SpaceToDepth",
    "Squeeze",
    "Tile",
    "Transpose",
    "Trilu",
    "Unsqueeze",
)(no_arithmetic)
