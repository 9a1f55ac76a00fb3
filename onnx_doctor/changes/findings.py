"""The findings that only one of two models has."""

from __future__ import annotations

from collections.abc import Iterator

from onnx_doctor.changes.change import Change
from onnx_doctor.changes.counterparts import Counterparts
from onnx_doctor.checking.baseline import Entry, can_be_baselined
from onnx_doctor.checking.known_findings import KnownFindings
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import SEVERITIES

_MISSING_DATA = "external-tensor-inaccessible"
"""That the old model comes without its data is told with the weights. It is no fault that was mended."""


def finding_changes(old: list[Finding], new: list[Finding], counterparts: Counterparts) -> Iterator[Change]:
    """A finding that changed its severity is both new and gone."""
    for word, own, others in (("New", new, old), ("Resolved", old, new)):
        for severity in SEVERITIES:
            alike = ([each for each in side if each.level == severity] for side in (own, others))
            for finding in _only_in(next(alike), next(alike), counterparts):
                if own is old and finding.rule.name == _MISSING_DATA:
                    continue
                text = f"{word} {severity}: {finding.rule.code} {finding.message}"
                yield Change("finding", finding.location, text, breaking=own is new and severity == "error")


def _only_in(own: list[Finding], others: list[Finding], counterparts: Counterparts) -> list[Finding]:
    """The other model's findings are the baseline, once they are moved to their places in this one."""
    moved = [
        each._replace(subject=counterparts.of(each.subject) or each.subject).as_diagnostic()
        for each in others
    ]
    gaps = {each.rule.code for each in moved if not can_be_baselined(each)}
    unknown = KnownFindings([*map(Entry.of, moved)]).new_among(own)
    return [finding for finding in unknown if finding.rule.code not in gaps]
