"""The sizes that a model is run at where nobody names any: small, distinct, and likely to work."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.algebra.input_axes import Axis, declared_shape, is_generated, is_named_batch
from onnx_doctor.analysis.cost.assumed_sizes import inferred_at, least_used_up
from onnx_doctor.analysis.sizes.completeness import blind_spots
from onnx_doctor.running.inputs.roles import Kind, Role
from onnx_doctor.running.inputs.sizing import Point, Sizing

_MOST_ELEMENTS = 1 << 22
"""In any input or activation, as far as the choice of sizes is ours: 16 MiB of float32."""
_SCALES = (8, 32, 128, 512, 2048, 8192)
"""From tokens to audio. A model gets the first that its strides do not use up."""
_STRIDED = ("Conv", "MaxPool", "AveragePool")
_RESCALINGS = (1, 2, 1 / 2, 4, 1 / 4, 8, 1 / 8, 16)
"""Tried in turn on a model that fails at its scale. Each costs an analysis."""


class Plan(NamedTuple):
    batch: int
    length: float
    """As a multiple of the model's scale."""
    past: int
    padded: bool = False
    is_step: bool = False
    """Whether it is a decoder's step of one token."""


class _Verdict(Enum):
    RUNS = auto()
    FAILS = auto()
    UNKNOWN = auto()


class UsualSizes:
    def __init__(self, sizing: Sizing, roles: Mapping[str, Role]) -> None:
        self._sizing, self._axes = sizing, sizing.analysis.axes
        self._covered = {place for role in roles.values() for place in role.covers.items()}
        self._ids = {name for name, role in roles.items() if role.kind == Kind.INDICES}
        self._planned: dict[Plan, Point | None] = {}
        self._verdicts: dict[tuple[int, ...], _Verdict] = {}

    def is_batch(self, axis: Axis) -> bool:
        """A first axis is no batch if another is named as one, or if padding is along it."""
        if is_named_batch(axis.name) or not axis.is_batch:
            return axis.is_batch
        is_covered = any((port.name, at) in self._covered for port, at in axis.places)
        return not is_covered and (is_generated(axis.name) or not any(map(is_named_batch, self._axes)))

    def point(self, plan: Plan) -> Point | None:
        """The first candidate that is not seen to fail, or else the first."""
        if plan not in self._planned:
            points = (point for point in self._candidates(plan) if point is not None)
            first = next(points, None)
            is_settled = first is None or self._may_run(first)
            self._planned[plan] = first if is_settled else next(filter(self._may_run, points), first)
        return self._planned[plan]

    def around(self, plan: Plan, pinned: Point) -> Point | None:
        """With the plan's sizes for the other axes, and a batch of 1 if it would be too large."""
        if (usual := self.point(plan)) is None:
            return None
        point = self._sizing.near(usual, pinned)
        if point is None or self._is_affordable(point):
            return point
        return self._sizing.near(self.unbatched(usual), pinned) or point

    def unbatched(self, point: Point) -> Point:
        return point | {name: 1 for name, axis in self._axes.items() if self.is_batch(axis)}

    def _is_affordable(self, point: Point) -> bool:
        return self._sizing.largest_tensor(point) <= _MOST_ELEMENTS

    def _candidates(self, plan: Plan) -> Iterator[Point | None]:
        """Odd and distinct sizes show the most. Round and equal ones are the likeliest to work."""
        length = round(plan.length * self._scale)
        distinct = self._affordable(plan, length, is_distinct=True)
        if distinct is None or self._verdict(distinct) != _Verdict.UNKNOWN:
            yield distinct
        yield self._affordable(plan, length, is_distinct=False)
        yield self._affordable(plan, round(plan.length) * self._safe_scale, is_distinct=False)
        yield self._affordable(plan, self._safe_scale, is_distinct=False)
        yield distinct

    @cached_property
    def _scale(self) -> int:
        scales = [scale for scale in _SCALES if scale >= _SCALES[0] * self._unseen_stride()] or _SCALES[-1:]
        choices = [self._wanted(Plan(2, 1, 2), scale, is_distinct=False) for scale in scales]
        cheap = list(filter(self._is_affordable, choices)) or choices[:1]
        return scales[choices.index(least_used_up(self._sizing.analysis, cheap, least=2))]

    def _unseen_stride(self) -> int:
        """How much the layers whose sizes are not known shorten their input."""
        analysis = self._sizing.analysis
        nodes = (node for op_type in _STRIDED for node in analysis.model.nodes_by_op.get(op_type, ()))
        unseen = (op for node in nodes for op in analysis.ops(node) if op.dim(0, -1) is UNKNOWN)
        return math.prod(max(op.attribute("strides", ()), default=1) for op in unseen)

    @cached_property
    def _safe_scale(self) -> int:
        for scale in (int(self._scale * factor) for factor in _RESCALINGS):
            point = self._affordable(Plan(1, 1, 0), scale, is_distinct=False)
            if point is not None and self._may_run(point):
                return scale
        return self._scale

    def _may_run(self, point: Point) -> bool:
        return self._verdict(point) != _Verdict.FAILS

    def _verdict(self, point: Point) -> _Verdict:
        """Where the contract is undecided, an analysis with numbers often sees what symbols hide."""
        if not point or not self._sizing.solver.undecided:
            return _Verdict.RUNS
        if (key := tuple(point[name] for name in self._axes)) not in self._verdicts:
            if (sized := inferred_at(self._sizing.analysis, point)) is None:
                self._verdicts[key] = _Verdict.FAILS
            else:
                self._verdicts[key] = _Verdict.UNKNOWN if any(blind_spots(sized)) else _Verdict.RUNS
        return self._verdicts[key]

    def _affordable(self, plan: Plan, length: int, *, is_distinct: bool) -> Point | None:
        """These sizes, or smaller ones while a tensor is over the limit."""
        found = None
        while True:
            point = self._near(self._wanted(plan, length, is_distinct=is_distinct))
            found = found if point is None else point
            if (found is not None and self._is_affordable(found)) or plan.batch == length == 1:
                return found
            if length <= _SCALES[0]:
                plan = plan._replace(batch=max(1, plan.batch // 2))
            length = max(1, length // 2)

    def _near(self, wanted: Point) -> Point | None:
        """Where a model takes either a batch or several tokens after a cache, the tokens show more."""

        def lengths_lost(point: Point | None) -> int:
            lengths = (name for name, axis in self._axes.items() if not self.is_batch(axis))
            return len(wanted) if point is None else sum(point[name] == 1 < wanted[name] for name in lengths)

        if not lengths_lost(point := self._sizing.near(wanted, {})):
            return point
        return min(point, self._sizing.near(self.unbatched(wanted), {}), key=lengths_lost)

    def _wanted(self, plan: Plan, length: int, *, is_distinct: bool) -> Point:
        """Different axes get different sizes, so that a mix-up shows. Unnamed ones in like places do not."""
        sizes: Point = {}
        batches: dict[object, int] = {}
        lengths: dict[object, int] = {}
        step = max(2, length // 4) * is_distinct
        for name, axis in self._axes.items():
            port, at = axis.places[0]
            if not axis.least:
                sizes[name] = plan.past
            elif self.is_batch(axis):
                key = None if is_generated(name) or is_named_batch(name) else name
                sizes[name] = plan.batch + batches.setdefault(key, len(batches)) * is_distinct
            elif plan.is_step and (not self._ids or any(each.name in self._ids for each, _ in axis.places)):
                sizes[name] = 1
            else:
                place = (len(declared_shape(port)), at) if is_generated(name) else name
                sizes[name] = length + lengths.setdefault(place, len(lengths)) * step
        return sizes
