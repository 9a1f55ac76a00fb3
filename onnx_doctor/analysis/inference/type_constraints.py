"""A node's types against its operator's type constraints."""

from collections import Counter
from weakref import WeakKeyDictionary

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.schemas import Parameter, Signature, signature
from onnx_doctor.analysis.value_facts import NOTHING, Info, tensor
from onnx_doctor.model.dtypes import FLOATS, ONNX_NAMES
from onnx_doctor.model.index import Model, Value
from onnx_doctor.text.wording import listing, quote

TENSOR_TYPES = {f"tensor({name.lower()})": tensor(None, dtype) for dtype, name in ONNX_NAMES.items()}
_VOTES: WeakKeyDictionary[Model, Counter[int]] = WeakKeyDictionary()


def bind_types(op: Op, formal: Signature) -> dict[str, Info]:
    """Check the operands, and return the type that they give to each type variable."""
    groups: dict[str, list[int]] = {}
    for position, info in enumerate(op.inputs):
        if info and info.type_string and formal.input(position).homogeneous:
            groups.setdefault(formal.input(position).variable, []).append(position)
    bound, refused = {}, []
    for position, info in enumerate(op.inputs):
        parameter = formal.input(position)
        if info and _is_refused(parameter, info):
            refused.append(position)
    firsts = {formal.input(position).variable: position for position in reversed(refused)}
    for position in firsts.values():
        _report_refused(op, position, formal.input(position))
    for variable, positions in groups.items():
        if variable in firsts:
            continue
        if len({op.input(position).type_string for position in positions}) > 1:
            bound[variable] = _report_difference(op, positions)
        else:
            bound[variable] = op.input(positions[0]).without_shape()
    if op.faults:  # the elements of a mistyped operand are not what an operator's function expects
        op.inputs = [info and info.without_data() for info in op.inputs]
    return bound


def output_type(parameter: Parameter, bound: dict[str, Info]) -> Info:
    if len(parameter.types) == 1:
        return TENSOR_TYPES.get(next(iter(parameter.types)), NOTHING)
    return bound.get(parameter.variable, NOTHING) if parameter.homogeneous else NOTHING


def check_result(op: Op, parameter: Parameter, info: Info) -> None:
    if _is_refused(parameter, info):
        message = (
            f"cannot produce {info.type_text} at opset {op.node.opset}. It produces {_allowed(parameter)}."
        )
        op.report(FaultKind.OPERAND_TYPE_NOT_ALLOWED, message)


def _is_refused(parameter: Parameter, info: Info) -> bool:
    spelled = info.type_string
    return bool(spelled and parameter.types and spelled not in parameter.types)


def _allowed(parameter: Parameter) -> str:
    names = (TENSOR_TYPES[name].type_text if name in TENSOR_TYPES else name for name in parameter.types)
    return listing(
        sorted(names, key=lambda name: ("(" in name, "float" not in name, len(name), name)), "or", 14
    )


def _report_refused(op: Op, position: int, parameter: Parameter) -> None:
    info, node = op.input(position), op.node
    message = (
        f"gets {info.type_text} {op.name(position)} for its input {quote(parameter.name)}, "
        f"which takes {_allowed(parameter)}."
    )
    opset = node.opset or 0
    for later in range(opset + 1, opset + 32):
        newer = signature(node.domain, node.op_type, later)
        at = newer.input_positions.get(parameter.name) if newer else None
        if newer and at is not None and info.type_string in newer.inputs[at].types:
            message += f" Opset {later} allows {info.type_text}; the model imports {opset}."
            break
    wanted = output_type(parameter, {}).dtype
    op.report(FaultKind.OPERAND_TYPE_NOT_ALLOWED, message, casts={position: wanted} if wanted else {})


def _report_difference(op: Op, positions: list[int]) -> Info:
    """Returns the type to go on with, so that each further clash is a fault of its own.

    The fault gives the type that each constant operand should have, where that is clear.
    """
    stored = {position for position in positions if _is_constant(op.node.inputs[position])}
    computed = {op.input(position).dtype for position in positions if position not in stored}
    wanted = next(iter(computed)) if len(computed) == 1 else 0
    casts = {position: wanted for position in stored if wanted and op.input(position).dtype != wanted}
    firsts = {op.input(position).type_text: position for position in reversed(positions)}
    operands = [f"{op.name(at)} is {op.input(at).type_text}" for at in sorted(firsts.values())]
    op.report(
        FaultKind.OPERAND_TYPES_DIFFER, f"needs operands of one type, but {listing(operands)}.", casts=casts
    )
    if not casts or any(value and value.declarations for value in op.node.outputs):
        return NOTHING
    if wanted not in FLOATS:
        return tensor(None, wanted)
    # Either these constants missed a conversion, or the computed operand missed a Cast.
    votes = _votes(op.node.graph.model)
    return tensor(
        None, max([wanted, *(op.input(position).dtype for position in casts)], key=votes.__getitem__)
    )


def _is_constant(value: Value | None) -> bool:
    return bool(value and (value.constant or (value.producer and value.producer.is_op("Constant"))))


def _votes(model: Model) -> Counter[int]:
    """How much speaks for each float type: the ports' if they agree and nothing casts, else the tensors'."""
    if model not in _VOTES:
        ports = [*model.graph.inputs, *model.graph.outputs]
        declared = {port.proto.type.tensor_type.elem_type for port in ports if port.proto} & FLOATS
        casts = [node.attribute("to") for node in model.nodes_by_op.get("Cast", ())]
        is_uniform = len(declared) == 1 and not any(isinstance(to, int) and to in FLOATS for to in casts)
        _VOTES[model] = Counter(declared if is_uniform else (stored.dtype for stored in model.tensors))
    return _VOTES[model]
