"""The `FILE` rule about the limits of the analysis. The reader and the engine report the others."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.lint.checks import check
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding


def _limits_reached(context: Context) -> list[Fault]:
    """FILE rules run last. If no other rule needed the analysis, nothing was cut short."""
    return context.analysis.faults.get(FaultKind.ANALYSIS_CUT_SHORT, []) if context.is_analysed else []


@check("analysis-cut-short", on=_limits_reached)
def analysis_cut_short(fault: Fault) -> Iterator[Finding]:
    yield Finding(fault.subject, fault.text)
