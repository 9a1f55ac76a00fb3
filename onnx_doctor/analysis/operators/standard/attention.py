"""Attention and the other building blocks of language models."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, symbols
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.analysis.operators.attribute_values import LAX_FLAG, POSITIVE, Words, at_least, one_of
from onnx_doctor.analysis.operators.formulas import (
    SOFTMAX,
    Work,
    integer,
    integer_operand,
    no_arithmetic,
    per,
    per_element,
    per_output,
)
from onnx_doctor.analysis.operators.requirements import (
    head_size,
    indices_below,
    positive,
    quotient,
    together,
)
from onnx_doctor.analysis.operators.standard.convolution import conv_cost
from onnx_doctor.analysis.operators.standard.linear_algebra import packed_matmul_cost
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text


def _by_head(op: Op, operand: str, attribute: str) -> Shape:
    """The operand's shape as (batch, heads, sequence, head size)."""
    shape = op.ranked(operand, 4, 3)
    if len(shape) == 4:
        if symbols(shape[1]) and (stated := op.attribute(attribute, 0)):
            message = f"has {attribute} {stated}, which ONNX Runtime holds {op.label(operand)} to."
            op.require(message, Comparison(shape[1], "==", stated), cause=Cause.DOUBT)
        return shape
    heads = positive(op, attribute)
    return shape[0], heads, shape[1], head_size(op, operand, heads)


def grouped_heads(op: Op, query_heads: Dim, key_heads: Dim) -> None:
    if isinstance(key_heads, int) and key_heads:
        quotient(op, query_heads, key_heads, "query heads", "groups, one for each key head")
    elif symbols(key_heads):
        op.divisible(
            query_heads, key_heads, f"cannot divide {query_heads} query heads among {key_heads} key heads."
        )


_PRECISION = one_of(TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)
allow(
    "Attention",
    is_causal=LAX_FLAG,
    scale=POSITIVE,
    softmax_precision=_PRECISION.tolerated,
    left_window_size=at_least(-1),
    right_window_size=at_least(-1),
)


@operator("Attention", traits=[])
def attention(op: Op) -> Outputs:
    ranks = {op.input(operand).rank for operand in "QKV"} - {None}
    batch, heads, length, width = _by_head(op, "Q", "q_num_heads")
    key, value = _by_head(op, "K", "kv_num_heads"), _by_head(op, "V", "kv_num_heads")
    if len(ranks) > 1:
        op.fail(
            FaultKind.RANK_MISMATCH,
            f"needs one rank for {op.label('Q')}, {op.label('K')} and {op.label('V')}.",
        )
    pair = f"{op.label('Q')} and {op.label('K')}"
    batch = op.equal(batch, key[0], f"needs one batch size for {pair}.")
    width = op.equal(width, key[3], f"needs one head size for {pair}, but has {width} and {key[3]}.")
    message = f"needs one batch size, head count and length for {op.label('K')} and {op.label('V')}."
    _, key_heads = (op.equal(a, b, message) for a, b in zip(key[:2], value[:2], strict=True))
    if op.version >= 25 and value[2] == 1 and isinstance(key[2], int) and key[2] != 1:
        # ONNX Runtime runs this version's function body, which repeats a lone value for every key.
        op.report(FaultKind.DIMENSION_MISMATCH, message, certain=False)
        return None
    total = op.equal(key[2], value[2], message)
    grouped_heads(op, heads, key_heads)
    together(op, "past_key", "past_value", "a past key and a past value")
    if op.has("past_key"):
        past = op.expect("past_key", (batch, key_heads, UNKNOWN, width))[2]
        total += op.expect("past_value", (batch, key_heads, past, value[3]))[2]
        if op.has("nonpad_kv_seqlen"):
            message = (
                f"has {op.name('nonpad_kv_seqlen')} and the cache {op.name('past_key')}, "
                "which exclude each other."
            )
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
    op.expect("nonpad_kv_seqlen", (batch,))
    if (mode := op.attribute("qk_matmul_output_mode")) not in range(4):
        message = f"has qk_matmul_output_mode {mode}, which must be 0, 1, 2 or 3."
        op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, certain=any(op.node.outputs[3:]) and mode != -1)
    scores = (batch, heads, length, total)
    _check_mask(op, scores)
    result = (batch, length, heads * value[3]) if ranks == {3} else (batch, heads, length, value[3])
    cache = (batch, key_heads, total)
    return [result if ranks else None, (*cache, width), (*cache, value[3]), scores]


