"""ONNX Runtime's attention operators in which each query head has a key head of its own."""

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, total
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import Formula, Work, integer, integers, no_arithmetic
from onnx_doctor.analysis.operators.microsoft.operands import (
    BYTES,
    MICROSOFT,
    float_type,
    int32_operands,
    require,
    shared_type,
    writes,
)
from onnx_doctor.analysis.operators.requirements import (
    any_shape_of,
    head_size,
    length_operand,
    one_element,
    positive,
    quotient,
    together,
)
from onnx_doctor.analysis.operators.standard.attention import attention_work, cached_keys
from onnx_doctor.analysis.operators.standard.quantization import check_parameters, fits
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor
from onnx_doctor.text.wording import listing


def _check_padding_mask(op: Op, position: int, scores: Shape, *other_forms: Shape) -> None:
    """The mask is a length or offsets for each sample, or a flag for each key or for each query and key."""
    int32_operands(op, position)
    batch, _, length, keys = scores
    usual: list[Shape] = [(batch,), (batch, keys), (batch, length, keys)]
    forms = [form for form in (*usual, (3 * batch + 2,), *other_forms) if fits(op.shape(position), form)]
    wanted = listing(map(shape_text, usual), "or")
    message = f"needs a shape such as {wanted} for the mask {op.label(position)}."
    if not forms:
        op.fail(FaultKind.DIMENSION_MISMATCH, message)
    if len(forms) == 1:
        op.expect(position, forms[0])
    else:
        any_shape_of(op, position, forms, message)


def check_attention_bias(op: Op, position: int, scores: Shape) -> None:
    """Samples and heads may share a bias. Queries and keys may not."""
    op.expect(position, (UNKNOWN, UNKNOWN, *scores[2:]))
    op.broadcast_to(position, (*scores[:2], UNKNOWN, UNKNOWN))


def _filled_length(op: Op, position: int, room: Dim, new: Dim, cache: int) -> Dim:
    """How much of a cache of fixed size is in use once the new keys are in it."""
    int32_operands(op, position)
    one_element(op, position, flat=True)
    filled = length_operand(op, position, "past length", least=0) + new
    op.at_most(filled, room, f"needs room for {filled} keys in the cache {op.label(cache)}.")
    return filled


def _projected_sizes(op: Op, heads: int) -> tuple[Dim, Dim]:
    """The head sizes of the queries and the values that the merged weights produce."""
    (width,) = op.expect(2, op.expect(1, (op.dim(0, 2), UNKNOWN))[1:])
    sizes = op.attribute("qkv_hidden_sizes", [])
    if not sizes:
        sizes = [
            quotient(op, width, 3, f"columns of {op.label(1)}", "parts for queries, keys and values")
        ] * 3
    elif (
        len(sizes) != 3
        or sizes[0] != sizes[1]
        or not all(isinstance(size, int) and size > 0 for size in sizes)
    ):
        message = (
            f"has qkv_hidden_sizes {shape_text(sizes)}, but needs three positive sizes, the first two equal."
        )
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
    op.equal(width, sum(sizes), f"has qkv_hidden_sizes {shape_text(sizes)}, but the weights {op.label(1)}.")
    return quotient(op, sizes[0], heads, "hidden features", "heads"), quotient(
        op, sizes[2], heads, "hidden features", "heads"
    )


