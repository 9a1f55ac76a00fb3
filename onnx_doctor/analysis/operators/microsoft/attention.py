"""ONNX Runtime's attention operators and its rotary embedding."""

from onnx import TensorProto

from onnx_doctor.analysis.dims import UNKNOWN, Dim, Shape, maximum, total
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import (
    Formula,
    Work,
    best,
    integer,
    integer_operand,
    integers,
    no_arithmetic,
    per,
    per_element,
)
from onnx_doctor.analysis.operators.microsoft.operands import (
    BYTES,
    MICROSOFT,
    float_type,
    int32_operands,
    shared_type,
)
from onnx_doctor.analysis.operators.requirements import (
    head_size,
    indices_below,
    length_operand,
    positive,
    quotient,
    static,
    together,
)
from onnx_doctor.analysis.operators.standard.attention import (
    attention_work,
    cached_keys,
    grouped_heads,
    linear_attention_cost,
)
from onnx_doctor.analysis.operators.standard.convolution import conv_cost
from onnx_doctor.analysis.operators.standard.quantization import check_parameters, fits, may_be_single
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor


def _check_padding_mask(op: Op, position: int, batch: Dim, length: Dim, total: Dim) -> None:
    """The mask is lengths or offsets for each sample, or flags for each key."""
    int32_operands(op, position)
    forms: list[Shape] = [(batch,), (2 * batch,), (3 * batch + 2,), (batch, total), (batch, length, total)]
    others: list[Shape] = [(batch, 1), (1, 1), (batch, 1, UNKNOWN, UNKNOWN)]
    if not any(fits(op.shape(position), form) for form in forms + others):
        wanted = f"{shape_text(forms[0])}, {shape_text(forms[3])} or {shape_text(forms[4])}"
        op.fail(
            FaultKind.DIMENSION_MISMATCH, f"needs a shape such as {wanted} for the mask {op.label(position)}."
        )


