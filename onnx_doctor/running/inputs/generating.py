"""Seeded inputs that a model takes, made from its contract and the role of each input."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.input_axes import Axis, input_axes
from onnx_doctor.analysis.algebra.size_sets import nearest_size
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.running.inputs.filling import Filler
from onnx_doctor.running.inputs.roles import Kind, Role, input_roles
from onnx_doctor.running.inputs.samples import Feed, InputError, Sample, assignments, fed_inputs
from onnx_doctor.running.inputs.sizing import Other, Point, Sizing
from onnx_doctor.running.inputs.sweeping import swept
from onnx_doctor.running.inputs.usual_sizes import Plan, UsualSizes
from onnx_doctor.text.wording import listing, quote

_MOST_GENERATED = 1 << 28
"""The elements of all inputs together, whoever chose the sizes: 1 GiB of float32."""
_MOST_SETTINGS = 8
"""Each costs an analysis and a run."""
_IN_SEQUENCE = 3
"""The tensors of a sequence, and the size of their open axes, which are none of the contract's."""

_FILLED = Plan(2, 1.4, 5, padded=True)
_EMPTY = Plan(3, 2, 0)
_SINGLE = Plan(1, 1, 9)
_LONG = Plan(2, 4.4, 0, padded=True)
_DECODING = Plan(2, 1, 9, is_step=True)
_ROWS = Plan(32, 1, 0)
"""A table's rows are cheap, and a few of them reach few leaves of a tree."""


class _Setting(NamedTuple):
    """A value for each switch, and the sizes that work in the branches that those choose."""

    values: dict[str, Any]
    sizing: Sizing
    usual: UsualSizes
    skips_cache: bool

    def suited(self, plan: Plan) -> Plan:
        return plan._replace(past=0) if self.skips_cache else plan


