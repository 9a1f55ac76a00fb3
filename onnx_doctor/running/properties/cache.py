"""Decoding or streaming step by step gives what one pass gives."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from onnx_doctor.analysis.algebra.input_axes import Axis
from onnx_doctor.model.index import Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.roles import Kind, Role
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.properties.bench import (
    Bench,
    Breach,
    Change,
    Results,
    UntestedError,
    along,
    differing_axes,
    is_attention,
    label_of,
    overlap,
    places_of,
    worst,
)
from onnx_doctor.text.wording import listing, quote

_SCHEDULES = ((3, 1, 3), (3, 1, 1, 1, 1))
"""Single steps hide a cache that is joined in the wrong order, but some decoders take no others."""
_LENGTH = 7
_UNITS = (1, 4, 32, 1280)
"""Of a stream's chunks, which must be whole strides. The last suits the hops of 160, 256 and 320 samples."""
_CARRIED = (Kind.CACHE, Kind.STATE)
_FOR_THE_FUTURE = "Export with an example of several tokens, so that the trace holds the causal mask."


class _Step(NamedTuple):
    start: int
    end: int
    feed: Feed
    results: Results


def differing_steps(bench: Bench) -> Breach | None:
    roles = bench.generator.roles
    if not any(role.output for role in roles.values()):
        raise UntestedError("no output continues a cache or a state")
    bench.require_own_scales()
    grows = any(role.kind == Kind.CACHE and role.along is not None for role in roles.values())
    axes = sorted(bench.lengths(), key=lambda axis: not _holds_tokens(bench, axis))
    reason = "no input has a length that can be taken in steps"
    for axis, unit, schedule in product(axes[:1], _UNITS[:1] if grows else _UNITS, _SCHEDULES[: 1 + grows]):
        if (sample := bench.sample({axis.label: _LENGTH * unit})) and bench.sample({axis.label: unit}):
            try:
                return _Stream(bench, axis, sample).breach([unit * count for count in schedule])
            except ModelError:
                reason = "the model does not take both one pass and steps"
            except UntestedError as error:
                reason = str(error)
    raise UntestedError(reason)


def _holds_tokens(bench: Bench, axis: Axis) -> bool:
    """A decoder also reads the encoder's states, which have a length of their own."""
    roles = bench.generator.roles
    return any(name in roles and roles[name].kind == Kind.INDICES for name in places_of(axis))


