"""Holding new input shapes against the model's contract."""

from collections.abc import Mapping

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.sizes.contract import Contract, Row
from onnx_doctor.analysis.sizes.solver import Limit, solve
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import listing, printable, quote


class AcceptedSizes:
    """The contract of a model before its inputs change."""

    def __init__(self, model: Model) -> None:
        contract = Contract(analyse(model))
        self._was_broken = bool(contract.obstacle)
        self._limits = [row for row in contract.rows if row.node]

    def require_fitting(self, changed: Model) -> None:
        """Refuse sizes at which no run succeeds, unless none did before."""
        if self._was_broken or not (obstacle := Contract(analyse(changed)).obstacle):
            return
        lines = [
            f"The model does not run at these sizes: {obstacle.reason}",
            f"  at {obstacle.subject.location}",
        ]
        if self._limits:
            lines.append(f"It takes {listing(map(_limit_text, self._limits))}.")
        raise EditError("\n".join(map(printable, lines)))


def require_free(model: Model, old_sizes: Mapping[str, int], interim: Mapping[str, int | None]) -> list[str]:
    """Refuse if a node pins a freed axis to its old size. Returns what else limits those axes.

    `interim` has the axes that get a number next, or lose their name.
    """
    analysis = analyse(model)
    solver = solve(analysis)
    for limit in (*solver.limits, *solver.hazards):
        if (names := [name for name in limit.names if name in old_sizes]) and _pins(limit, old_sizes):
            requirement = limit.requirement
            pinned = listing(f"{quote(name)} to {old_sizes[name]}" for name in names)
            lines = [
                f"{requirement.node.label} at {requirement.node.location} pins "
                f"{pinned}: it {requirement.message}",
                "Free any axes of other inputs that go with it, or export again with that axis dynamic.",
            ]
            raise EditError("\n".join(map(printable, lines)))
    contract = Contract(analysis)
    stays_free = {name for name in old_sizes if interim.get(name) is None}
    notes = [
        f"It takes {_limit_text(row)}."
        for row in contract.rows
        if row.node and not stays_free.isdisjoint(row.label.split(", "))
    ]
    if contract.undecided:
        notes.append(f"That other sizes run is not proved, so try them. {contract.undecided[0].reason}")
    return notes


def _pins(limit: Limit, old_sizes: Mapping[str, int]) -> bool:
    pattern, requirement = limit.pattern, limit.requirement
    is_equation = any(each.relation == "==" for each in requirement.clause[:1])
    if pattern is None:
        # Two axes that must be equal limit neither. A number on one side does.
        return is_equation and isinstance(requirement.clause[0].left, int) != isinstance(
            requirement.clause[0].right, int
        )
    if pattern.greatest is None or pattern.greatest > max(old_sizes.get(limit.names[0], 0), 1):
        return False
    return is_equation or pattern.least == pattern.greatest


def _limit_text(row: Row) -> str:
    return f"{row.label} {row.sizes}" + (f" ({row.reason})" if row.reason else "")
