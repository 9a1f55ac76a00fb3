"""The FLOPs and multiply-accumulates of every node, through subgraphs and calls.

Each frame is costed once, however many calls share it. A second pass works out how often each frame
runs, which credits the work of a body to the operators in it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, reduce
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.cost.amount import INDEFINITE, ONE, ZERO, Amount
from onnx_doctor.analysis.inference.control_flow import BODIES
from onnx_doctor.analysis.inference.frames import Frame, innermost_first
from onnx_doctor.analysis.inference.likeness import firsts_alike
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.formulas import Work
from onnx_doctor.analysis.operators.table import cost_formula
from onnx_doctor.model.index import Function, Node
from onnx_doctor.text.wording import listing, quote

_INSIDE = "the cost of its body is no known number"


class Runs(NamedTuple):
    """How often a frame's work counts."""

    exact: Amount = ONE
    known: int = 1
    """How often it counts towards the subtotal of what is known."""


class Cost(NamedTuple):
    flops: Amount = ZERO
    macs: Amount = ZERO
    known: int = 0
    """The FLOPs of those parts whose cost is a number."""
    gap: str = ""
    """Why the FLOPs are no number."""
    bodies: tuple[tuple[Frame, Runs], ...] = ()
    """The frames whose work this is."""


class Share(NamedTuple):
    """A node's part of the total, over all its runs."""

    flops: Amount
    known: int


def _unknown(gap: str) -> Cost:
    return Cost(INDEFINITE, INDEFINITE, gap=gap)


def _added(costs: Iterable[Cost]) -> Cost:
    flops, macs, known, *_ = zip(Cost(), *costs, strict=True)
    return Cost(Amount.sum(flops), Amount.sum(macs), sum(known))


