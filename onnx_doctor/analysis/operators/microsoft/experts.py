"""ONNX Runtime's mixtures of experts."""

from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, ceil_divide, product, total
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, one_of
from onnx_doctor.analysis.operators.formulas import Formula, Work, integer, per
from onnx_doctor.analysis.operators.microsoft.blocks import block_size
from onnx_doctor.analysis.operators.microsoft.operands import (
    MICROSOFT,
    doubt_if_dynamic,
    float_type,
    is_on,
    require,
)
from onnx_doctor.analysis.operators.requirements import positive, quotient
from onnx_doctor.analysis.operators.standard.quantization import SCALE, ZERO_POINT
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.analysis.value_facts import tensor

_WIDTHS = one_of(2, 3, 4, 8)


class Layer(NamedTuple):
    """Where the operands of one of an expert's three matrices are. -1 for one that the operator lacks."""

    name: str
    weights: int
    bias: int
    scales: int = -1
    zero_points: int = -1

    def bits(self, op: Op) -> int:
        """Of a weight, as if each stored element had 8."""
        if self.scales < 0:
            return 8
        return positive(op, f"{self.name}_expert_weight_bits", op.attribute("expert_weight_bits", 4))


LAYERS = {
    "MoE": (Layer("fc1", 2, 3), Layer("fc2", 4, 5), Layer("fc3", 6, 7)),
    "QMoE": (Layer("fc1", 2, 4, 3, 11), Layer("fc2", 5, 7, 6, 12), Layer("fc3", 8, 10, 9, 13)),
}
"""The first widens a token, the second narrows it again, and the optional third gates the first."""


def _check_router(op: Op) -> Shape:
    """Returns the numbers of tokens and of experts."""
    tokens = UNKNOWN if op.shape(0) is None else product(op.ranked(0, 2, 3)[:-1])
    routes, chosen = op.expect(1, (tokens, UNKNOWN)), positive(op, "k", 1)
    message = f"has k {chosen}, but {op.label(1)} routes among {routes[1]} experts."
    op.at_most(chosen, routes[1], message, FaultKind.INVALID_ATTRIBUTE_VALUE)
    if is_on(op, "use_sparse_mixer") and chosen != 2:
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, f"has k {chosen}, but use_sparse_mixer needs it to be 2.")
    return routes


def _matrices(op: Op, experts: Dim) -> dict[Layer, tuple[Dim, Dim]]:
    """Checks the weights and biases. Returns how many features each layer gives and takes."""
    first, second, third = layers = LAYERS[op.node.op_type]
    for layer in layers:
        op.expect(layer.weights, (experts, UNKNOWN, UNKNOWN))
    hidden = op.expect(second.bias, (experts, op.dim(0, -1)))[1]
    _, rows, columns = op.ranked(second.weights, 3)
    if not (isinstance(hidden, int) and isinstance(rows, int) and isinstance(columns, int)):
        doubt_if_dynamic(op, hidden, rows, columns, what="the features of its experts")
        return {}
    stored = rows * columns * 8 // second.bits(op)
    if not hidden or stored % hidden:
        message = f"cannot apply {op.label(second.weights)} to the {hidden} features of {op.label(0)}."
        op.fail(FaultKind.DIMENSION_MISMATCH, message)
    inner = stored // hidden
    # A gated activation without a third matrix has it joined to the first.
    is_joined = op.attribute("activation_type", "") in ("swiglu", "geglu") and not op.has(third.weights)
    # Older exports hold each matrix the other way round, and the runtime tells them by their shapes.
    first_rows = op.dim(first.weights, 1)
    if hidden == inner and is_joined and not isinstance(first_rows, int):
        doubt_if_dynamic(op, first_rows, what="the layout of its experts")
        return {}
    is_old = rows == inner if hidden != inner else is_joined and first_rows == hidden
    sizes: dict[Layer, tuple[Dim, Dim]] = {
        second: (hidden, inner),
        first: (inner * (1 + is_joined), hidden),
        third: (inner, hidden),
    }
    kind = FaultKind.DIMENSION_MISMATCH if first.scales < 0 else FaultKind.PACKED_WEIGHT_MISMATCH
    for layer, (gives, takes) in sizes.items():
        outer, packed = (takes, gives) if is_old else (gives, takes)
        op.expect(layer.weights, (experts, outer, ceil_divide(packed * layer.bits(op), 8)), kind)
        op.expect(layer.bias, (experts, gives))
    return sizes


def _check_third_layer(op: Op) -> None:
    third = LAYERS[op.node.op_type][2]
    for position in (third.bias, third.scales, third.zero_points):
        if op.has(position):
            require(op, f"has {op.name(position)} for a third layer", {third.weights: "weights for it"})


allow(
    "MoE", "QMoE", domain=MICROSOFT, activation_type=Words({1: "relu gelu silu swiglu identity relu2 geglu"})
)


