"""Seeded inputs that a model takes, made from its contract and the role of each input."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.input_axes import (
    Axis,
    declared_shape,
    input_axes,
    is_generated,
    is_named_batch,
)
from onnx_doctor.analysis.algebra.size_sets import nearest_size
from onnx_doctor.analysis.cost.assumed_sizes import least_used_up
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.running.inputs import sweeping
from onnx_doctor.running.inputs.filling import Filler
from onnx_doctor.running.inputs.roles import Kind, Role, input_roles
from onnx_doctor.running.inputs.samples import Feed, InputError, Sample, assignments, fed_inputs
from onnx_doctor.running.inputs.sizing import Other, Point, Sizing
from onnx_doctor.text.wording import listing, quote

MOST_ELEMENTS = 1 << 24
"""In any input or activation, as far as the choice of sizes is ours: 64 MiB of float32."""
_MOST_GENERATED = 1 << 28
"""In all inputs together, whoever chose the sizes."""
_SCALES = (8, 32, 128, 512, 2048, 8192)
"""From tokens to audio. A model gets the first that its strides do not use up."""
_SEQUENCE_LENGTH = 3
_MOST_SETTINGS = 8


class _Plan(NamedTuple):
    batch: int
    length: float
    """As a multiple of the model's scale."""
    past: int
    padded: bool = False


_PLANS = (_Plan(2, 1.4, 5, padded=True), _Plan(3, 2, 0), _Plan(1, 1, 9), _Plan(2, 4.4, 0, padded=True))
_DECODING = _Plan(2, 0, 9)
"""A decoder's step of one token, in place of the third."""
_ROWS = _Plan(32, 1, 0)
"""A table's rows are cheap, and a few of them reach few leaves of a tree. It is in place of the last."""


class _Setting(NamedTuple):
    """A value for each switch, and the sizes that work in the branches that those choose."""

    values: dict[str, Any]
    sizing: Sizing
    skips_cache: bool


