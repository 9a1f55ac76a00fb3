"""A declaration that is right about an axis which the graph has lost on the way."""

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.structure.data_flow import destinations
from onnx_doctor.diagnostics_providers.shapes.cures import cure_for
from onnx_doctor.lint.checks import finding_for, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration
from onnx_doctor.model.types import read_type


def lost_axes(context: Context) -> dict[Declaration, Finding]:
    """For each declaration that is contradicted only because of a Squeeze, the finding at that Squeeze."""
    stale = context.analysis.faults.get(FaultKind.DECLARED_SHAPE_MISMATCH, ())
    found: dict[Declaration, Finding] = {}
    for op in ops("Squeeze")(context) if stale else ():
        lost = _dynamic_axes_removed(op)
        reached = set(destinations(op.node.outputs)) if lost else set()
        consequences = {
            entry: fault
            for fault in stale
            if (entry := fault.declaration) and entry.value in reached and _still_has(fault, lost)
        }
        if consequences:
            shown = max(
                consequences.values(),
                key=lambda fault: (fault.certain, isinstance(fault.subject, Declaration)),
            )
            message = f"{op.node.label} drops a dynamic axis of {op.label(0)}, and fails unless it is 1."
            finding = finding_for(shown)._replace(
                subject=op.node, message=f"{message} {shown.text}", suggestion=cure_for(op.node, context)
            )
            found = dict.fromkeys(consequences, finding) | found
    return found


def _dynamic_axes_removed(op: Op) -> list[dims.Dim]:
    axes = op.numbers(1) or op.attribute("axes", ())
    return [size for axis in axes if dims.symbols(size := op.dim(0, axis))]


def _still_has(fault: Fault, lost: list[dims.Dim]) -> bool:
    """Whether the declared shape has dynamic axes, as many as were lost, beyond the inferred ones."""
    entry, inferred = fault.declaration, fault.inferred and fault.inferred.shape
    if not (entry and entry.proto) or inferred is None:
        return False
    declared = read_type(entry.proto.type).shape or ()
    dynamic = [sum(not isinstance(size, int) for size in shape) for shape in (declared, inferred)]
    return len(declared) - len(inferred) == len(lost) <= dynamic[0] - dynamic[1]
