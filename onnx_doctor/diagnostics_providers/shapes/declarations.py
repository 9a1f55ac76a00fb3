"""Declared shapes against inferred ones."""

from collections.abc import Iterator, Sequence
from functools import partial

from onnx import TensorShapeProto

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.inference.declarations import NEGATIVE_VARINT
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.diagnostics_providers.shapes.lost_axes import lost_axes
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.shapes.declarations import declaration_fix
from onnx_doctor.lint.checks import check, faults, finding_for, scopes, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Graph, Model
from onnx_doctor.model.types import read_type
from onnx_doctor.text.wording import counted, quote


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


@check("negative-dimension", on=scopes)
def negative_dimension(graph: Graph) -> Iterator[Finding]:
    """Each port is a finding of its own. A graph's `value_info` entries are one."""
    inner = []
    for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
        if not entry.proto or not NEGATIVE_VARINT.search(entry.proto.type.SerializeToString()):
            continue
        declared = read_type(entry.proto.type).innermost
        if negative := [dim for dim in declared.dimensions if dim.dim_value < 0]:
            sizes = shape_text("?" if size is None else size for size in declared.shape or ())
            message = f"{quote(entry.name)} is declared with the shape {sizes}."
            if entry.role == "value_info":
                inner.append((entry, message, negative))
            else:
                yield Finding(entry, f"{entry.role.capitalize()} {message}", fix=partial(_clear, negative))
    if inner:
        entry, message, _ = inner[0]
        more = f" {len(inner) - 1:,} more have a negative size too." if len(inner) > 1 else ""
        every = [dim for _, _, negative in inner for dim in negative]
        yield Finding(entry.value or entry, f"Value {message}{more}", fix=partial(_clear, every))


def _clear(dims: Sequence[TensorShapeProto.Dimension], editor: Editor) -> None:
    for dim in dims:
        dim.ClearField("value")
