"""Recurrent layers, attention and mixtures of experts."""

from onnx_doctor.analysis.cost.formulas.elementwise import SOFTMAX
from onnx_doctor.analysis.cost.table import Formula, Work, best, cost, count, integer, integers, per
from onnx_doctor.analysis.dims import UNKNOWN, Dim, total
from onnx_doctor.analysis.op import Op


def _recurrent(per_unit: int) -> Formula:
    """`per_unit` counts the activations, and the products and sums of gates, for one hidden unit."""

    def formula(op: Op) -> Work:
        steps = op.dim(0, 0) * op.dim(0, 1)
        units = op.dim(2, 0) * best(integer(op, "hidden_size"), op.dim(2, -1))
        bias = op.input(3).size if op.has(3) else 0
        # Both weights hold every gate of every direction.
        return Work(steps * (op.input(1).size + op.input(2).size), steps * (per_unit * units + bias))

    return formula


cost("RNN")(_recurrent(1))
cost("GRU")(_recurrent(8))
cost("LSTM", microsoft="DynamicQuantizeLSTM")(_recurrent(9))


def _attend(queries: Dim, keys: Dim, heads: Dim, widths: Dim) -> Work:
    """`widths` is the hidden size of the queries plus that of the result. No mask makes it cheaper."""
    return Work(queries * keys * widths, (SOFTMAX + 1) * queries * keys * heads)


def _past(op: Op, operand: int, length: int | None = None) -> Dim:
    """The cached keys. A cache of fixed size has their number in the operand `length`."""
    if length is not None and op.has(length):
        return count(op, length)
    return op.dim(operand, -2) if op.has(operand) else 0


@cost("Attention")
@cost("FlexAttention", domain="ai.onnx.preview")
def attention(op: Op) -> Work:
    queries, keys = op.dim(0, 0) * op.dim(0, -2), op.dim(1, -2) + _past(op, 4)
    if op.input(0).rank == 4:
        heads = op.dim(0, 1)
        return _attend(queries, keys, heads, heads * (op.dim(0, -1) + op.dim(2, -1)))
    heads = integer(op, "q_num_heads")
    result_width = per(op.dim(2, -1), integer(op, "kv_num_heads")) * heads
    return _attend(queries, keys, heads, op.dim(0, -1) + result_width)


def _projecting_attention(past: int, length: int | None = None) -> Formula:
    def formula(op: Op) -> Work:
        tokens, projected = op.dim(0, 0) * op.dim(0, 1), op.dim(1, 1)
        sizes = integers(op, "qkv_hidden_sizes")
        widths = total(sizes[::2]) if sizes else projected // 3 * 2
        work = _attend(tokens, op.dim(0, 1) + _past(op, past, length), integer(op, "num_heads"), widths)
        return Work(work.macs + tokens * op.input(1).size, work.other + op.has(2) * tokens * projected)

    return formula


cost(microsoft="Attention DecoderMaskedSelfAttention")(_projecting_attention(4, 6))
cost(microsoft="QAttention")(_projecting_attention(8))


def _multi_head_attention(past: int, length: int) -> Formula:
    def formula(op: Op) -> Work:
        keys = op.dim(1, 2 if op.input(1).rank == 4 else 1) if op.has(1) else op.dim(0, 1)
        width = (op.output().shape or (UNKNOWN,))[-1]
        widths = width + (op.dim(0, -1) if op.has(1) else width)  # without a key, all three are packed
        queries = op.dim(0, 0) * op.dim(0, 1)
        return _attend(queries, keys + _past(op, past, length), integer(op, "num_heads"), widths)

    return formula


cost(microsoft="MultiHeadAttention")(_multi_head_attention(6, 8))
cost(microsoft="DecoderMaskedMultiHeadAttention")(_multi_head_attention(5, 7))


@cost(microsoft="GroupQueryAttention")
def group_query_attention(op: Op) -> Work:
    heads, width = integer(op, "num_heads"), op.dim(0, -1)
    if not op.has(1):
        width = per(width, heads + 2 * integer(op, "kv_num_heads")) * heads
    keys = best(count(op, 6), op.dim(0, 1) + _past(op, 3))
    return _attend(op.dim(0, 0) * op.dim(0, 1), keys, heads, 2 * width)


@cost("LinearAttention", microsoft="LinearAttention")
def linear_attention(op: Op) -> Work:
    """Each token writes the state and reads it; a delta rule reads it once more, and a gate decays it."""
    rule = str(op.attribute("update_rule", "gated_delta"))
    key_width = per(op.dim(1, -1), integer(op, "kv_num_heads"))
    state = op.input(2).size * key_width
    return Work(op.output().size * key_width + (1 + ("delta" in rule)) * state, ("gated" in rule) * state)


def _experts(*weights: int, packed: bool = False) -> Formula:
    def formula(op: Op) -> Work:
        stored = total(op.dim(each, 1) * op.dim(each, 2) for each in weights if op.has(each))
        per_expert = per(stored * 8, integer(op, "expert_weight_bits", 4)) if packed else stored
        return Work(per(op.input(0).size, op.dim(0, -1)) * integer(op, "k", 1) * per_expert)

    return formula


cost(microsoft="MoE")(_experts(2, 4, 6))
cost(microsoft="QMoE")(_experts(2, 5, 8, packed=True))