class Costs:
    """`sizes` stand in for the symbols that the analysis left open."""

    def __init__(self, analysis: Analysis, sizes: Mapping[str, int] | None = None) -> None:
        self._analysis = analysis
        self._sizes = sizes or {}
        self._symbols = frozenset(analysis.axes)
        self._frames = innermost_first(analysis.main)
        self._nodes: dict[Frame, list[Cost]] = {}
        self._totals: dict[Frame, Cost] = {}
        self._by_work: dict[Work, Cost] = {}
        for frame in self._frames:
            costs = self._nodes[frame] = []
            for node, first in zip(frame.graph.nodes, firsts_alike(frame), strict=True):
                costs.append(costs[first.index] if first is not node else self._cost(frame, node))
            self._totals[frame] = _added(costs)
        self.total = self._totals[analysis.main]

    def flops(self, node: Node) -> int | None:
        """For one run, bodies included. None if not known, or if it differs from call to call."""
        frames = self._analysis.frames.get(node.graph, ())
        numbers = {self._nodes[frame][node.index].flops.number for frame in frames}
        return numbers.pop() if len(numbers) == 1 else None

    def in_frame(self, frame: Frame, node: Node) -> Cost:
        """For one run in one call, bodies included."""
        return self._nodes[frame][node.index]

    def shares(self, *, inside_calls: bool) -> dict[Node, Share]:
        """The work of a body goes to the nodes in it, so the shares add up to the total.

        Without `inside_calls`, a call keeps the work of its function.
        """
        shares: dict[Node, Share] = {}
        share_of = cache(lambda cost, runs: Share(cost.flops * runs.exact, cost.known * runs.known))
        for node, cost, runs in self._executions():
            if not inside_calls and isinstance(node.graph.root, Function):
                continue
            if cost.bodies and (inside_calls or not node.function):
                share = Share((INDEFINITE if cost.gap else ZERO) * runs.exact, 0)
            else:
                share = share_of(cost, runs)
            if earlier := shares.get(node):
                share = Share(Amount.sum([earlier.flops, share.flops]), earlier.known + share.known)
            shares[node] = share
        return shares

    @cached_property
    def gaps(self) -> dict[Node, str]:
        """The nodes that keep the total from being a number, each with the reason."""
        gaps = {node: cost.gap for node, cost, _ in self._executions() if cost.gap}
        is_in_order = len(self._frames) == 1
        return gaps if is_in_order else dict(sorted(gaps.items(), key=lambda item: item[0].position))

    def _executions(self) -> Iterator[tuple[Node, Cost, Runs]]:
        entries = {self._analysis.main: [Runs()]}
        for frame in reversed(self._frames):
            if frame not in entries:
                continue
            exact, known = zip(*entries[frame], strict=True)
            runs = entries[frame][0] if len(exact) == 1 else Runs(Amount.sum(exact), sum(known))
            for node, cost in zip(frame.graph.nodes, self._nodes[frame], strict=True):
                yield node, cost, runs
                for body, times in cost.bodies:
                    entries.setdefault(body, []).append(
                        Runs(times.exact * runs.exact, _bounded(times.known * runs.known))
                    )

    def _cost(self, frame: Frame, node: Node) -> Cost:
        if node.function or (not node.domain and node.op_type in BODIES):
            return self._owner(frame, node)
        formula = cost_formula(node.domain, node.op_type)
        if formula is None:
            return _unknown("the operator has no known cost")
        op = frame.op(node)
        work = formula(op)
        is_inferable = op.signature and not op.signature.deprecated and not node.subgraphs
        if is_inferable and node in frame.skipped and any(work):
            return Cost(INDEFINITE, INDEFINITE if work.macs else ZERO, gap="the node is faulty")
        if work not in self._by_work:
            self._by_work[work] = self._priced(work)
        return self._by_work[work]

    def _priced(self, work: Work) -> Cost:
        macs, other = (dims.substitute(part, self._sizes) for part in work)
        flops = Amount.sum([self._amount(2 * macs), self._amount(other)])
        gap = "" if flops.number is not None else self._reason("shapes", macs, other)
        return Cost(flops, self._amount(macs), flops.number or 0, gap)

    def _amount(self, size: Dim) -> Amount:
        """Not known unless it can be written in the names of the inputs' dimensions."""
        nameable = dims.plain(size) is not None and dims.symbols(size) <= self._symbols
        return Amount.of(size) if nameable and dims.bounds(size)[1] >= 0 else INDEFINITE

    def _reason(self, subject: str, *sizes: Dim) -> str:
        names = frozenset().union(*map(dims.symbols, sizes))
        if UNKNOWN in sizes or not names or not names <= self._symbols:
            return f"its {subject} cannot be inferred"
        if any(dims.plain(size) is None for size in sizes):
            return "it depends on an input's unnamed dimension"
        return f"it depends on {listing(map(quote, sorted(names)))}"

    def _owner(self, frame: Frame, node: Node) -> Cost:
        inner = frame.inner.get(node)
        if not inner or node in frame.skipped:
            return _unknown("its body could not be analysed")
        if node.is_op("If"):
            return self._dearest([branch for branch in inner if branch.runs is not False])
        trips = 1 if node.function else frame.trips[node]
        return Cost() if trips == 0 else self._repeated(inner[0], trips)

    def _repeated(self, body: Frame, trips: Dim) -> Cost:
        trips, once = dims.substitute(trips, self._sizes), self._totals[body]
        times = self._amount(trips)
        runs, flops = Runs(times, times.number or 0), once.flops * times
        cause = _INSIDE if times.number is not None else self._reason("trip count", trips)
        gap = cause if flops.number is None else ""
        return Cost(flops, once.macs * times, _bounded(once.known * runs.known), gap, ((body, runs),))

    def _dearest(self, branches: list[Frame]) -> Cost:
        totals = {branch: self._totals[branch] for branch in branches}
        for branch, cost in totals.items():
            if all(other is cost or cost.flops.covers(other.flops) for other in totals.values()):
                gap = _INSIDE if cost.flops.number is None else ""
                return cost._replace(gap=gap, bodies=((branch, Runs()),))
        likeliest = max(branches, key=lambda branch: totals[branch].known)
        return Cost(
            reduce(Amount.maximum, (cost.flops for cost in totals.values())),
            reduce(Amount.maximum, (cost.macs for cost in totals.values())),
            totals[likeliest].known,
            _INSIDE,
            tuple((branch, Runs(INDEFINITE, int(branch is likeliest))) for branch in branches),
        )


def _bounded(count: int) -> int:
    """Nested loops and calls can multiply a number past any use."""
    return Amount.of(count).number or 0
