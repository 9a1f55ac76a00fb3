"""A model against the code that it was exported from: on which inputs they differ, and why."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.comparing.causes import failure
from onnx_doctor.comparing.exports.baked_sizes import BakedSizes
from onnx_doctor.comparing.exports.branches import parting_line
from onnx_doctor.comparing.exports.callables import FunctionSide
from onnx_doctor.comparing.exports.extent import Extent, by_count, extent_of
from onnx_doctor.comparing.exports.submodules import Parting
from onnx_doctor.comparing.exports.survey import Survey
from onnx_doctor.comparing.report import Cause, Report, names_of
from onnx_doctor.comparing.sides import RefusalError
from onnx_doctor.comparing.verdict import Judge, Run
from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Node
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.inputs.files import read_samples
from onnx_doctor.running.stepping import NodeError
from onnx_doctor.text.wording import counted

_ALWAYS_WRONG = frozenset(
    {"training-mode", "scatter-overwrites-sum", "atan-of-quotient", "softmax-spans-axes", "fully-masked-row"}
)
_WRONG_BY_SIZE = frozenset(
    {
        "traced-position",
        "unrolled-loop",
        "reshape-mixes-samples",
        "traced-pooling-window",
        "squeeze-without-axes",
    }
)
_PINNED, _BOUNDED, _IGNORED_INPUT = "pinned-dynamic-axis", "bounded-dynamic-axis", "unused-input"
_RULES = _ALWAYS_WRONG | _WRONG_BY_SIZE | {_PINNED, _BOUNDED, _IGNORED_INPUT}
"""The rules about what an exporter makes of code that was right."""


def source_side(function: Callable[..., Any], analysis: Analysis) -> FunctionSide:
    """Whoever has a module has imported torch."""
    if (torch := sys.modules.get("torch")) and isinstance(function, torch.nn.Module):
        from onnx_doctor.comparing.exports.torch_modules import ModuleSide

        return ModuleSide(function, analysis)
    return FunctionSide(function, analysis)


class SourceCheck:
    def __init__(self, source: FunctionSide, judge: Judge, report: Report) -> None:
        self._source, self._judge, self._report = source, judge, report
        self._survey, self._baked = Survey(source, judge), BakedSizes(judge)
        self._extent = Extent("")

    def runs(self, inputs: Sequence[Path | Mapping[str, Any]]) -> list[Run]:
        """On the given inputs alone, if there are any."""
        survey, given = self._survey, read_samples(inputs, self._judge.model.model)
        with self._source.borrowed():
            if given:
                survey.take(given)
            else:
                survey.explore()
            if not all(run.passes for run in survey.runs):
                self._extent = by_count(survey.runs) if given else extent_of(survey, self._baked.sizes)
        self._report.notes += self._source.notes + survey.notes
        return list(survey.runs)

    def explain(self, worst: Run) -> None:
        """The extent leads the first cause, which may be the runtime's."""
        report = self._report
        try:
            with self._source.borrowed():
                report.causes = self._causes(
                    self._extent.pair[1] if self._extent.pair else worst, report.causes
                )
        except (RunError, RefusalError) as error:
            report.notes.append(f"The search for causes was cut short: {error}")
        if self._extent.text:
            lead = f"Against the reference: {self._extent.text}."
            if report.causes:
                report.causes[0] = report.causes[0]._replace(message=f"{lead} {report.causes[0].message}")
            else:
                report.notes.insert(0, lead)

    def _causes(self, run: Run, of_runtime: list[Cause]) -> list[Cause]:
        """What a run has proved comes first, then what a rule knows, and then where the two part."""
        run = run._replace(expected=self._source.expect(run.sample))
        analysis, pair = self._judge.model.analysis, self._extent.pair
        context = Context(analysis.model, Options(analysis.bindings), analysis)
        findings = lint(context, default_providers(), lambda rule: rule.name in _RULES)
        try:
            parting = Parting(self._source, self._judge, run)
        except NodeError as error:
            pins = _of_rules(findings, {_PINNED}, set(analysis.model.nodes))
            return _of_rules(findings, _RULES, {error.node}) or pins or [failure(error)]
        if pair and (baked := self._baked.cause(pair[0], run)):
            return [baked]
        is_by_size = pair and pair[0].sample.sizes != run.sample.sizes
        known = _of_rules(
            findings, _ALWAYS_WRONG | (_WRONG_BY_SIZE if is_by_size else set()), parting.suspects
        )
        known += [_of_findings([each]) for each in findings if self._is_missed_input(each, run)]
        if of_runtime and not known:
            return of_runtime
        causes = known or list(filter(None, [parting.cause()]))
        return self._with_branch(causes, pair[0], run) if pair else causes

    def _is_missed_input(self, finding: Finding, run: Run) -> bool:
        """Whether it is about an input that the model ignores and the source does not."""
        if finding.rule.name != _IGNORED_INPUT or not isinstance(port := finding.subject, Declaration):
            return False
        if not isinstance(array := run.sample.feed[port.name], np.ndarray):
            return False
        for other in (np.ones_like(array), np.zeros_like(array)):
            with suppress(RefusalError):
                again = self._source.expect(run.sample._replace(feed=run.sample.feed | {port.name: other}))
                if not all(
                    self._judge.measure(name, run.expected[name], again.get(name)).passes
                    for name in self._judge.outputs
                ):
                    return True
        return False

    def _with_branch(self, causes: list[Cause], equal: Run, other: Run) -> list[Cause]:
        calls = (partial(self._source.expect, each.sample) for each in (equal, other))
        if (line := parting_line(next(calls), next(calls), self._source.libraries)) is None:
            return causes
        first, *rest = causes or [Cause("model", "", None, [], [])]
        branch = f"The reference branches at {line._replace(code=None)}, and a trace keeps only one path."
        return [first._replace(message=f"{branch} {first.message}".rstrip(), source=line), *rest]


def _of_rules(findings: Sequence[Finding], rules: Collection[str], nodes: Collection[Node]) -> list[Cause]:
    """One cause for each rule."""
    alike: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.rule.name in rules and finding.subject in nodes:
            alike.setdefault(finding.rule.name, []).append(finding)
    return [_of_findings(each) for each in alike.values()]


def _of_findings(findings: Sequence[Finding]) -> Cause:
    first, *rest = findings
    others = f" {first.rule.code} reports {counted(len(rest), 'more node')}." * bool(rest)
    message = f"{first.message}{others} {first.suggestion or first.rule.suggestion}"
    nodes = [each.subject for each in findings if isinstance(each.subject, Node)]
    return Cause(first.location, message, first.source, [], names_of(nodes))
