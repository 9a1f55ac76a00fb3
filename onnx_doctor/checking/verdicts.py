"""In a line for each target: will it run the model?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.runtimes import is_tolerated, refusals_by_target
from onnx_doctor.model.index import Node
from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.text.wording import counted


class Verdict(NamedTuple):
    target: Target
    outcome: Literal["runs", "differs", "may fail", "refused"]
    reason: str | None
    """The first, where there are several."""
    refusals: list[Refusal]

    @property
    def on_cpu(self) -> list[Node]:
        """The nodes that fall back from a GPU, but for shape arithmetic."""
        fallbacks = (each for each in self.refusals if each.fails == "fallback")
        return list(dict.fromkeys(node for each in fallbacks for node in each.nodes))

    def as_json(self) -> dict[str, Any]:
        return {
            "target": self.target.label,
            "outcome": self.outcome,
            "reason": self.reason,
            "nodes_on_cpu": dict(Counter(node.op_type for node in self.on_cpu).most_common()),
            "summary": str(self),
        }

    def __str__(self) -> str:
        if self.reason:
            return f"{self.outcome}: {self.reason}"
        where = f" with {counted(len(self.on_cpu), 'node')} on the CPU" if self.on_cpu else ""
        where += "".join(
            f", in about {each.partitions:,} partitions" for each in self.refusals if each.partitions
        )
        return f"runs{where}" if self.target.is_tested else f"should run{where} (not tested)"


def verdicts(context: Context, targets: Iterable[Target] = ()) -> Iterator[Verdict]:
    """By default, for every target at its newest version."""
    found = lint(context, default_providers(), lambda rule: rule.default_enabled and rule.severity == "error")
    errors = [finding for finding in found if finding.level == "error"]
    for target in targets or TARGETS.values():
        own = context.for_targets(target)
        refusals = refusals_by_target(own)[target]
        breaches = [each.message for each in errors if not is_tolerated(each, own)]
        fatal = [each.sentence for each in refusals if each.is_fatal] + breaches
        doubts = [each.sentence for each in refusals if each.fails == "maybe"] + breaches
        deviations = [each.sentence for each in refusals if each.fails == "differs"]
        if fatal and target.is_tested:
            yield Verdict(target, "refused", fatal[0], refusals)
        elif deviations and not doubts:
            yield Verdict(target, "differs", deviations[0], refusals)
        else:
            yield Verdict(target, "may fail" if doubts else "runs", next(iter(doubts), None), refusals)