class Generator:
    """Raises `InputError`, which says what to pass, for a model whose inputs cannot be made."""

    def __init__(self, analysis: Analysis, others: Sequence[Other] = ()) -> None:
        self._analysis, self._others = analysis, others
        self._types = {
            name: _generable(name, analysis.main.info(value))
            for name, value in fed_inputs(analysis.model).items()
        }
        self._axes = input_axes(analysis.model)
        self._bound = analysis.bindings.sizes(analysis.model)
        self.roles = {name: self._narrowest(name, role) for name, role in input_roles(analysis).items()}
        self._scales: dict[Sizing, int] = {}
        self._settings = [self._setting(values) for values in self._switch_values()]

    def _narrowest(self, name: str, role: Role) -> Role:
        for other, names in self._others:
            theirs = input_roles(other).get(names[name]) if name in names else None
            if theirs and isinstance(theirs.rows, int) and self._types[name].dtype in INTEGERS:
                if role.kind == Kind.DATA:
                    role = Role(Kind.INDICES, rows=theirs.rows)
                role = role._replace(rows=dims.minimum(role.rows or theirs.rows, theirs.rows))
        return role

    def _switch_values(self) -> list[dict[str, Any]]:
        """The first choice of every switch, and then each other choice by itself."""
        switches = {
            name: role.choices
            for name, role in self.roles.items()
            if role.kind == Kind.SWITCH and role.choices and name not in self._analysis.bindings.values
        }
        first = {name: choices[0] for name, choices in switches.items()}
        rest = [first | {name: choice} for name, choices in switches.items() for choice in choices[1:]]
        return [first, *rest][:_MOST_SETTINGS]

    def _setting(self, values: dict[str, Any]) -> _Setting:
        analysis = _with_values(self._analysis, values)
        others = [
            (_with_values(other, {names[name]: values[name] for name in values if name in names}), names)
            for other, names in self._others
        ]
        live = {frame.graph for frame in analysis.live}
        caches = [
            value for name, value in fed_inputs(analysis.model).items() if self.roles[name].kind == Kind.CACHE
        ]
        skips_cache = bool(caches) and not any(
            node.graph in live for value in caches for node in value.consumers
        )
        return _Setting(values, Sizing(analysis, others), skips_cache)

    def samples(self) -> list[Sample]:
        """About four, the most telling first. A model of fixed sizes gets two."""
        found: dict[str, Sample] = {}
        spare = []
        for seed, (plan, setting) in enumerate(self._schedule()):
            if (point := self._affordable(plan, setting, {})) is not None:
                sample = self._filled(point, setting, plan.padded, seed, is_first_step=not plan.past)
                if found.setdefault(sample.label, sample) is not sample:
                    spare.append(sample._replace(label=f"{sample.label}, other values"))
        if not found:
            raise InputError(self._why_none())
        return [*found.values(), *spare[: len(found) == 1]]

    def _schedule(self) -> Iterator[tuple[_Plan, _Setting]]:
        """Every plan and every setting at least once."""
        plans = list(_PLANS)
        if any(not axis.least for axis in self._axes.values()):
            plans[2] = _DECODING
        if all(map(self._is_batch, self._axes.values())) and all(
            (each.rank or 0) <= 2 for each in self._types.values()
        ):
            plans[3] = _ROWS
        unused = list(self._settings)
        for at, plan in enumerate(plans):
            suitable = self._suitable(bool(plan.past))
            setting = next((each for each in suitable if each in unused), suitable[at % len(suitable)])
            unused = [each for each in unused if each is not setting]
            yield plan, setting
        yield from zip(cycle(plans), unused)

    def _suitable(self, has_past: bool) -> list[_Setting]:
        """A merged decoder has one branch for an empty cache, and one for a filled one."""
        return [each for each in self._settings if each.skips_cache != has_past] or self._settings

    def sample(
        self, sizes: Mapping[str, int], *, padded: bool = False, seed: int = 0, even_refused: bool = False
    ) -> Sample | None:
        """At these sizes, by label, and usual ones for the rest. None if the contract refuses them.

        With `even_refused`, such sizes are filled all the same, unless an input's axis is fixed at another.
        """
        symbols = {axis.label: name for name, axis in self._axes.items()}
        if unknown := [quote(label) for label in sizes if label not in symbols]:
            raise InputError(f"The model has no dimension named {listing(unknown, 'or')}.")
        given = {symbols[label]: size for label, size in sizes.items()}
        fixed = self._bound | self._settings[0].sizing.fixed
        if any(size < 0 or fixed.get(name, size) != size for name, size in given.items()):
            return None
        pinned = {name: size for name, size in given.items() if name not in self._bound}
        pasts = [
            size
            for name, size in (self._bound | given).items()
            if name in self._axes and not self._axes[name].least
        ]
        plans = [plan for plan in _PLANS[:2] if not pasts or bool(plan.past) == any(pasts)]
        choices = [
            (plan._replace(batch=2), each) for plan in plans for each in self._suitable(bool(plan.past))
        ]
        for plan, setting in choices:
            if (point := self._affordable(plan, setting, pinned)) is not None:
                return self._filled(point, setting, padded, seed)
        plan, setting = choices[0]
        if even_refused and (usual := self._affordable(plan, setting, {})) is not None:
            return self._filled(
                setting.sizing.solver.with_followers(usual | pinned) | pinned, setting, padded, seed
            )
        return None

    def sweep(self) -> list[dict[str, int]]:
        """Sizes for `sample`, each of one axis, rising. Those just past a boundary are refused ones."""
        found: dict[str, set[int]] = {}
        for setting in self._settings:
            if (usual := self._affordable(_PLANS[0], setting, {})) is not None:
                for name, size in self._swept(setting.sizing, usual):
                    found.setdefault(self._axes[name].label, set()).add(size)
        return [{label: size} for label, sizes in found.items() for size in sorted(sizes)]

    def _swept(self, sizing: Sizing, usual: Point) -> Iterator[tuple[str, int]]:
        analysis = sizing.analysis
        contract = Contract(analysis)
        traced = {size + beyond for size in sweeping.traced_sizes(analysis) for beyond in (0, 1)}
        smallest = usual | {name: 1 for name in sizing.free if self._is_batch(self._axes[name])}
        for name in sizing.free:
            axis, allowed = self._axes[name], sizing.solver.declared.get(name)
            sizes = sweeping.BATCHES if self._is_batch(axis) else (*sweeping.LENGTHS, *traced)
            pattern = contract.pattern(name)
            tried = {size if size in pattern else pattern.rounded(size) for size in sizes}
            if allowed:
                tried = {nearest_size(allowed, size) for size in tried}
            tried |= sweeping.boundaries(analysis, contract, name)
            for solver, pairs in sizing.others:
                for theirs in {dims.symbol_name(size) for ours, size in pairs if ours == axis.symbol}:
                    tried |= (
                        sweeping.boundaries(solver.analysis, Contract(solver.analysis), theirs)
                        if theirs
                        else set()
                    )
            for size in tried:
                is_allowed = size >= axis.least and (not allowed or any(size in part for part in allowed))
                point = sizing.solver.with_followers(smallest | {name: size})
                if is_allowed and sizing.largest_tensor(point) <= MOST_ELEMENTS:
                    yield name, size

    def _is_batch(self, axis: Axis) -> bool:
        """A first axis is no batch if another is named as one, or if padding is along it."""
        if is_named_batch(axis.name) or not axis.is_batch:
            return axis.is_batch
        places = {(port.name, at) for port, at in axis.places}
        is_covered = any(places & set(role.covers.items()) for role in self.roles.values())
        return not is_covered and (is_generated(axis.name) or not any(map(is_named_batch, self._axes)))

    def _wanted(self, batch: int, length: int, past: int) -> Point:
        """Different axes get different sizes, so that a mix-up shows. Unnamed ones in like places do not."""
        sizes: Point = {}
        batches: dict[object, int] = {}
        lengths: dict[object, int] = {}
        for name, axis in self._analysis.axes.items():
            port, at = axis.places[0]
            if not axis.least:
                sizes[name] = past
            elif self._is_batch(axis):
                key = None if is_generated(name) or is_named_batch(name) else name
                sizes[name] = batch + batches.setdefault(key, len(batches))
            else:
                place = (len(declared_shape(port)), at) if is_generated(name) else name
                sizes[name] = length + lengths.setdefault(place, len(lengths)) * max(2, length // 4)
        return sizes

    def _scale(self, sizing: Sizing) -> int:
        if sizing not in self._scales:
            choices = [self._wanted(2, scale, 2) for scale in _SCALES]
            cheap = [each for each in choices if sizing.largest_tensor(each) <= MOST_ELEMENTS] or choices[:1]
            self._scales[sizing] = _SCALES[choices.index(least_used_up(sizing.analysis, cheap, least=2))]
        return self._scales[sizing]

    def _affordable(self, plan: _Plan, setting: _Setting, pinned: Point) -> Point | None:
        """The plan's sizes, or smaller ones while a tensor is over the limit."""
        sizing, found = setting.sizing, None
        batch, length = plan.batch, max(1, round(plan.length * self._scale(sizing)))
        while True:
            wanted = self._wanted(batch, length, 0 if setting.skips_cache else plan.past)
            point = sizing.near({name: wanted[name] for name in sizing.solver.axes}, pinned)
            found = found if point is None else point
            if (found is not None and sizing.largest_tensor(found) <= MOST_ELEMENTS) or batch == length == 1:
                return found
            if found is None and pinned:
                return None
            batch, length = (
                (batch, length // 2) if length > _SCALES[0] else (max(1, batch // 2), max(1, length // 2))
            )

    def _filled(
        self, point: Point, setting: _Setting, padded: bool, seed: int, *, is_first_step: bool = False
    ) -> Sample:
        point = setting.sizing.analysis.bindings.sizes(self._analysis.model) | point
        shapes = {name: _shape(info, point) for name, info in self._types.items()}
        if (count := sum(map(math.prod, shapes.values()))) > _MOST_GENERATED:
            raise InputError(
                f"The inputs would have {count:,} elements, and at most {_MOST_GENERATED:,} are generated. "
                "Give smaller sizes with --dim, or inputs with --inputs."
            )
        filler = Filler(shapes, point, seed, padded=padded, is_first_step=is_first_step)
        values = {**self._analysis.bindings.values, **setting.values}
        feed: Feed = {}
        for name, info in self._types.items():
            role = Role(Kind.SWITCH, choices=(values[name],)) if name in values else self.roles[name]
            if info.element:
                feed[name] = [
                    filler.fill(role, shapes[name], info.element.dtype) for _ in range(_SEQUENCE_LENGTH)
                ]
            else:
                feed[name] = filler.fill(role, shapes[name], info.dtype)
        sizes = {
            axis.label: shapes[port.name][at]
            for axis in self._axes.values()
            for port, at in axis.places
            if port.name in shapes
        }
        followers = {self._axes[name].label for name in setting.sizing.solver.relations}
        told = {label: size for label, size in sizes.items() if label not in followers} | {
            name: str(value).lower() for name, value in setting.values.items()
        }
        label = (assignments(told) or "fixed sizes") + ", padded" * filler.has_padded
        return Sample(feed, label, sizes, is_generated=True)

    def _why_none(self) -> str:
        analyses = (self._analysis, *(other for other, _ in self._others))
        if obstacle := next(filter(None, (Contract(each).obstacle for each in analyses)), None):
            return f"No inputs can be generated, because no size works. {obstacle.reason}"
        takers = "all the models take" if self._others else "the model takes"
        return f"No sizes were found that {takers}. Give others with --dim, or inputs with --inputs."


def _with_values(analysis: Analysis, values: Mapping[str, Any]) -> Analysis:
    """Without a branch, the value of a switch seldom matters to sizes, and is not worth an analysis."""
    if not values or "If" not in analysis.model.nodes_by_op:
        return analysis
    return analyse(analysis.model, analysis.bindings._replace(values={**analysis.bindings.values, **values}))


def _generable(name: str, info: Info) -> Info:
    """A tensor, or a sequence of tensors. An optional input is given."""
    held = info.element if info.kind == "optional" and info.element else info
    tensor = held.element if held.kind == "sequence" and held.element else held
    if tensor.kind != "tensor" or tensor.dtype not in DTYPES:
        where = "in Python, as `inputs`" if held.kind == "map" else "with --inputs"
        raise InputError(
            f"Input {quote(name)} is {info.type_text}, which cannot be generated. Give it {where}."
        )
    if tensor.shape is None:
        options = (
            "inputs with --inputs"
            if held.element
            else "its shape with --input-shape, or inputs with --inputs"
        )
        raise InputError(f"Input {quote(name)} has no declared rank. Give {options}.")
    return held


def _shape(info: Info, point: Point) -> tuple[int, ...]:
    """The axes of a sequence's tensors are none of the contract's."""
    sizes = (dims.substitute(dim, point) for dim in (info.element or info).shape or ())
    return tuple(size if isinstance(size, int) else _SCALES[0] for size in sizes)
