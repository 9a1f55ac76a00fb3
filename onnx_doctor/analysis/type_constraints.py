"""A node's types against its operator's type constraints."""

from collections import Counter

from onnx_doctor.analysis.info import NOTHING, Info, tensor
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.signatures import Parameter, Signature, signature
from onnx_doctor.model.dtypes import ONNX_NAMES
from onnx_doctor.model.text import listing, quote

TENSOR_TYPES = {f"tensor({name.lower()})": tensor(None, dtype) for dtype, name in ONNX_NAMES.items()}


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
            _report_difference(op, positions)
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
        op.report("operand-type-not-allowed", message)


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
    op.report("operand-type-not-allowed", message, detail={position: wanted} if wanted else {})


def _report_difference(op: Op, positions: list[int]) -> None:
    """The fault's detail gives the type that each constant operand should have, where that is clear."""
    stored = {position for position in positions if op.tensor(position)}
    computed = Counter(op.input(position).dtype for position in positions if position not in stored)
    wanted = next(iter(computed)) if len(computed) == 1 else 0
    casts = {position: wanted for position in stored if wanted and op.input(position).dtype != wanted}
    firsts = {op.input(position).type_text: position for position in reversed(positions)}
    operands = [f"{op.name(at)} is {op.input(at).type_text}" for at in sorted(firsts.values())]
    op.report("operand-types-differ", f"needs operands of one type, but {listing(operands)}.", detail=casts)