def _self_attention(op: Op, dtype: int, mask: int, past: int, bias: int | None = None) -> Outputs:
    heads = positive(op, "num_heads")
    batch, length, _ = op.ranked(0, 3)
    width, value_width = _projected_sizes(op, heads)
    keys = stored = length
    if op.has(past):
        op.equal(width, value_width, f"has the cache {op.name(past)}, so keys and values need one head size.")
        stored = op.expect(past, (2, batch, heads, UNKNOWN, width))[3]
        if op.attribute("past_present_share_buffer", 0):
            keys = UNKNOWN
        else:
            keys = stored = stored + length
    scores = (batch, heads, length, keys)
    # Starts and ends for each sample, two shapes that mask nothing, and a square of any size that will do.
    side = op.dim(mask, 3)
    _check_padding_mask(op, mask, scores, (2 * batch,), (batch, 1), (1, 1), (batch, 1, side, side))
    if op.input(mask).rank == 4:
        op.at_most(keys, side, f"has {keys} keys, which the mask {op.label(mask)} does not cover.")
    if bias is not None and op.has(bias):
        if op.has(past):
            message = (
                f"has the cache {op.name(past)} and the attention bias {op.name(bias)}, "
                "which exclude each other."
            )
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message, suggestion="MultiHeadAttention takes both.")
        check_attention_bias(op, bias, scores)
    return [
        tensor((batch, length, heads * value_width), dtype),
        tensor((2, batch, heads, stored, value_width), dtype),
    ]


@operator("Attention", domain=MICROSOFT)
def attention(op: Op) -> Outputs:
    return _self_attention(op, float_type(op, 0, 1, 2, 4, 5), mask=3, past=4, bias=5)


def _projecting_cost(past: int, length: int | None = None) -> Formula:
    def formula(op: Op) -> Work:
        tokens, projected = op.dim(0, 0) * op.dim(0, 1), op.dim(1, 1)
        sizes = integers(op, "qkv_hidden_sizes")
        widths = total(sizes[::2]) if sizes else projected // 3 * 2
        work = attention_work(
            tokens, op.dim(0, 1) + cached_keys(op, past, length), integer(op, "num_heads"), widths
        )
        return Work(work.macs + tokens * op.input(1).size, work.other + op.has(2) * tokens * projected)

    return formula


cost("Attention", domain=MICROSOFT)(_projecting_cost(4, 6))


@operator("QAttention", domain=MICROSOFT)
def quantized_attention(op: Op) -> Outputs:
    shared_type(op, (0, 6), BYTES)
    shared_type(op, (1, 7), BYTES)
    outputs = _self_attention(op, float_type(op, 2, 3, 4, 8), mask=5, past=8)
    check_parameters(op, 3, 6)
    check_parameters(op, 4, 7, (op.dim(1, 1),))
    return outputs


cost("QAttention", domain=MICROSOFT)(_projecting_cost(8))


def _keys_and_values(op: Op, batch: Dim, heads: int, width: Dim) -> tuple[Dim, Dim]:
    """The length of the keys and the head size of the values, in any of their layouts."""
    rank = op.input(1).rank
    if rank == 5 and not op.has(2):
        return op.expect(1, (batch, UNKNOWN, heads, 2, width))[1], width
    if rank is None and op.has(1):
        return UNKNOWN, UNKNOWN
    require(op, f"has the query {op.label(0)}", {1: "key", 2: "value"})
    if rank == 4:
        return op.expect(2, op.expect(1, (batch, heads, UNKNOWN, width)))[2], width
    length = op.expect(1, (batch, UNKNOWN, heads * width))[1]
    return op.expect(2, (batch, length, UNKNOWN))[1], head_size(op, 2, heads)


def _check_beams(op: Op, position: int, batch: Dim, room: Dim) -> None:
    """For each beam and cached key, the operand names the beam whose cache holds it."""
    int32_operands(op, position)
    samples, beams, _ = op.expect(position, (UNKNOWN, UNKNOWN, room))
    op.equal(samples * beams, batch, f"needs a beam in {op.label(position)} for each row of {op.label(0)}.")


