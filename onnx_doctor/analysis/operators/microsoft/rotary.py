"""ONNX Runtime's rotary position embeddings."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, at_least
from onnx_doctor.analysis.operators.formulas import integers, per_element
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, float_type, is_on, shared_type
from onnx_doctor.analysis.operators.requirements import (
    any_of,
    head_size,
    indices_below,
    one_element,
    positive,
    value_at_least,
)
from onnx_doctor.analysis.operators.standard.quantization import may_be_single
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor


def check_first_position(op: Op, position: int, length: Dim, cache: int) -> None:
    """So many tokens count on from the operand's first element. The cache needs a row for each."""
    first, rows = (op.data(position) or (UNKNOWN,))[0], op.dim(cache, 0)
    if isinstance(first, int) and first < 0:
        op.fail(FaultKind.INDEX_OUT_OF_RANGE, f"has the negative position {first} in {op.name(position)}.")
    value_at_least(op, position, first, 0, "position")
    last = first + length - 1
    message = f"reaches position {last}, but {op.label(cache)} has only {rows} positions."
    op.at_most(first + length, rows, message, cause=Cause.INDEX)


def _check_positions(op: Op) -> None:
    """Each is a row of the caches."""
    indices_below(op, 1, op.dim(2, 0), f"positions in {op.name(2)}")


def _rotated_pairs(op: Op, shape: Shape, pairs: Dim) -> Dim:
    """How many pairs of features each head has rotated, where the caches have `pairs` columns."""
    rotated, heads = op.attribute("rotary_embedding_dim", 0), op.attribute("num_heads", 0)
    if rotated > 0 and heads == 0:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS, f"has rotary_embedding_dim {rotated}, which needs num_heads."
        )
    if len(shape) == 3 and heads < 1:
        message = f"cannot cut {op.label(0)} into heads of {2 * pairs}, as {op.label(2)} implies."
        if pairs == 0:
            op.fail(FaultKind.DIMENSION_MISMATCH, message)
        op.divisible(shape[2], 2 * pairs, message)
        return pairs
    width = shape[3] if len(shape) == 4 else head_size(op, 0, heads)
    if rotated < 1:
        op.equal(pairs, width // 2, f"needs {width // 2} columns in {op.label(2)} for heads of {width}.")
        return width // 2
    op.at_most(rotated, width, f"has rotary_embedding_dim {rotated}, but each head has {width} features.")
    message = f"needs {rotated // 2} columns in {op.label(2)}."
    any_of(op, message, Comparison(pairs, "==", rotated // 2), Comparison(pairs, "==", width // 2))
    return int(rotated) // 2


def _check_rotation(op: Op) -> Dim:
    """What both operators ask of the input and the caches. Returns the number of rotated pairs."""
    shared_type(op, [1], [TensorProto.INT64])
    rows, pairs = op.expect(3, op.ranked(2, 2))
    if op.shape(0) is None:
        return UNKNOWN
    shape = op.ranked(0, 3, 4)
    if not is_on(op, "is_packed_batching"):
        message = f"gets {shape[-2]} tokens, but {op.label(2)} has only {rows} positions."
        op.at_most(shape[-2], rows, message, cause=Cause.INDEX)
    return _rotated_pairs(op, shape, pairs)


allow(
    "RotaryEmbedding",
    "MRotaryEmbedding",
    domain=MICROSOFT,
    num_heads=at_least(0),
    rotary_embedding_dim=at_least(0),
)


@operator("RotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(op: Op) -> Outputs:
    dtype = float_type(op, 0, 2, 3)
    _check_rotation(op)
    if may_be_single(op, 1):
        one_element(op, 1)
        check_first_position(op, 1, op.dim(0, -2), 2)
    else:
        op.expect(1, (op.dim(0, 0), op.dim(0, -2)))
    _check_positions(op)
    return tensor(op.shape(0), dtype)


allow("MRotaryEmbedding", domain=MICROSOFT, mrope_layout=FLAG)


@operator("MRotaryEmbedding", domain=MICROSOFT)
def multimodal_rotary_embedding(op: Op) -> Outputs:
    """Each token has a position in time, height and width, and each of them rotates a section of a head."""
    dtype = float_type(op, 0, 2, 3)
    if op.input(0).rank == 3:
        positive(op, "num_heads")
    pairs, sections = _check_rotation(op), integers(op, "mrope_section") or []
    if (rotated := op.attribute("rotary_embedding_dim", 0)) > 0 and rotated % 2:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has rotary_embedding_dim {rotated}, which must be even.")
    op.equal(op.dim(2, 1), pairs, f"needs {pairs} columns in {op.label(2)}.")
    message = f"has mrope_section {shape_text(sections)}, but needs three sizes that add up to {pairs}."
    if len(sections) != 3 or min(sections) < 0:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
    op.equal(sum(sections), pairs, message, FaultKind.INVALID_ATTRIBUTE_VALUE)
    op.expect(1, (3, op.dim(0, 0), op.dim(0, -2)))
    _check_positions(op)
    return tensor(op.shape(0), dtype)


cost("RotaryEmbedding", "MRotaryEmbedding", domain=MICROSOFT)(per_element(3))
