"""What running a model has shown, by node. See `Run` in `static/facts.d.ts`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from onnx_doctor.comparing.formats import verdict
from onnx_doctor.comparing.report import Report, decibel_text
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.report import describe_source
from onnx_doctor.model.index import Model, Node
from onnx_doctor.model.source import Source
from onnx_doctor.running.measures import EQUAL, UNRELATED
from onnx_doctor.running.timing import milliseconds
from onnx_doctor.stats.measuring import Profile
from onnx_doctor.text.wording import quote
from onnx_doctor.viewer.redaction import Redactor
from onnx_doctor.viewer.structure import Json

_PROFILER_STEP_MS = 0.001


class Run(NamedTuple):
    amounts: Mapping[Node, float]
    lines: Sequence[str]
    """For the legend."""
    threshold: float | None = None
    findings: Sequence[Json] = ()

    def describe(self, model: Model) -> Json:
        return {
            "nodes": [self.amounts.get(node) for node in model.nodes],
            "lines": [*map(text, self.lines)],
            "threshold": self.threshold,
        }


def time_run(profile: Profile) -> Run:
    """In milliseconds. A kernel's time goes to the first of its nodes, and the others have 0.

    A kernel counts for at least the profiler's step, so that 0 means nothing else.
    """
    spent: dict[Node, float] = defaultdict(float)
    unplaced = 0.0
    for kernel in profile.trace.kernels:
        unplaced += 0 if kernel.nodes else kernel.seconds
        for at, node in enumerate(kernel.nodes):
            spent[node] += 0 if at else max(kernel.seconds * 1e3, _PROFILER_STEP_MS)
    whole = f"{milliseconds(profile.latency.median):g} ms"
    lines = [f"On {profile.sample.label}, {profile.runtime.label} takes {whole} without its profiler."]
    lines += [f"{milliseconds(unplaced):g} ms belong to no node."] * bool(unplaced)
    return Run(spent, [*lines, *profile.notes])


def difference_run(report: Report, reference: Model, inspector: Inspector, model: Model) -> Run:
    """In dB."""
    redactor = Redactor([model, reference], "compare", also_kept=r"-?[\d.]+ dB|\d+(?:-bit| more places?)")

    def told(message: str) -> str:
        return message if inspector.weight_values else redactor.message(message)

    def finding(code: str, message: str, location: str, subject: Json, source: Source | None = None) -> Json:
        return {
            "code": code,
            "rule": "compare",
            "severity": "error",
            "message": text(told(message)),
            "suggestion": "",
            "location": text(location),
            "source": describe_source(source),
            "subject": subject,
        }

    def findings() -> Iterator[Json]:
        ids = {node.location: number for node, number in inspector.node_ids.items()}
        for rank, cause in enumerate(report.causes, 1):
            subject = {"kind": "node" if cause.location in ids else "graph", "id": ids.get(cause.location, 0)}
            yield finding(f"Cause {rank}", cause.text, cause.location, subject, cause.source)
        for name, found, _ in report.outputs:
            if not found.passes:
                value = model.graph.values.get(name)
                subject = {
                    "kind": "value" if value else "graph",
                    "id": inspector.value_ids[value] if value else 0,
                }
                message = f"Output {quote(name)} {found.flaw or _level(found.level)}."
                yield finding("Differs", message, value.location if value else "model", subject)

    lines = [report.title, verdict(report)]
    if worst := min(
        report.outputs, key=lambda each: (each.difference.passes, each.difference.level), default=None
    ):
        lines.append(f"The worst, {quote(worst.name)}, {_level(worst.difference.level)} on {worst.sample}.")
    return Run(report.node_levels, [*lines, *map(told, report.notes)], report.min_snr, list(findings()))


def _level(snr: float) -> str:
    return {EQUAL: "is equal", UNRELATED: "is unrelated"}.get(snr) or f"is at {decibel_text(snr)}"
