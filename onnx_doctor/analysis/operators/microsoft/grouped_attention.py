"""ONNX Runtime's attention operators in which query heads share key heads, as decoders use them."""

from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import LARGEST, UNKNOWN, Dim, Shape, maximum
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, Words, one_of
from onnx_doctor.analysis.operators.formulas import Formula, Work, best, integer, integer_operand, per
from onnx_doctor.analysis.operators.microsoft.attention import check_attention_bias
from onnx_doctor.analysis.operators.microsoft.operands import (
    MICROSOFT,
    doubt_if_dynamic,
    float_type,
    int32_operands,
    is_on,
    require,
    shared_type,
    writes,
)
from onnx_doctor.analysis.operators.microsoft.rotary import check_first_position
from onnx_doctor.analysis.operators.requirements import (
    any_of,
    head_size,
    index_within,
    indices_below,
    length_operand,
    one_element,
    positive,
    together,
)
from onnx_doctor.analysis.operators.spans import span_of
from onnx_doctor.analysis.operators.standard.attention import attention_work, cached_keys, grouped_heads
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import tensor

_QUANTIZATIONS = "NONE PER_TENSOR PER_CHANNEL"
_QUANTIZATION = Words({1: _QUANTIZATIONS}, tolerated=lambda word: word.upper() in _QUANTIZATIONS.split())


class Step(NamedTuple):
    """The sizes of one run."""

    batch: Dim
    length: Dim
    heads: int
    key_heads: int
    width: Dim
    """Of a head."""
    total: Dim
    """The number of keys, past and new, as an operand gives it."""


def _step(op: Op, total: int) -> Step:
    heads, key_heads = positive(op, "num_heads"), positive(op, "kv_num_heads")
    grouped_heads(op, heads, key_heads)
    batch, length, _ = op.ranked(0, 3)
    together(op, 1, 2, "a key and a value")
    width = head_size(op, 0, heads if op.has(1) else heads + 2 * key_heads)
    op.divisible(width, 8, f"has heads of {width} features in {op.label(0)}, but needs a multiple of 8.")
    op.expect(2, op.expect(1, (batch, UNKNOWN, key_heads * width)))
    together(op, 3, 4, "a past key and a past value")
    one_element(op, total, flat=True)
    return Step(batch, length, heads, key_heads, width, length_operand(op, total, "total length"))


def _check_rotary_caches(op: Op, cosines: int, step: Step) -> None:
    """The sines follow the cosines."""
    together(op, cosines, cosines + 1, "a cosine and a sine cache")
    if is_on(op, "do_rotary"):
        require(op, "has do_rotary set", {cosines: "cosine cache", cosines + 1: "sine cache"})
    if not op.has(cosines):
        return
    rows, pairs = op.expect(cosines + 1, op.at_least(cosines, 2) or (UNKNOWN, UNKNOWN))[:2]
    cache, width = op.label(cosines), step.width
    op.divisible(width, 16, f"has heads of {width} features, but needs a multiple of 16 to rotate them.")
    op.at_most(2 * pairs, width, f"rotates {2 * pairs} features by {cache}, but each head has {width}.")
    op.divisible(pairs, 8, f"needs a multiple of 8 columns in {cache}.")
    message = f"has a total length of {step.total}, but {cache} has only {rows} positions."
    op.at_most(step.total, rows, message, cause=Cause.INDEX)
    if step.total is UNKNOWN and not op.has(16) and op.dim(1, 1) != 0:
        message = f"gets {step.length} tokens, but {cache} has only {rows} positions."
        op.at_most(step.length, rows, message, cause=Cause.INDEX)


def cache_quantization(op: Op, side: str = "k") -> str:
    """How the cache of keys, or with "v" that of values, is quantized. Empty if it is not."""
    word: str = op.attribute(f"{side}_quant_type", "NONE").upper()
    return "" if word == "NONE" else word


def _cache_shape(op: Op, step: Step) -> Shape:
    is_packed = cache_quantization(op) and op.attribute("kv_cache_bit_width", 0) == 4
    width = step.width // 2 if is_packed else step.width
    cache = op.expect(4, op.expect(3, (step.batch, step.key_heads, UNKNOWN if op.has(3) else 0, width)))
    for side, scale in (("k", 12), ("v", 13)):
        if (word := cache_quantization(op, side)) in _QUANTIZATIONS.split():
            require(op, f"has {side}_quant_type {word}", {scale: f"{side}_scale"})
            doubt_if_dynamic(op, op.input(scale).size, what=f"the scale {op.label(scale)}")
    return cache


