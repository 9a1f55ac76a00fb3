"""Declared shapes against inferred ones."""

from collections.abc import Iterator, Sequence

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.diagnostics_providers.shapes.lost_axes import lost_axes
from onnx_doctor.editing.shapes.declarations import declaration_fix
from onnx_doctor.lint.checks import check, faults, finding_for, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import counted


def _with_fix(finding: Finding, stale: Sequence[Fault], context: Context) -> Finding:
    wanted = [(fault.declaration, fault.inferred) for fault in stale if fault.declaration and fault.inferred]
    # What holds for one call, or for the sizes given on the command line, does not belong in the file.
    if len(wanted) < len(stale) or context.options.bindings.narrows or any(fault.calls for fault in stale):
        return finding
    fix, is_unsafe = declaration_fix(wanted)
    return finding._replace(fix=fix, is_unsafe=is_unsafe)


@check("declared-shape-mismatch", on=faults(FaultKind.DECLARED_SHAPE_MISMATCH))
def declared_shape_mismatch(fault: Fault, context: Context) -> Iterator[Finding]:
    if fault.declaration and (origin := context.shared(lost_axes).get(fault.declaration)):
        yield origin
        return
    if fault.declaration and fault.declaration.role == "output" and fault.declaration.graph.is_main:
        advice = "If the graph computes what you meant, correct the declaration. If not, mend the graph."
        fault = fault._replace(suggestion=advice)
    yield _with_fix(finding_for(fault), [fault], context)


@check("frozen-declaration", on=whole_model, needs=["fault"])
def frozen_declaration(model: Model, context: Context) -> Iterator[Finding]:
    """Each output is a finding of its own. The `value_info` entries are one per axis."""
    groups: dict[object, list[Fault]] = {}
    for fault in context.analysis.faults.get(FaultKind.FROZEN_DECLARATION, ()):
        assert fault.declaration and fault.condition
        entry = fault.declaration
        groups.setdefault(entry if entry.role == "output" else fault.condition.symbols, []).append(fault)
    for first, *others in groups.values():
        assert first.condition
        condition = first.condition
        message = f"{first.text} That holds only for {condition.variable} = {condition.size}."
        if others:
            message += f" The same goes for {counted(len(others), 'more value')}."
        yield _with_fix(Finding(first.subject, message), [first, *others], context)