@operator("MoE", domain=MICROSOFT)
def mixture_of_experts(op: Op) -> Outputs:
    dtype, (_, experts) = float_type(op, *range(8)), _check_router(op)
    _check_third_layer(op)
    _matrices(op, experts)
    return tensor(op.shape(0), dtype)


def _check_scales(op: Op, experts: Dim, sizes: dict[Layer, tuple[Dim, Dim]]) -> None:
    """All layers have a scale for each row, or all have one for each block of a row, as the first has."""
    first = LAYERS["QMoE"][0]
    size, blocks = op.attribute("block_size", 0), op.dim(first.scales, 2)
    if not sizes or (size and op.input(first.scales).rank != 2 and not isinstance(blocks, int)):
        op.ranked(first.scales, 2, 3)
        return
    one_block = size and ceil_divide(sizes[first][1], size) == 1
    by_block = size and op.input(first.scales).rank == 3 and (blocks != 1 or one_block)
    for layer, (gives, takes) in sizes.items():
        if by_block:
            count = ceil_divide(takes, size)
            op.expect(layer.scales, (experts, gives, count), SCALE)
            op.expect(layer.zero_points, (experts, gives, ceil_divide(count * layer.bits(op), 8)), ZERO_POINT)
        else:
            op.expect(
                layer.scales, (experts, gives, 1)[: 3 if op.input(layer.scales).rank == 3 else 2], SCALE
            )
            op.expect(layer.zero_points, (experts, ceil_divide(gives * layer.bits(op), 8)), ZERO_POINT)


allow(
    "QMoE",
    domain=MICROSOFT,
    expert_weight_bits=_WIDTHS,
    fc1_expert_weight_bits=_WIDTHS,
    fc2_expert_weight_bits=_WIDTHS,
    fc3_expert_weight_bits=_WIDTHS,
    weights_prepacked=one_of(-1, 0, 1),
)


@operator("QMoE", domain=MICROSOFT)
def quantized_mixture_of_experts(op: Op) -> Outputs:
    dtype, routes = float_type(op, 0, 1, 4, 7, 10, 14), _check_router(op)
    op.expect(14, routes)
    _check_third_layer(op)
    # Floating-point weights, and weights that are packed for one provider, have layouts of their own.
    is_plain = op.attribute("quant_type", "int") == "int" and not is_on(op, "weights_prepacked")
    if is_plain and not any(fault.certain for fault in op.faults):
        if op.attribute("block_size", 0):
            block_size(op)
        for layer in LAYERS["QMoE"]:
            if op.has(layer.weights):
                require(op, f"has the weights {op.name(layer.weights)}", {layer.scales: "scales for them"})
        _check_scales(op, routes[1], _matrices(op, routes[1]))
    else:
        parameters = (op.input(position).size for position in range(2, 14))
        doubt_if_dynamic(op, op.dim(0, -1), routes[1], *parameters, what="the features of its experts")
    return tensor(op.shape(0), dtype)


@operator("MoEGroupRouter", domain=MICROSOFT)
def group_router(op: Op) -> Outputs:
    """It gives the routes for MoE, or in its other two outputs the scores of all experts."""
    dtype, shape = float_type(op, 0, 2), op.ranked(0, 2) if op.has(2) else op.at_least(0, 2)
    experts = op.expect(2, (UNKNOWN, op.dim(0, -1)))[0] if op.has(2) else op.dim(0, -1)
    experts = op.equal(
        experts, op.input(1).size, f"needs a bias in {op.label(1)} for each of {experts} experts."
    )
    groups, kept = positive(op, "n_group", 1), positive(op, "topk_group", 1)
    positive(op, "top_k")
    positive(op, "group_topk", 2)
    quotient(op, experts, groups, "experts", "groups")
    op.at_most(
        kept, groups, f"has topk_group {kept}, but n_group {groups}.", FaultKind.INVALID_ATTRIBUTE_VALUE
    )
    routes = (UNKNOWN if shape is None else product(shape[:-1]), experts)
    return [tensor(routes, dtype), *[tensor(routes, TensorProto.FLOAT)] * 2]


@cost("MoEGroupRouter", domain=MICROSOFT)
def group_router_cost(op: Op) -> Work:
    scores = op.dim(0, 0) * op.dim(2, 0) if op.has(2) else op.input(0).size
    return Work(scores * op.dim(2, 1) if op.has(2) else 0, 2 * scores)


def _experts_cost(*weights: int, packed: bool = False) -> Formula:
    def formula(op: Op) -> Work:
        stored = total(op.dim(each, 1) * op.dim(each, 2) for each in weights if op.has(each))
        per_expert = per(stored * 8, integer(op, "expert_weight_bits", 4)) if packed else stored
        return Work(per(op.input(0).size, op.dim(0, -1)) * integer(op, "k", 1) * per_expert)

    return formula


cost("MoE", domain=MICROSOFT)(_experts_cost(2, 4, 6))
cost("QMoE", domain=MICROSOFT)(_experts_cost(2, 5, 8, packed=True))
