"""Dynamic axes that are not."""

from collections.abc import Callable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.axis_conditions import Condition
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, faults, finding_for, ops, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model, Node
from onnx_doctor.text.wording import quote

_FARTHEST_CAUSE = 16


@check("pinned-dynamic-axis", on=faults(FaultKind.PINNED_DYNAMIC_AXIS))
def pinned_dynamic_axis(fault: Fault, context: Context) -> Iterator[Finding]:
    assert fault.condition
    reshape = (
        None
        if fault.calls or fault.condition.or_multiple
        else _baking_reshape(fault.node, fault.condition, context)
    )
    if reshape is None:
        yield Finding(fault.target, fault.text)
        return
    message = fault.text + ("" if reshape.node is fault.target else _cause(reshape))
    yield Finding(reshape.node, message, fix=_freeing_fix(reshape))


@check("bounded-dynamic-axis", on=whole_model)
def bounded_dynamic_axis(model: Model, context: Context) -> Iterator[Finding]:
    """One finding per axis, at the node that asks the most of it."""
    met = context.analysis.faults
    pins = (fault.condition for fault in met.get(FaultKind.PINNED_DYNAMIC_AXIS, ()))
    pinned = {name for pin in pins if pin for name in pin.symbols}
    tightest: dict[str, tuple[int, Fault]] = {}
    for fault in met.get(FaultKind.BOUNDED_DYNAMIC_AXIS, ()):
        assert fault.least
        name, least = fault.least
        if name not in pinned and least > tightest.get(name, (0,))[0]:
            tightest[name] = least, fault
    for name, (least, fault) in tightest.items():
        axis = quote(name.removeprefix(dims.ANONYMOUS))
        yield Finding(
            fault.target,
            f"The axis {axis} is declared dynamic, but only sizes from {least} work: {fault.text}",
        )


@check("squeeze-without-axes", on=ops("Squeeze"))
def squeeze_without_axes(op: Op) -> Iterator[Finding]:
    dynamic = next(filter(dims.symbol_name, op.shape(0) or ()), None)
    if dynamic is not None and not op.has(1) and not op.attribute("axes"):
        message = f"names no axes, so the rank it makes of {op.label(0)} drops when {dynamic} is 1."
        yield Finding(op.node, f"{op.node.label} {message}")


@check("dimension-name-conflict", on=faults(FaultKind.DIMENSION_NAME_CONFLICT))
def dimension_name_conflict(fault: Fault, context: Context) -> Iterator[Finding]:
    if not (fault.declaration and fault.declaration.proto and fault.condition and fault.inferred):
        yield finding_for(fault)
        return
    (name,) = fault.condition.symbols
    pairs = zip(fault.declaration.proto.type.tensor_type.shape.dim, fault.inferred.shape or (), strict=False)
    wrong = [(dim, real) for dim, real in pairs if dim.dim_param == name and dims.plain(real) != name]
    message = f"{fault.text} So {quote(name)} stands for two sizes."
    fixed = next((real for _, real in wrong if isinstance(real, int)), None)
    if fixed is None:

        def unname(editor: Editor) -> None:
            for dim, _ in wrong:
                dim.ClearField("value")

        yield Finding(fault.target, message, fix=unname if wrong else None)
        return
    # Here the declaration may be what was meant, and the graph wrong, so there is no fix.
    value, variable = fault.declaration.value, dims.symbol(name)
    if value and value.producer and isinstance(variable, dims.Expr):
        reshape = _baking_reshape(value.producer, Condition(variable.symbols, variable, fixed), context)
        message += _cause(reshape) if reshape else ""
    yield Finding(fault.target, message, "If that size should follow the input, the export baked it in.")


def _cause(reshape: Op) -> str:
    target = f"{reshape.name(1)} = {shape_text(reshape.data(1) or ())}"
    return f" The cause is {reshape.node.label}, which bakes the size into {target}."


def _baking_reshape(node: Node, condition: Condition, context: Context) -> Op | None:
    """The Reshape, here or just before, whose target has the pinned size where its operand has the axis.

    With a target such as [1,-1] the Reshape itself takes any size, and a later node fails.
    """
    waiting = [node]
    for candidate in waiting:
        for op in context.analysis.ops(candidate) if candidate.is_op("Reshape") else ():
            target = op.numbers(1)
            if target and target[0] == condition.size and op.dim(0, 0) is condition.variable:
                return op
        if len(waiting) < _FARTHEST_CAUSE:
            waiting += [value.producer for value in candidate.inputs[:2] if value and value.producer]
    return None


def _freeing_fix(op: Op) -> Callable[[Editor], None] | None:
    """A 0 copies the operand's first axis. At the one size that worked, the target stays the same."""
    node, operand, (first, *rest) = op.node, op.node.inputs[1], op.numbers(1) or (0,)
    sample = dims.product((op.shape(0) or ())[1:])
    holds_one_sample = dims.product(rest) == sample or (-1 in rest and first == 1)
    if not holds_one_sample or 0 in rest or operand is None or operand.is_input or not operand.constant:
        return None

    def fix(editor: Editor) -> None:
        name = editor.fresh_name(f"{operand.name}_dynamic")
        target = TensorProto(data_type=TensorProto.INT64, dims=[len(rest) + 1], int64_data=[0, *rest])
        editor.add_constant(node.graph, name, target, before=node)
        editor.set_input(node, 1, name)
        if allow_zero := node.attributes.get("allowzero"):
            allow_zero.proto.i = 0

    return fix