def _check_mask(op: Op, scores: Shape) -> None:
    """From opset 24, the mask may stop short of the last keys."""
    covered, total = op.dim("attn_mask", -1), scores[3]
    too_long = isinstance(covered, int) and isinstance(total, int) and covered > total
    if too_long and op.version >= 25:  # ONNX Runtime runs the operator's body there, which crops the mask
        op.report(
            FaultKind.BROADCAST_MISMATCH,
            f"has the mask {op.label('attn_mask')} for {total} keys.",
            certain=False,
        )
        too_long = False
    op.broadcast_to("attn_mask", (*scores[:3], total if too_long or op.version < 24 else UNKNOWN))
    for own, wanted in zip((op.shape("attn_mask") or ())[::-1], scores[:1:-1], strict=False):
        # ONNX Runtime's kernel neither stretches nor pads these axes, though the specification does.
        message = f"has the mask {op.label('attn_mask')} for the scores {shape_text(scores)}."
        op.require(message, Comparison(own, "==", wanted), cause=Cause.DOUBT)
    if op.version == 24 and not too_long:
        op.require(
            f"has the mask {op.label('attn_mask')} for {total} keys.", Comparison(covered, "<=", total)
        )


def attention_work(queries: Dim, keys: Dim, heads: Dim, widths: Dim) -> Work:
    """`widths` is the hidden size of the queries plus that of the result. No mask makes it cheaper."""
    return Work(queries * keys * widths, (SOFTMAX + 1) * queries * keys * heads)


def cached_keys(op: Op, operand: int, length: int | None = None) -> Dim:
    """How many there are. A cache of fixed size has their number in the operand `length`."""
    if length is not None and op.has(length):
        return integer_operand(op, length)
    return op.dim(operand, -2) if op.has(operand) else 0


@cost("Attention")
def attention_cost(op: Op) -> Work:
    queries, keys = op.dim(0, 0) * op.dim(0, -2), op.dim(1, -2) + cached_keys(op, 4)
    if op.input(0).rank == 4:
        heads = op.dim(0, 1)
        return attention_work(queries, keys, heads, heads * (op.dim(0, -1) + op.dim(2, -1)))
    heads = integer(op, "q_num_heads")
    result_width = per(op.dim(2, -1), integer(op, "kv_num_heads")) * heads
    return attention_work(queries, keys, heads, op.dim(0, -1) + result_width)


@operator("FlexAttention", domain="ai.onnx.preview")
def flex_attention(op: Op) -> Outputs:
    batch, heads, length, width = op.ranked("Q", 4)
    key = op.expect("K", (batch, UNKNOWN, UNKNOWN, width))
    value = op.expect("V", (*key[:3], UNKNOWN))
    grouped_heads(op, heads, value[1])
    return value[0], heads, length, value[3]


cost("FlexAttention", domain="ai.onnx.preview")(attention_cost)


allow("LinearAttention", update_rule=Words({1: "linear gated delta gated_delta"}))


@operator("LinearAttention", traits=[])
def linear_attention(op: Op) -> Outputs:
    heads, key_heads = positive(op, "q_num_heads"), positive(op, "kv_num_heads")
    value_heads = key_heads
    if op.attribute("v_num_heads", 0):
        value_heads = positive(op, "v_num_heads")
        if heads != key_heads:
            message = f"has v_num_heads, so q_num_heads {heads} must equal kv_num_heads {key_heads}."
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
        quotient(op, value_heads, key_heads, "value heads", "groups, one for each key head")
    grouped_heads(op, heads, key_heads)
    batch, length, _ = op.ranked("query", 3)
    width = head_size(op, "query", heads)
    op.expect("key", (batch, length, key_heads * width))
    op.expect("value", (batch, length, UNKNOWN))
    value_width = head_size(op, "value", value_heads)
    rule = op.attribute("update_rule", "")
    gates = (("decay", "gated", value_heads * width), ("beta", "delta", 1))
    for gate, word, other_width in gates:
        if rule in ("linear", "gated", "delta", "gated_delta") and (word in rule) != op.has(gate):
            op.fail(
                FaultKind.CONFLICTING_ARGUMENTS,
                f"{'takes no' if op.has(gate) else 'needs a'} {gate} for update_rule '{rule}'.",
            )
        own = op.expect(gate, (batch, length, UNKNOWN))[2]
        if isinstance(own, int) and isinstance(other_width, int) and own not in (value_heads, other_width):
            op.fail(
                FaultKind.DIMENSION_MISMATCH,
                f"needs {value_heads} or {other_width} for the last axis of {op.label(gate)}.",
            )
    state = op.expect("past_state", (batch, value_heads, width, value_width))
    return [(batch, length, max(heads, value_heads) * value_width), state, (batch, length, *state[1:])]


@cost("LinearAttention")
def linear_attention_cost(op: Op) -> Work:
    """Each token writes the state and reads it; a delta rule reads it once more, and a gate decays it."""
    rule = str(op.attribute("update_rule", "gated_delta"))
    key_width = per(op.dim(1, -1), integer(op, "kv_num_heads"))
    state = op.input(2).size * key_width
    return Work(op.output().size * key_width + (1 + ("delta" in rule)) * state, ("gated" in rule) * state)


