"""ONNX Runtime's operators for layers that carry a state from token to token, and their gates."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, Range, Words, one_of
from onnx_doctor.analysis.operators.formulas import Work, per_element, per_output
from onnx_doctor.analysis.operators.microsoft.operands import (
    MICROSOFT,
    float_type,
    require,
    shared_type,
    writes,
)
from onnx_doctor.analysis.operators.requirements import any_of, head_size, positive, together
from onnx_doctor.analysis.operators.standard.attention import linear_attention_cost
from onnx_doctor.analysis.operators.standard.convolution import conv_cost
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import tensor

_UPDATE_RULES = "linear gated delta gated_delta"
_WINDOW = Range("0 to 8", range(9).__contains__)
SLICING_ATTRIBUTES = {
    "input_channels": 0,
    "input_channel_offset": 0,
    "state_length": 0,
    "state_channels_last": -1,
    "state_update_capacity": 0,
}
"""Those with which CausalConvWithState picks channels or lays out its state otherwise, and their defaults."""


def _state(op: Op, position: int, shape: Shape) -> Shape:
    """With `state_window`, the states after the last few tokens are stacked."""
    window = op.attribute("state_window", 0)
    return op.expect(position, (window, *shape) if window > 0 else shape)


def _check_gate(op: Op, position: int, tokens: Shape, *widths: Dim) -> None:
    own, wanted = op.expect(position, (*tokens, UNKNOWN))[-1], " or ".join(map(str, dict.fromkeys(widths)))
    message = f"needs {wanted} for the last axis of {op.label(position)}."
    any_of(op, message, *(Comparison(own, "==", width) for width in widths))


allow("LinearAttention", domain=MICROSOFT, update_rule=Words({1: _UPDATE_RULES}), state_window=_WINDOW)


@operator("LinearAttention", domain=MICROSOFT)
def linear_attention(op: Op) -> Outputs:
    """Unlike the standard operator, it lets value heads share a query head or a key head."""
    dtype, state_type = float_type(op, 0, 1, 2, 4, 5), float_type(op, 3)
    heads, value_heads = positive(op, "q_num_heads"), positive(op, "kv_num_heads")
    message = f"has q_num_heads {heads} and kv_num_heads {value_heads}, of which one must divide the other."
    op.divisible(max(heads, value_heads), min(heads, value_heads), message)
    tokens = op.ranked(0, 3)[:2]
    width, keys = head_size(op, 0, heads), op.expect(1, (*tokens, UNKNOWN))[2]
    op.divisible(keys, width, f"cannot cut {op.label(1)} into heads of {width}.")
    message = f"cannot share the heads of {width} in {op.label(1)} among {value_heads} value heads."
    op.divisible(value_heads * width, keys, message)
    op.expect(2, (*tokens, UNKNOWN))
    value_width = head_size(op, 2, value_heads)
    if (rule := op.attribute("update_rule", "gated_delta")) in _UPDATE_RULES.split():
        gates = {4: "decay"} if "gated" in rule else {}
        require(op, f"has update_rule '{rule}'", gates | ({5: "beta"} if "delta" in rule else {}))
    _check_gate(op, 4, tokens, value_heads, value_heads * width)
    _check_gate(op, 5, tokens, value_heads, 1)
    state = _state(op, 3, (tokens[0], value_heads, width, value_width))
    return [tensor((*tokens, max(heads, value_heads) * value_width), dtype), tensor(state, state_type)]


cost("LinearAttention", domain=MICROSOFT)(linear_attention_cost)


def _delta_net_heads(op: Op) -> tuple[Shape, Dim, Dim, Dim]:
    """The axes that count tokens, the number of value heads, and the head sizes of keys and values."""
    together(op, 1, 2, "a key and a value")
    if not op.has(1):
        require(op, f"has queries, keys and values packed in {op.label(0)}", {6: "initial state"})
        _, value_heads, value_width, width = op.ranked(6, 4)
        rest = op.dim(0, -1) - value_heads * value_width
        message = f"cannot cut {op.label(0)} into the heads of the state {op.label(6)}."
        op.at_most(2 * width, rest, message)
        op.divisible(rest, 2 * width, message)
        op.divisible(2 * width * value_heads, rest, message)
        return op.ranked(0, 2, 3)[:-1], value_heads, width, value_width
    *tokens, heads, width = op.ranked(0, 3, 4)
    unknown = [UNKNOWN] * len(tokens)
    op.expect(1, (*unknown, heads, width))
    *_, value_heads, value_width = op.expect(2, (*unknown, UNKNOWN, UNKNOWN))
    for other in (1, 2):
        count = product((op.shape(other) or (UNKNOWN,) * 3)[:-2])
        op.equal(product(tokens), count, f"needs as many tokens in {op.label(other)} as in {op.label(0)}.")
    op.divisible(value_heads, heads, f"cannot share the heads of {op.label(0)} among those of {op.label(2)}.")
    return tuple(tokens), value_heads, width, value_width


allow("GatedDeltaNet", domain=MICROSOFT, update_rule=Words({1: _UPDATE_RULES}))


@operator("GatedDeltaNet", domain=MICROSOFT)
def gated_delta_net(op: Op) -> Outputs:
    """LinearAttention with an axis for the heads. The tokens of a batch may be packed along one axis."""
    dtype, rule = float_type(op, 0, 1, 2), op.attribute("update_rule", "gated_delta")
    if op.shape(0) is None:
        return [tensor(None, dtype), tensor(None, TensorProto.FLOAT)]
    tokens, heads, width, value_width = _delta_net_heads(op)
    for position, gate, word in ((4, "decay", "gated"), (5, "beta", "delta")):
        if rule in _UPDATE_RULES.split() and (word in rule) != op.has(position):
            message = f"{'takes no' if op.has(position) else 'needs a'} {gate} for update_rule '{rule}'."
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
    if (op.attribute("state_update_capacity", 0) > 0) != op.has(9):
        message = "needs both a positive state_update_capacity and a capture count or neither."
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
    per_head = (*tokens, heads)
    op.expect(4, (*per_head, width) if op.input(4).rank == len(per_head) + 1 else per_head)
    op.expect(5, per_head)
    if op.has(3):
        op.ranked(0, 3 if op.has(1) else 2)
    batch = op.ranked(3, 1)[0] - 1 if op.has(3) else tokens[0] if len(tokens) == 2 else UNKNOWN
    state = op.expect(6, (batch, heads, value_width, width))
    return [
        tensor((*tokens, heads, value_width), dtype),
        tensor(state, op.input(6).dtype or TensorProto.FLOAT),
    ]


@cost("GatedDeltaNet", domain=MICROSOFT)
def gated_delta_net_cost(op: Op) -> Work:
    """As for LinearAttention."""
    state = op.output().size * (op.dim(0, -1) if op.has(1) else op.dim(6, -1))
    return Work((2 + op.has(5)) * state, op.has(4) * state)


allow(
    "CausalConvWithState",
    domain=MICROSOFT,
    activation=Words({1: "none silu swish"}),
    ndim=one_of(1, 2, 3),
    channels_last=FLAG,
    state_window=_WINDOW,
)


@operator("CausalConvWithState", domain=MICROSOFT)
def causal_conv_with_state(op: Op) -> Outputs:
    dtype, dilation = float_type(op, 0, 1, 2, 3), positive(op, "dilation", 1)
    is_sliced = any(op.attribute(name, usual) != usual for name, usual in SLICING_ATTRIBUTES.items())
    if is_sliced or op.attribute("ndim", 1) != 1:
        return [tensor(None if is_sliced else op.shape(0), dtype), tensor(None, dtype)]
    if writes(op, 2):
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, "has a third output, which needs state_update_capacity.")
    is_last = op.attribute("channels_last", 0)
    shape = op.at_least(0, 3) if is_last else op.ranked(0, 3)
    channels = UNKNOWN if shape is None else product(shape[2:]) if is_last else shape[1]
    channels, _, kernel = op.expect(1, (channels, 1, UNKNOWN))
    op.expect(2, (channels,))
    kept = (kernel - 1) * dilation
    state = shape and _state(op, 3, (shape[0], kept, *shape[2:]) if is_last else (shape[0], channels, kept))
    return [tensor(shape, dtype), tensor(state, dtype)]


cost("CausalConvWithState", domain=MICROSOFT)(conv_cost(1, 2))


allow(
    "VarlenCausalConvWithState",
    domain=MICROSOFT,
    activation=Words({1: "none silu swish"}),
    state_update_capacity=_WINDOW,
)


@operator("VarlenCausalConvWithState", domain=MICROSOFT)
def packed_causal_conv(op: Op) -> Outputs:
    """The tokens of a batch are packed along one axis, and an operand says where each sample starts."""
    dtype, (tokens, channels) = float_type(op, 0, 1, 3, 4), op.ranked(0, 2)
    channels, _, kernel = op.expect(1, (channels, 1, UNKNOWN))
    op.expect(3, (channels,))
    batch, end = op.ranked(2, 1)[0] - 1, (op.data(2) or (UNKNOWN,))[-1]
    op.at_most(batch, tokens, f"needs a token in {op.label(0)} for each of {batch} samples.")
    op.equal(end, tokens, f"needs {op.name(2)} to end at the number of tokens in {op.label(0)}.")
    state = op.expect(4, (batch, channels, (kernel - 1) * positive(op, "dilation", 1)))
    return [tensor((tokens, channels), dtype), tensor(state, dtype)]


cost("VarlenCausalConvWithState", domain=MICROSOFT)(conv_cost(1, 3))


@operator("LinearAttentionGate", domain=MICROSOFT)
def linear_attention_gate(op: Op) -> Outputs:
    dtype, shape = float_type(op, 0, 3), op.at_least(0, 1)
    shared_type(op, (1, 2), [TensorProto.FLOAT])
    for per_head in (1, 2):
        message = f"needs a number in {op.label(per_head)} for each head of {op.label(0)}."
        op.equal(op.dim(0, -1), op.input(per_head).size, message)
    if writes(op, 1):
        require(op, "has a second output", {3: "operand b"})
        shape = shape and op.expect(3, shape)
    return [tensor(shape, dtype)] * 2


@cost("LinearAttentionGate", domain=MICROSOFT)
def linear_attention_gate_cost(op: Op) -> Work:
    return per_element(3 + op.has(3))(op)


@operator("GatedAdd", domain=MICROSOFT)
def gated_add(op: Op) -> Outputs:
    dtype, shape = float_type(op, 0, 1, 2, 3), op.at_least(0, 1)
    if shape:
        shape = op.expect(1, shape)
        projected = op.expect(2, (*shape[:-1], UNKNOWN if op.has(3) else 1))[-1]
        op.expect(3, (projected, 1))
    return tensor(shape, dtype)


cost("GatedAdd", domain=MICROSOFT)(per_output(2))


@operator("ScaledSiLU", domain=MICROSOFT)
def scaled_silu(op: Op) -> Outputs:
    dtype, _ = float_type(op, 0), float_type(op, 1)
    op.ranked(1, 0)
    return tensor(op.shape(0), dtype)


cost("ScaledSiLU", domain=MICROSOFT)(per_output(3))
