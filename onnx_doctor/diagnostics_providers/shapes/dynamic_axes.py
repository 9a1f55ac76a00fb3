"""Dynamic axes whose names mislead, or whose size changes a rank."""

from collections.abc import Iterator

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.diagnostics_providers.shapes.baked_reshapes import baking_reshape, blame
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, faults, finding_for, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.text.wording import quote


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
    if fault.condition.sizes and context.analysis.has_requirements:
        from onnx_doctor.analysis.sizes.examples import agree_in_examples
        from onnx_doctor.analysis.sizes.solver import solve

        if agree_in_examples(solve(context.analysis), *fault.condition.sizes):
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

        yield Finding(fault.subject, message, fix=unname if wrong else None)
        return
    # Here the declaration may be what was meant, and the graph wrong, so there is no fix.
    value, variable = fault.declaration.value, dims.symbol(name)
    if value and value.producer:
        reshape = baking_reshape(value.producer, variable, fixed, context.analysis)
        message += blame(reshape) if reshape else ""
    yield Finding(fault.subject, message, "If that size should follow the input, the export baked it in.")