class Generator:
    """Raises `InputError`, which says what to pass, for a model whose inputs cannot be made.

    The same inputs must suit each of `others`. The analysis's bindings fix sizes and values.
    """

    def __init__(self, analysis: Analysis, others: Sequence[Other] = ()) -> None:
        self._analysis, self._others = analysis, others
        self._inputs = fed_inputs(analysis.model)
        self._types = {
            name: _generable(name, analysis.main.info(each)) for name, each in self._inputs.items()
        }
        self._axes = input_axes(analysis.model)
        self.roles = {name: self._narrowest(name, role) for name, role in input_roles(analysis).items()}
        self._settings = [self._setting(values) for values in self._switch_values()]

    def samples(self) -> list[Sample]:
        """About four, the most telling first. A model of fixed sizes gets two."""
        for analysis in (self._analysis, *(other for other, _ in self._others)):
            if obstacle := Contract(analysis).obstacle:
                raise InputError(
                    f"No size works, so inputs can only be given with --inputs. {obstacle.reason}"
                )
        found: dict[str, Sample] = {}
        spare: list[Sample] = []
        for seed, (plan, setting) in enumerate(self._schedule()):
            if (point := setting.usual.point(setting.suited(plan))) is not None:
                sample = self._filled(point, setting, plan.padded, seed, is_first_step=not plan.past)
                if found.setdefault(sample.label, sample) is not sample and not spare:
                    spare.append(sample._replace(label=f"{sample.label}, other values"))
        if not found:
            takers = "all the models take" if self._others else "the model takes"
            raise InputError(f"No sizes were found that {takers}. Give others with --dim, or give --inputs.")
        return [*found.values(), *(spare if len(found) == 1 else ())]

    def sample(
        self, sizes: Mapping[str, int], *, padded: bool = False, seed: int = 0, even_refused: bool = False
    ) -> Sample | None:
        """At these sizes, by label, and usual ones for the rest. None if the contract refuses them.

        With `even_refused`, such sizes are filled all the same, unless the axis is fixed or declared.
        """
        symbols = {axis.label: name for name, axis in self._axes.items()}
        if unknown := [quote(label) for label in sizes if label not in symbols]:
            raise InputError(f"The model has no dimension named {listing(unknown, 'or')}.")
        given = {symbols[label]: size for label, size in sizes.items()}
        bound = self._analysis.bindings.sizes(self._analysis.model)
        fixed = bound | self._settings[0].sizing.fixed
        if any(size < 0 or fixed.get(name, size) != size for name, size in given.items()):
            return None
        declared = self._settings[0].sizing.solver.declared
        if any(nearest_size(declared[name], given[name]) != given[name] for name in declared.keys() & given):
            return None
        pinned = {name: size for name, size in given.items() if name in self._analysis.axes}
        choices = list(self._choices(bound | given))
        for plan, setting in choices:
            if (point := setting.usual.around(plan, pinned)) is not None:
                return self._filled(point, setting, padded, seed)
        if not even_refused:
            return None
        plan, setting = choices[0]
        usual = setting.usual.point(plan) or dict.fromkeys(self._analysis.axes, 1)
        return self._filled(
            setting.sizing.solver.with_followers(usual | pinned) | pinned, setting, padded, seed
        )

    def sweep(self) -> list[dict[str, int]]:
        """Sizes for `sample`, each of one axis, rising. Those just past a boundary are refused ones."""
        found: dict[str, set[int]] = {}
        for setting in self._settings:
            if (usual := setting.usual.point(setting.suited(_FILLED))) is not None:
                for name, size in swept(setting.sizing, setting.usual, usual):
                    found.setdefault(self._axes[name].label, set()).add(size)
        return [{label: size} for label, sizes in found.items() for size in sorted(sizes)]

    def is_batch(self, axis: Axis) -> bool:
        """A guess, good for choosing sizes."""
        return self._settings[0].usual.is_batch(axis)

    def _narrowest(self, name: str, role: Role) -> Role:
        for other, names in self._others:
            theirs = input_roles(other).get(names[name]) if name in names else None
            if theirs and isinstance(theirs.rows, int) and self._types[name].dtype in INTEGERS:
                kind = Kind.INDICES if role.kind == Kind.DATA else role.kind
                role = role._replace(kind=kind, rows=dims.minimum(role.rows or theirs.rows, theirs.rows))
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
        caches = [value for name, value in self._inputs.items() if self.roles[name].kind == Kind.CACHE]
        reads_cache = any(node.graph in live for value in caches for node in value.consumers)
        sizing = Sizing(analysis, others)
        return _Setting(values, sizing, UsualSizes(sizing, self.roles), bool(caches) and not reads_cache)

    def _schedule(self) -> Iterator[tuple[Plan, _Setting]]:
        """Every plan and every setting at least once."""
        is_decoder = any(not axis.least for axis in self._axes.values())
        has_length = not all(map(self._settings[0].usual.is_batch, self._axes.values()))
        is_table = not has_length and all((each.rank or 0) <= 2 for each in self._types.values())
        plans = (_FILLED, _EMPTY, _DECODING if is_decoder else _SINGLE, _ROWS if is_table else _LONG)
        unused = list(self._settings)
        for at, plan in enumerate(plans):
            suitable = self._suitable(plan)
            setting = next((each for each in suitable if each in unused), suitable[at % len(suitable)])
            unused = [each for each in unused if each is not setting]
            yield plan, setting
        yield from zip(cycle(plans), unused)

    def _suitable(self, plan: Plan) -> list[_Setting]:
        """A merged decoder has one branch for an empty cache, and one for a filled one."""
        if not any(each.skips_cache for each in self._settings):
            return self._settings
        return [each for each in self._settings if each.skips_cache != bool(plan.past)] or self._settings

    def _choices(self, sizes: Point) -> Iterator[tuple[Plan, _Setting]]:
        """With a filled cache and then with an empty one, unless `sizes` say which."""
        pasts = [sizes[name] for name, axis in self._axes.items() if not axis.least and name in sizes]
        for plan in (_FILLED, _FILLED._replace(past=0)):
            if not pasts or bool(plan.past) == any(pasts):
                yield from ((setting.suited(plan), setting) for setting in self._suitable(plan))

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
                    filler.fill(role, shapes[name], info.element.dtype) for _ in range(_IN_SEQUENCE)
                ]
            else:
                feed[name] = filler.fill(role, shapes[name], info.dtype)
        places = ((axis.label, port.name, at) for axis in self._axes.values() for port, at in axis.places)
        sizes = {label: shapes[name][at] for label, name, at in places if name in shapes}
        label = self._label(sizes, setting) + ", padded" * filler.has_padded
        return Sample(feed, label, sizes, is_generated=True, is_padded=filler.has_padded)

    def _label(self, sizes: Mapping[str, int], setting: _Setting) -> str:
        followers = {self._axes[name].label for name in setting.sizing.solver.relations}
        leaders = {label: size for label, size in sizes.items() if label not in followers}
        switches = {name: str(value).lower() for name, value in setting.values.items()}
        return assignments(leaders | switches) or "fixed sizes"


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

    sizes = (dims.substitute(dim, point) for dim in (info.element or info).shape or ())
    return tuple(size if isinstance(size, int) else _IN_SEQUENCE for size in sizes)
