"""What the values of a model are used as, through the ports of functions and subgraphs too."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.operators.table import UNCHANGING, Trait, is_among
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.data_flow import is_fed
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Function, Model, Node, Value


class Role(Enum):
    STEERING = auto()
    """A size, an index or a choice follows from it, so the graph may stop working without it."""
    WEIGHT = auto()
    SCALE = auto()
    ZERO_POINT = auto()


_STEERING_TYPES = frozenset({"tensor(int32)", "tensor(int64)", "tensor(bool)"})
"""An operand that can have only these is a shape, an axis, an index, a count or a condition."""
_STEERING_OPERANDS = {
    "Resize": (1, 2),
    "Upsample": (1,),
    "OneHot": (0, 1, 2),
    "Range": (0, 1, 2),
    "Tile": (1, 2),
}
"""Those that steer although they can be floats."""
_LAYERS = frozenset(
    {"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu", "BatchNormalization", "InstanceNormalization"}
    | {"ConvInteger", "MatMulInteger", "DequantizeLinear", "QLinearConv", "QLinearMatMul", "QGemm"}
)


def roles(model: Model) -> dict[Value, Role]:
    """A value that has several gets the first."""
    operands: dict[Role | None, list[Value]] = {role: [] for role in (*Role, None)}
    for node in model.nodes:
        for position, value in enumerate(node.inputs):
            if value:
                operands[_role_of_operand(node, position)].append(value)
    data, analysis = _carrying_data(model), analyse(model)

    def steering_origins(value: Value) -> Sequence[Value]:
        """Where data is worked on, as by a bias or an activation, the other operands steer nothing."""
        node = value.producer
        if node is None or value not in data or _passes_on(node) or is_among(node, UNCHANGING | {"Concat"}):
            return _origins(value)
        counts = is_among(node, {Trait.ELEMENTWISE, "CumSum"}) and analysis.info(value).dtype in INTEGERS
        return _origins(value) if counts else ()

    def same_tensor(value: Value) -> Sequence[Value]:
        return _origins(value) if value.producer is None or _passes_on(value.producer) else ()

    return {
        value: role
        for role in reversed(Role)
        for value in _reach(operands[role], steering_origins if role is Role.STEERING else same_tensor)
    }


def _role_of_operand(node: Node, position: int) -> Role | None:
    formal = None if node.function else signature_of(node)
    if formal is None or not formal.inputs:
        return None
    parameter = formal.input(position)
    name = parameter.name.lower()
    if "zero_point" in name:
        return Role.ZERO_POINT
    if name.endswith(("_scale", "scales")) and not node.is_op("Resize") and not node.is_op("Upsample"):
        return Role.SCALE
    if node.op_type in _LAYERS:
        return Role.WEIGHT
    if position in _STEERING_OPERANDS.get(node.op_type, ()) or parameter.types <= _STEERING_TYPES:
        return Role.STEERING
    return None


def _passes_on(node: Node) -> bool:
    """Exporters share a weight by Identity nodes."""
    return bool(node.function or node.subgraphs) or node.is_op("Identity")


def _origins(value: Value) -> list[Value]:
    """The values that its elements are made of, one step back."""
    node, graph, at = value.producer, value.graph, slice(value.index, value.index + 1)
    found: list[Value | None] = []
    if node and node.function:
        found = [port.value for port in node.function.outputs[at]]
    elif node and node.is_op("If"):
        found = [port.value for branch in node.subgraphs for port in branch.outputs[at]]
    elif node and not is_among(node, {Trait.READS_SHAPE}):
        found = [*node.inputs, *(port.value for body in node.subgraphs for port in body.outputs)]
    elif value.is_input and isinstance(graph, Function):
        found = [operand for call in graph.callers for operand in call.inputs[at]]
    elif value.is_input and graph.owner:
        # A Loop's body gives back all its inputs but the first, which counts the trips.
        carried = [None] * graph.owner.is_op("Loop") + [port.value for port in graph.outputs]
        found = [*graph.owner.inputs[at], *carried[at]]
    return [each for each in found if each]


def _carrying_data(model: Model) -> set[Value]:
    """The values that depend on the elements of the model's inputs."""
    following: dict[Value, list[Value]] = {}
    for graph in model.graphs:
        for value in graph.values.values():
            for origin in _origins(value):
                following.setdefault(origin, []).append(value)
    return _reach(filter(is_fed, model.graph.values.values()), lambda value: following.get(value, ()))


def _reach(start: Iterable[Value], step: Callable[[Value], Sequence[Value]]) -> set[Value]:
    reached = set(start)
    waiting = list(reached)
    while waiting:
        fresh = set(step(waiting.pop())) - reached
        reached |= fresh
        waiting += fresh
    return reached
