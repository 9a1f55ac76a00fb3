"""Operand shapes and constant values against what their operators need."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault
from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.subjects import faults, report_faults

report_faults(
    "rank-mismatch",
    "dimension-mismatch",
    "broadcast-mismatch",
    "axis-out-of-range",
    "index-out-of-range",
    "element-count-mismatch",
    "invalid-operand-value",
    "inference-failure",
)


@check("branch-ranks-differ", on=faults("branch-ranks-differ"))
def branch_ranks_differ(fault: Fault) -> Iterator[Finding]:
    yield Finding(fault.target, fault.text)