def _multi_head(op: Op, *, bias: int, mask: int, past: int, beams: int, is_shared: bool) -> Outputs:
    """The attention bias follows the mask. The past value and the past length follow the past key."""
    dtype, heads = float_type(op, 0, 1, 2, bias, mask + 1, past, past + 1), positive(op, "num_heads")
    batch, length, *features = op.ranked(0, 3) if op.has(1) else op.ranked(0, 5, 3)
    if len(features) == 3 and not op.has(2):
        keys = length
        width = value_width = op.expect(0, (batch, length, heads, 3, UNKNOWN))[4]
    elif op.node.op_type.startswith("Decoder") and not op.has(1) and not op.has(2):
        keys = length
        width = value_width = head_size(op, 0, 3 * heads)
    else:
        width = head_size(op, 0, heads)
        keys, value_width = _keys_and_values(op, batch, heads, width)
    op.expect(bias, (heads * (2 * width + value_width),))
    together(op, past, past + 1, "a past key and a past value")
    stored = keys
    room: Dim = UNKNOWN
    if op.has(past):
        cached = op.expect(past + 1, op.expect(past, (batch, heads, UNKNOWN, width)))[2]
        if is_shared:
            require(op, "shares its past and present caches", {past + 2: "past length"})
            stored = room = cached
            keys = _filled_length(op, past + 2, room, keys, past)
        else:
            keys = stored = cached + keys
    _check_beams(op, beams, batch, room)
    scores = (batch, heads, length, keys)
    _check_padding_mask(op, mask, scores)
    check_attention_bias(op, mask + 1, scores)
    return [
        tensor((batch, length, heads * value_width), dtype),
        tensor((batch, heads, stored, width), dtype),
        tensor((batch, heads, stored, value_width), dtype),
        tensor(scores),
    ]


@operator("MultiHeadAttention", domain=MICROSOFT)
def multi_head_attention(op: Op) -> Outputs:
    return _multi_head(op, bias=3, mask=4, past=6, beams=9, is_shared=op.has(8))


@operator("DecoderMaskedMultiHeadAttention", domain=MICROSOFT)
def decoder_attention(op: Op) -> Outputs:
    """MultiHeadAttention for one new token, with its operands in another order."""
    is_shared = bool(op.attribute("past_present_share_buffer", 0))
    outputs = _multi_head(op, bias=10, mask=3, past=5, beams=9, is_shared=is_shared)
    op.equal(op.dim(0, 1), 1, f"takes one token at a time, but gets {op.label(0)}.")
    op.ranked(3, 2)
    if op.input(2).rank == 3:
        op.equal(op.dim(0, 2), op.dim(2, 2), f"needs one head size for {op.label(0)} and {op.label(2)}.")
    if not op.has(5) and not writes(op, 1):  # it attends to an encoder's keys
        if op.has(4):
            message = f"has the attention bias {op.name(4)}, which it takes only along with a cache."
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
        return outputs
    if not is_shared:
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, "has a cache, which needs past_present_share_buffer.")
    beams = op.scalar(8)
    if isinstance(beams, int) and beams > 1:
        require(op, f"has {beams} beams", {9: "cache indirection"})
    op.equal(beams, op.dim(9, 1), f"has {beams} beams, but the cache indirection {op.label(9)}.")
    return outputs


def _multi_head_cost(past: int, length: int) -> Formula:
    def formula(op: Op) -> Work:
        keys = op.dim(1, 2 if op.input(1).rank == 4 else 1) if op.has(1) else op.dim(0, 1)
        width = (op.output().shape or (UNKNOWN,))[-1]
        widths = width + (op.dim(0, -1) if op.has(1) else width)  # without a key, all three are packed
        queries = op.dim(0, 0) * op.dim(0, 1)
        return attention_work(queries, keys + cached_keys(op, past, length), integer(op, "num_heads"), widths)

    return formula


cost("MultiHeadAttention", domain=MICROSOFT)(_multi_head_cost(6, 8))


cost("DecoderMaskedMultiHeadAttention", domain=MICROSOFT)(_multi_head_cost(5, 7))


# These have no inference of their own.
cost("RemovePadding", "RestorePadding", domain=MICROSOFT)(no_arithmetic)
cost("DecoderMaskedSelfAttention", domain=MICROSOFT)(_projecting_cost(4, 6))
