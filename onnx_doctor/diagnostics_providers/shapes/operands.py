"""Operand shapes and constant values against what their operators need."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.diagnostics_providers.shapes.cures import cure_for
from onnx_doctor.lint.checks import check, faults, finding_for
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node


@check("element-count-mismatch", on=faults(FaultKind.ELEMENT_COUNT_MISMATCH))
@check("rank-mismatch", on=faults(FaultKind.RANK_MISMATCH))
@check("dimension-mismatch", on=faults(FaultKind.DIMENSION_MISMATCH))
@check("broadcast-mismatch", on=faults(FaultKind.BROADCAST_MISMATCH))
def clashing_sizes(fault: Fault, context: Context) -> Iterator[Finding]:
    cure = fault.suggestion or (cure_for(fault.subject, context) if isinstance(fault.subject, Node) else None)
    yield finding_for(fault)._replace(suggestion=cure)


@check("branch-ranks-differ", on=faults(FaultKind.BRANCH_RANKS_DIFFER))
def branch_ranks_differ(fault: Fault) -> Iterator[Finding]:
    yield Finding(fault.subject, fault.text)