def _check_new_keys(op: Op, step: Step) -> None:
    """Each query brings a key, but in a layer that only reads the cache of another layer."""
    new = op.dim(1, 1)
    message = f"needs one length for {op.label(0)} and {op.label(1)}."
    if not op.has(3) or op.has(16) or (isinstance(new, int) and new):
        op.equal(new, step.length, message)
    else:
        any_of(op, message, Comparison(new, "==", step.length), Comparison(new, "==", 0))


def _check_total_length(op: Op, step: Step, past: Dim) -> None:
    """A cache that grows is as long as the past. One of fixed size has room for the total length."""
    batch, length, total = step.batch, step.length, step.total
    new = op.dim(1, 1) if op.has(1) else length
    if not is_on(op, "sliding_window_cache"):
        message = f"has a total length of {total}, but {past} past and {new} new tokens."
        any_of(op, message, Comparison(total, "==", past + new), Comparison(total, "<=", past))
        op.at_most(new, total, f"has a total length of {total}, but gets {new} new tokens in {op.label(0)}.")
    message = f"can go on from past tokens with several new ones for one sample only, but gets {op.label(0)}."
    is_prompt = Comparison(total - length, "==", 0)
    any_of(op, message, Comparison(batch, "<=", 1), Comparison(length, "<=", 1), is_prompt)


def _check_window(op: Op, room: Dim) -> None:
    window = op.attribute("local_window_size", -1)
    if op.attribute("causal", 1) == 0 and window != -1:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS, f"has local_window_size {window}, which needs causal to be 1."
        )
    if is_on(op, "sliding_window_cache"):
        positive(op, "local_window_size", -1)
        require(op, "has sliding_window_cache set", {3: "past key"})
        op.at_most(window, room, f"has local_window_size {window}, but the cache {op.label(3)} is shorter.")


def _check_lengths(op: Op, step: Step, room: Dim) -> None:
    """For each sample, the operand holds the position of its last key."""
    op.at_least(5, 1)
    op.equal(
        step.batch, op.input(5).size, f"needs a length in {op.label(5)} for each sample of {op.label(0)}."
    )
    if op.has(16):
        require(op, f"has the query lengths {op.name(16)}", {3: "past key"})
        op.expect(16, (step.batch,))
        most = max(op.numbers(16) or (0,))
        op.at_most(most, step.length, f"has the length {most} in {op.name(16)}, but gets {op.label(0)}.")
        for last, new in zip(op.numbers(5) or (), op.numbers(16) or (), strict=False):
            kept = last + 1 - new
            op.at_most(kept, op.dim(3, 2), f"goes on from {kept} tokens, which {op.label(3)} does not hold.")
        return
    indices_below(op, 5, UNKNOWN if is_on(op, "sliding_window_cache") else room, "positions in its cache")
    last, length = min(op.numbers(5) or (LARGEST,)), step.length
    if last < LARGEST and op.dim(1, 1) != 0:  # only a first prompt is padded
        message = f"gets {length} new tokens, but {op.name(5)} says that a sample has {last + 1} in all."
        cases = Comparison(length, "<=", last + 1), Comparison(step.total, "==", length)
        any_of(op, message, *cases, kind=FaultKind.INVALID_OPERAND_VALUE)
    if is_on(op, "do_rotary"):
        indices_below(op, 5, op.dim(7, 0), f"positions in {op.name(7)}")


def _check_positions(op: Op, step: Step) -> None:
    shared_type(op, [9], [TensorProto.INT64])
    op.at_least(9, 2)
    message = f"needs a position in {op.label(9)} for each token of {op.label(0)}."
    op.equal(op.dim(9, 0), step.batch, message)
    op.at_most(step.length, op.dim(9, 1), message)
    if is_on(op, "do_rotary"):  # in a first prompt, the other tokens count on from the first position
        check_first_position(op, 9, step.length if step.length == step.total else 1, 7)
        if op.has(9) and step.length != step.total:
            span = span_of(op.input(9))  # not all of them need be read
            index_within(op, 9, span and span._replace(reach="at most"), op.dim(7, 0), op.label(7))
            if span:
                message = f"may get a negative position in {op.name(9)}."
                op.require(message, Comparison(0, "<=", span.low), cause=Cause.DOUBT)


