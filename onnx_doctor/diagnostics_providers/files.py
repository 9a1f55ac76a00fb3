"""The `FILE` rules about an incomplete analysis or run. The reader and the engine report the others."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model


def _limits_reached(context: Context) -> list[Fault]:
    """FILE rules run last. If no other rule needed the analysis, nothing was cut short."""
    return context.analysis.faults.get(FaultKind.ANALYSIS_CUT_SHORT, []) if context.is_analysed else []


@check("analysis-cut-short", on=_limits_reached)
def analysis_cut_short(fault: Fault) -> Iterator[Finding]:
    yield Finding(fault.subject, fault.text)


@check("not-run", on=whole_model)
def not_run(model: Model, context: Context) -> Iterator[Finding]:
    if context.is_examined and (obstacle := context.examination.obstacle):
        explains = _says_why_it_fails if obstacle.is_fault else None
        yield Finding(model, obstacle.text, is_explained_by=explains)


def _says_why_it_fails(other: Finding) -> bool:
    return other.rule.name == "run-fails" or other.level == "error"