class _Stream:
    """Both ways start from the same generated cache or state."""

    def __init__(self, bench: Bench, axis: Axis, sample: Sample) -> None:
        self._bench, self._roles, self._feed = bench, bench.generator.roles, sample.feed
        self._timed = {name: at for name, at in places_of(axis).items() if name in self._feed}
        self._tokens = [name for name in bench.contents if name in self._timed]
        self._length = sample.sizes[axis.label]
        self._growing = {
            name: role.along
            for name, role in self._roles.items()
            if role.kind == Kind.CACHE and role.along is not None and role.output
        }
        self._handed_on = {
            name: bench.model.graph.values[role.output] for name, role in self._roles.items() if role.output
        }
        if unclear := [name for name, role in self._roles.items() if not self._can_step(name, role)]:
            raise UntestedError(f"it is not known what {quote(unclear[0])} should hold in each step")

    def _can_step(self, name: str, role: Role) -> bool:
        """An integer of unknown meaning may be an offset, and a square mask is the caller's causal one."""
        array = self._feed[name]
        if role.kind in _CARRIED or not isinstance(array, np.ndarray):
            return bool(role.output) or (role.kind == Kind.CACHE and bool(self._growing))
        if role.kind == Kind.MASK:
            return array.ndim <= 2 and bool(self._growing or name in self._timed)
        is_told = name in self._timed or role.kind == Kind.POSITIONS or bool(role.choices)
        return is_told or array.dtype.kind == "f"

    def _feed_for(self, start: int, end: int, carried: Feed) -> Feed:
        feed = self._feed | carried
        for name, role in self._roles.items():
            array = self._feed[name]
            if name in self._timed:
                feed[name] = array[along(self._timed[name], slice(start, end))]
            elif role.kind == Kind.POSITIONS:
                at = role.along
                if at is not None and array.shape[at] == self._length:
                    feed[name] = array[along(at, slice(start, end))]
                else:
                    feed[name] = np.asarray(array + start)
            elif (
                role.kind == Kind.MASK and role.along is not None and role.covers.keys() & self._timed.keys()
            ):
                before = next((self._feed[each].shape[at] for each, at in self._growing.items()), 0)
                feed[name] = array.take([0] * (before + end), role.along)
        return feed

    def _steps(self, counts: Sequence[int]) -> Iterator[_Step]:
        carried: Feed = {}
        for start, end in pairwise(accumulate(counts, initial=0)):
            results = self._bench.run(feed := self._feed_for(start, end, carried))
            yield _Step(start, end, feed, results)
            # A merged decoder gives an empty dummy for the encoder's cache, which stays as it is.
            carried = {
                name: results[each] for name, each in self._handed_on.items() if np.size(results[each])
            }
            grown = (
                carried[name].shape[at] - self._feed[name].shape[at]
                for name, at in self._growing.items()
                if name in carried
            )
            if self._growing and end not in grown:
                raise UntestedError("the cache does not grow by the length of a step")

    def breach(self, counts: Sequence[int]) -> Breach | None:
        bench = self._bench
        whole, steps = bench.run(self._feed_for(0, self._length, {})), list(self._steps(counts))
        reached = bench.reached_from(self._tokens) - set(self._handed_on.values())
        parts = {each: self._parts(whole[each], each, steps) for each in bench.outputs if each in reached}
        if not any(parts.values()):
            raise UntestedError("no output has a result for each position")
        for at, step in enumerate(steps):
            shown = (each for each in parts if at in parts[each])
            if change := worst(bench.change(each, parts[each][at], step.results[each]) for each in shown):
                return self._differs(step, change, counts) if at else self._sees_future(step, change)
        return None

    def _parts(self, whole: Any, output: Value, steps: Sequence[_Step]) -> dict[int, Any]:
        """By its number, what a step should give."""
        axes = [differing_axes(whole, step.results[output]) for step in steps]
        if self._growing and all(each == [] for each in axes):
            return {len(steps) - 1: whole}  # it is about the last token
        if not axes[0] or any(each != axes[0][:1] for each in axes):
            return {}
        axis, size = axes[0][0], whole.shape[axes[0][0]]
        if any(
            step.results[output].shape[axis] * self._length != (step.end - step.start) * size
            for step in steps
        ):
            return {}
        ends = ((step.start * size // self._length, step.end * size // self._length) for step in steps)
        return {at: whole[along(axis, slice(*each))] for at, each in enumerate(ends)}

    def _sees_future(self, step: _Step, change: Change) -> Breach:
        effect = f"{change} in the first {step.end:,} positions when {self._length - step.end:,} more follow"
        found = self._located(step, self._length, change, f"lets a position see later ones: {effect}.")
        return found._replace(cure=_FOR_THE_FUTURE) if is_attention(found.subject) else found

    def _differs(self, step: _Step, change: Change, counts: Sequence[int]) -> Breach:
        effect = f"{change} when {self._length:,} positions come in steps of {listing(counts)}"
        return self._located(
            step, step.end, change, f"gives another result step by step than in one pass: {effect}."
        )

    def _located(self, step: _Step, end: int, change: Change, text: str) -> Breach:
        """The step against one pass up to `end`. They share their beginning, or else their end."""

        def is_broken(value: Value, arrays: Sequence[Any]) -> bool | None:
            if differing_axes(*arrays) is None:
                return None
            return bool(self._bench.change(value, *overlap(arrays, at_end=end == step.end)))

        feeds = [self._feed_for(0, end, {}), step.feed]
        origin = self._bench.origin(feeds, change.output, is_broken, self._tokens)
        guides = [name for name, role in self._roles.items() if role.kind in (*_CARRIED, Kind.POSITIONS)]
        return Breach(origin, f"{label_of(origin)} {text}", guides=guides)