allow(
    "GroupQueryAttention",
    domain=MICROSOFT,
    causal=FLAG,
    qk_output=one_of(0, 1, 2),
    kv_cache_bit_width=one_of(0, 4, 8),
    k_quant_type=_QUANTIZATION,
    v_quant_type=_QUANTIZATION,
)


@operator("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1, 2, 7, 8, 10, 11, 14, 15)
    int32_operands(op, 5, 6, 16)
    cache_type = shared_type(op, (3, 4)) or (0 if cache_quantization(op) else dtype)
    step = _step(op, total=6)
    batch, key_heads, past, stored = _cache_shape(op, step)
    _check_new_keys(op, step)
    _check_rotary_caches(op, 7, step)
    _check_window(op, past)
    if not op.has(16):  # else the total length is only an upper bound
        _check_total_length(op, step, past)
    room = past if is_on(op, "sliding_window_cache") else maximum(past, step.total)
    _check_lengths(op, step, room)
    _check_positions(op, step)
    scores = (batch, step.heads, step.length, step.total)
    check_attention_bias(op, 10, scores)
    op.expect(11, (step.heads,))
    together(op, 14, 15, "a query and a key norm weight")
    op.expect(15, op.expect(14, (step.width,)))
    if writes(op, 3) != bool(wanted := op.attribute("qk_output", 0)) and not op.faults:
        message = "needs both qk_output and a fourth output or neither."
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=bool(wanted) or op.has(3))
    present = tensor((batch, key_heads, room, stored), cache_type)
    result = tensor((batch, step.length, step.heads * step.width), dtype)
    return [result, present, present, tensor(scores, dtype)]


def _grouped_cost(total: int) -> Formula:
    def formula(op: Op) -> Work:
        heads, width = integer(op, "num_heads"), op.dim(0, -1)
        if not op.has(1):
            width = per(width, heads + 2 * integer(op, "kv_num_heads")) * heads
        keys = best(integer_operand(op, total), op.dim(0, 1) + cached_keys(op, 3))
        return attention_work(op.dim(0, 0) * op.dim(0, 1), keys, heads, 2 * width)

    return formula


cost("GroupQueryAttention", domain=MICROSOFT)(_grouped_cost(6))


def _check_block_layout(op: Op, step: Step) -> None:
    """Each layout lists the blocks of keys that each block of queries sees, as compressed sparse rows."""
    layouts, rows = op.ranked(5, 2)
    entries, blocks = op.expect(6, (layouts, UNKNOWN))[1], rows - 1
    op.divisible(step.heads, layouts, f"cannot share the layouts in {op.label(5)} among {step.heads} heads.")
    op.at_most(
        entries, blocks * blocks, f"has more entries in {op.label(6)} than {blocks} blocks have pairs."
    )
    covered = blocks * positive(op, "sparse_block_size")
    message = f"has a total length of {step.total}, but {op.label(5)} covers only {covered} positions."
    op.at_most(step.total, covered, message)


@operator("SparseAttention", domain=MICROSOFT)
def sparse_attention(op: Op) -> Outputs:
    """Its caches are always of fixed size."""
    dtype = float_type(op, 0, 1, 2, 3, 4, 9, 10)
    int32_operands(op, 5, 6, 7, 8)
    step = _step(op, total=7)
    op.expect(1, (UNKNOWN, step.length, UNKNOWN))
    cache = _cache_shape(op, step)
    op.at_most(step.total, cache[2], f"needs room for {step.total} keys in the cache {op.label(3)}.")
    _check_block_layout(op, step)
    if is_on(op, "do_rotary"):
        _check_rotary_caches(op, 9, step)
    message = f"needs a length in {op.label(8)} for each sample of {op.label(0)}."
    op.equal(step.batch, op.input(8).size, message)
    result = tensor((step.batch, step.length, step.heads * step.width), dtype)
    return [result, tensor(cache, dtype), tensor(cache, dtype)]


cost("SparseAttention", domain=MICROSOFT)(_grouped_cost(7))