def _check_attention_bias(op: Op, position: int, scores: Shape) -> None:
    op.expect(position, (UNKNOWN, UNKNOWN, scores[2], static(scores[3])))
    op.broadcast_to(position, (*scores[:3], UNKNOWN))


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
    total = op.expect(past, (2, batch, heads, UNKNOWN, width))[3] if op.has(past) else 0
    is_shared = op.attribute("past_present_share_buffer", 0)
    total = total if is_shared and op.has(past) else total + length
    attended = UNKNOWN if is_shared else total
    _check_padding_mask(op, mask, batch, length, attended)
    if bias is not None:
        _check_attention_bias(op, bias, (batch, heads, length, attended))
    return [
        tensor((batch, length, heads * value_width), dtype),
        tensor((2, batch, heads, total, width), dtype),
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
    """The length of MultiHeadAttention's keys and the head size of its values, in any of their layouts."""
    rank = op.input(1).rank
    if rank is None:
        if op.has(2):
            together(op, 1, 2, "a key and a value")
        return UNKNOWN, UNKNOWN
    if rank == 5:
        return op.expect(1, (batch, UNKNOWN, heads, 2, width))[1], width
    together(op, 1, 2, "a key and a value")
    if rank == 4:
        length = op.expect(1, (batch, heads, UNKNOWN, width))[2]
        return length, op.expect(2, (batch, heads, length, UNKNOWN))[3]
    length = op.expect(1, (batch, UNKNOWN, heads * width))[1]
    return op.expect(2, (batch, length, UNKNOWN))[1], head_size(op, 2, heads)


@operator("MultiHeadAttention", domain=MICROSOFT)
def multi_head_attention(op: Op) -> Outputs:
    dtype, heads = float_type(op, 0, 1, 2, 3, 5, 6, 7), positive(op, "num_heads")
    batch, length, *features = op.ranked(0, 3, 5)
    if len(features) == 3:
        total = length
        width = value_width = op.expect(0, (batch, length, heads, 3, UNKNOWN))[4]
    else:
        width = head_size(op, 0, heads)
        total, value_width = _keys_and_values(op, batch, heads, width)
    op.expect(3, (heads * (2 * width + value_width),))
    together(op, 6, 7, "a past key and a past value")
    if op.has(6):
        # With beam search, the cache has a row for each beam.
        past = op.expect(6, (UNKNOWN if op.has(9) else batch, heads, UNKNOWN, width))
        op.expect(7, (*past[:3], UNKNOWN))
        total = UNKNOWN if op.has(8) or op.input(1).rank == 4 else total + past[2]
    _check_padding_mask(op, 4, batch, length, total)
    _check_attention_bias(op, 5, (batch, heads, length, total))
    return [
        tensor((batch, length, heads * value_width), dtype),
        tensor((batch, heads, total, width), dtype),
        tensor((batch, heads, total, value_width), dtype),
        tensor((batch, heads, length, total)),
    ]


def _multi_head_cost(past: int, length: int) -> Formula:
    def formula(op: Op) -> Work:
        keys = op.dim(1, 2 if op.input(1).rank == 4 else 1) if op.has(1) else op.dim(0, 1)
        width = (op.output().shape or (UNKNOWN,))[-1]
        widths = width + (op.dim(0, -1) if op.has(1) else width)  # without a key, all three are packed
        queries = op.dim(0, 0) * op.dim(0, 1)
        return attention_work(queries, keys + cached_keys(op, past, length), integer(op, "num_heads"), widths)

    return formula


cost("MultiHeadAttention", domain=MICROSOFT)(_multi_head_cost(6, 8))


@operator("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2, 7, 8, 10, 11)
    int32_operands(op, 5, 6)
    heads, key_heads = positive(op, "num_heads"), positive(op, "kv_num_heads")
    grouped_heads(op, heads, key_heads)
    batch, length, _ = op.ranked(0, 3)
    together(op, 1, 2, "a key and a value")
    width = head_size(op, 0, heads if op.has(1) else heads + 2 * key_heads)
    op.expect(2, op.expect(1, (batch, UNKNOWN, key_heads * width)))
    op.equal(batch, op.input(5).size, f"needs a length in {op.label(5)} for each sample of {op.label(0)}.")
    length_operand(op, 6, "total length")
    op.expect(11, (heads,))
    together(op, 7, 8, "a cosine and a sine cache")
    if op.attribute("do_rotary", 0) and not op.has(7):
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, "has do_rotary set, but no cosine and sine caches.")
    _check_rotation(op, op.expect(8, op.ranked(7, 2))[1], width, 7)
    together(op, 3, 4, "a past key and a past value")
    # A quantized cache has a type of its own, and may pack two elements in a byte.
    is_plain = op.attribute("k_quant_type", "NONE") == "NONE" and not op.attribute("kv_cache_bit_width", 0)
    cache_type = shared_type(op, (3, 4)) or (dtype if is_plain else 0)
    cache = op.expect(4, op.expect(3, (batch, key_heads, UNKNOWN, width if is_plain else UNKNOWN)))
    total = op.scalar(6) if not op.has(16) and not op.attribute("sliding_window_cache", 0) else UNKNOWN
    present = tensor((*cache[:2], maximum(cache[2], total) if op.has(3) else total, cache[3]), cache_type)
    scores = tensor((batch, heads, length, total), dtype)
    return [tensor((batch, length, heads * width), dtype), present, present, scores]


def _check_rotation(op: Op, pairs: Dim, width: Dim, cache: int) -> None:
    if isinstance(pairs, int) and isinstance(width, int) and 2 * pairs > width:
        op.fail(
            FaultKind.DIMENSION_MISMATCH,
            f"rotates {2 * pairs} features by {op.label(cache)}, but each head has {width}.",
        )


@cost("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention_cost(op: Op) -> Work:
    heads, width = integer(op, "num_heads"), op.dim(0, -1)
    if not op.has(1):
        width = per(width, heads + 2 * integer(op, "kv_num_heads")) * heads
    keys = best(integer_operand(op, 6), op.dim(0, 1) + cached_keys(op, 3))
    return attention_work(op.dim(0, 0) * op.dim(0, 1), keys, heads, 2 * width)


@operator("RotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(op: Op) -> Outputs:
    dtype = float_type(op, 0, 2, 3)
    shared_type(op, [1], [TensorProto.INT64])
    shape = op.ranked(0, 3, 4)
    positions, pairs = op.expect(3, op.ranked(2, 2))
    rotated, heads = op.attribute("rotary_embedding_dim", 0), op.attribute("num_heads", 0)
    if rotated > 0 and heads < 1:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS, f"has rotary_embedding_dim {rotated}, which needs num_heads."
        )
    if len(shape) == 4 or rotated > 0:
        width = shape[3] if len(shape) == 4 else head_size(op, 0, heads)
        _check_rotation(op, rotated // 2 if rotated > 0 else pairs, width, 2)
        if isinstance(pairs, int) and isinstance(width, int) and pairs not in (width // 2, rotated // 2):
            op.fail(
                FaultKind.DIMENSION_MISMATCH, f"needs {(rotated or width) // 2} columns in {op.label(2)}."
            )
    elif isinstance(pairs, int) and isinstance(shape[2], int) and (not pairs or shape[2] % (2 * pairs)):
        op.fail(
            FaultKind.DIMENSION_MISMATCH,
            f"cannot cut {op.label(0)} into heads of {2 * pairs}, as {op.label(2)} implies.",
        )
    # A single position is that of the first token.
    if not may_be_single(op, 1) and not op.attribute("is_packed_batching", 0):
        op.expect(1, (shape[0], shape[-2]))
    indices_below(op, 1, positions, f"positions in {op.name(2)}")
    return tensor(op.shape(0), dtype)


cost("RotaryEmbedding", domain=MICROSOFT)(per_element(3))


# These have no inference of their own.
cost("RemovePadding", "RestorePadding", domain=MICROSOFT)(no_arithmetic)
cost("MRotaryEmbedding", domain=MICROSOFT)(per_element(3))
cost("CausalConvWithState", domain=MICROSOFT)(conv_cost(1, 2))
cost("DecoderMaskedSelfAttention", domain=MICROSOFT)(_projecting_cost(4, 6))
cost("DecoderMaskedMultiHeadAttention", domain=MICROSOFT)(_multi_head_cost(5, 7))
cost("LinearAttention", domain=MICROSOFT)(linear_attention_cost)
