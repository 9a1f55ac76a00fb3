"""All that differs between two models."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.changes.change import Change
from onnx_doctor.changes.counterparts import Counterparts
from onnx_doctor.changes.fields import field_changes, other_field_changes
from onnx_doctor.changes.findings import finding_changes
from onnx_doctor.changes.interface import interface_changes, pair_ports
from onnx_doctor.changes.matching import Matching
from onnx_doctor.changes.metadata import metadata_changes
from onnx_doctor.changes.operands import Operands
from onnx_doctor.changes.precision import precision_changes
from onnx_doctor.changes.sizes import size_changes, sizes_to_cost
from onnx_doctor.changes.structure import structure_changes
from onnx_doctor.changes.summary import Summary, summarize
from onnx_doctor.changes.versions import version_changes
from onnx_doctor.changes.weights import Progress, weight_changes
from onnx_doctor.checking.checker import Checker
from onnx_doctor.lint.context import Context
from onnx_doctor.model.index import Model


class Comparison(NamedTuple):
    old: Summary | None
    """None where there is no such model."""
    new: Summary | None
    changes: list[Change]
    """Those that break first, then by kind."""

    def as_json(self) -> dict[str, Any]:
        return {
            "summary": {"old": self.old and self.old.as_json(), "new": self.new and self.new.as_json()},
            "changes": [change.as_json() for change in self.changes],
        }


def compare(
    old: Model | None,
    new: Model | None,
    checker: Callable[[], Checker],
    *,
    weights: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """`checker` makes one for each model, with the same settings."""
    if old and new:
        return _compare(old, new, checker(), checker(), weights, progress)
    before, after = (summarize(checker().context(model).analysis) if model else None for model in (old, new))
    change = Change("interface", "model", f"The model is {'gone' if old else 'new'}.", breaking=bool(old))
    return Comparison(before, after, [change] if old or new else [])


def _compare(
    old: Model,
    new: Model,
    old_checker: Checker,
    new_checker: Checker,
    weights: bool,
    progress: Progress | None,
) -> Comparison:
    before, after = old_checker.context(old), new_checker.context(new)
    ports = pair_ports(old, new)
    matching = Matching(old, new, ports)
    operands = Operands(matching)
    counterparts = Counterparts(matching, operands)
    analyses = _at_any_size(before), _at_any_size(after)
    precision = precision_changes(*analyses, ports, values=weights, progress=progress)
    changes = [
        *precision.changes,
        *interface_changes(*analyses, ports),
        *size_changes(*analyses, counterparts),
        *version_changes(before, after, matching, new_checker.settings.targets),
        *structure_changes(matching, operands, precision.explained),
        *weight_changes(matching, operands, precision.explained, values=weights, progress=progress),
        *finding_changes(old_checker.findings(old), new_checker.findings(new), counterparts),
        *metadata_changes(counterparts),
        *other_field_changes(matching),
    ] or [*field_changes(old, new)]
    changes.sort(key=lambda change: change.rank)
    was, now = sizes_to_cost(before.analysis, after.analysis, matching.ports)
    return Comparison(summarize(before.analysis, was), summarize(after.analysis, now), changes)


def _at_any_size(context: Context) -> Analysis:
    """Sizes that the user gives for the costs and the findings must not hide that others are refused."""
    return analyse(context.model) if any(context.options.bindings) else context.analysis
