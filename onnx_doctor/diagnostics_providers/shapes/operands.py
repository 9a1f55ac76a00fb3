"""Operand shapes and constant values against what their operators need."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.lint.checks import check, faults, report_faults
from onnx_doctor.lint.finding import Finding

report_faults(
    FaultKind.RANK_MISMATCH,
    FaultKind.DIMENSION_MISMATCH,
    FaultKind.BROADCAST_MISMATCH,
    FaultKind.AXIS_OUT_OF_RANGE,
    FaultKind.INDEX_OUT_OF_RANGE,
    FaultKind.ELEMENT_COUNT_MISMATCH,
    FaultKind.INVALID_OPERAND_VALUE,
    FaultKind.INFERENCE_FAILURE,
)


@check("branch-ranks-differ", on=faults(FaultKind.BRANCH_RANKS_DIFFER))
def branch_ranks_differ(fault: Fault) -> Iterator[Finding]:
    yield Finding(fault.target, fault.text)