allow("CausalConvWithState", activation=Words({1: "none silu swish"}))


@operator("CausalConvWithState", traits=[])
def causal_conv_with_state(op: Op) -> Outputs:
    batch, channels, length = op.ranked("input", 3)
    channels, _, kernel = op.expect("weight", (channels, 1, UNKNOWN))
    if kernel == 0:
        op.fail(FaultKind.DIMENSION_MISMATCH, f"has the empty kernel {op.label('weight')}.")
    op.expect("bias", (channels,))
    state = op.expect("past_state", (batch, channels, (kernel - 1) * positive(op, "dilation", 1)))
    return [(batch, channels, length), state]


cost("CausalConvWithState")(conv_cost(1, 2))


def _rotated_width(op: Op, operand: Operand, width: Dim) -> Dim:
    """How many of the `width` features of each head are rotated, in pairs."""
    rotated: Dim = op.attribute("rotary_embedding_dim", 0) or width
    if isinstance(rotated, int) and (rotated < 0 or (isinstance(width, int) and rotated > width)):
        message = (
            f"has rotary_embedding_dim {rotated}, but each head of {op.label(operand)} has {width} features."
        )
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
    if isinstance(rotated, int) and rotated % 2:
        message = f"cannot rotate {rotated} features of each head of {op.label(operand)} in pairs."
        op.report(FaultKind.DIMENSION_MISMATCH, message, certain=False)
    return rotated


allow("RotaryEmbedding", interleaved=LAX_FLAG)


@operator("RotaryEmbedding", traits=[])
def rotary_embedding(op: Op) -> Outputs:
    batch, _, length, width = _by_head(op, "X", "num_heads")
    half = _rotated_width(op, "X", width) // 2
    if op.has("position_ids"):
        op.expect("position_ids", (batch, length))
    cache = op.expect("cos_cache", (UNKNOWN, half) if op.has("position_ids") else (batch, length, half))
    op.expect("sin_cache", cache)
    if op.has("position_ids"):
        message = f"has {length} tokens, and ONNX Runtime wants a row in {op.label('cos_cache')} for each."
        op.require(message, Comparison(length, "<=", cache[0]), cause=Cause.DOUBT)
    indices_below(op, "position_ids", cache[0], f"positions in {op.name('cos_cache')}")
    return op.shape("X")


cost("RotaryEmbedding")(per_element(3))


allow("TensorScatter", mode=Words({1: "linear circular"}))


@operator("TensorScatter", traits=[])
def tensor_scatter(op: Op) -> Outputs:
    cache = op.at_least("past_cache", 2)
    if cache is None:
        return None
    axis = op.axis(op.attribute("axis", -2), len(cache))
    if axis == 0:
        op.fail(FaultKind.AXIS_OUT_OF_RANGE, f"writes along the batch axis of {op.label('past_cache')}.")
    written = op.expect("update", (*cache[:axis], UNKNOWN, *cache[axis + 1 :]))[axis]
    op.expect("write_indices", cache[:1])
    indices_below(op, "write_indices", UNKNOWN, "positions")
    starts = op.numbers("write_indices") if op.attribute("mode", "") == "linear" else None
    start, room = max(starts or (0,)), cache[axis]
    message = f"writes {written} positions from position {start}, but {op.label('past_cache')} has {room}."
    op.at_most(written, room, message)
    op.at_most(start + written, room, message, FaultKind.INDEX_OUT_OF_RANGE)
    if starts is None and op.has("write_indices") and op.attribute("mode", "") == "linear":
        op.require(
            f"writes from positions in {op.name('write_indices')} that are not known.",
            cause=Cause.UNKNOWN_INDEX,
        )
    return cache


cost("TensorScatter")(no_arithmetic)


@operator("GroupedMatMul", traits=[])
def grouped_matmul(op: Op) -> Outputs:
    rows, inner = op.ranked("input", 2)
    if op.attribute("transB", 0):
        groups, columns, _ = op.expect("weights", (UNKNOWN, UNKNOWN, inner))
    else:
        groups, _, columns = op.expect("weights", (UNKNOWN, inner, UNKNOWN))
    rows, selections = op.expect("group_indices", (rows, UNKNOWN))
    groups, columns = op.expect("bias", (groups, columns))
    indices_below(op, "group_indices", groups, "groups")
    return rows, selections, columns


cost("GroupedMatMul")(packed_matmul_cost(3))


allow("GeGLU", approximate=Words({1: "none tanh"}))


@operator("GeGLU", "SwiGLU", traits=[])
def gated_unit(op: Op) -> Outputs:
    gate = op.shape("A")
    return op.shape("B") if gate is None else op.expect("B", gate)


cost("GeGLU", "SwiGLU")(per_output(2))
