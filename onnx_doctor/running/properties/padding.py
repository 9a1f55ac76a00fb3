"""Padding changes nothing: neither what the masked positions hold, nor how many there are."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.filling import HIDING_SCORE
from onnx_doctor.running.inputs.roles import Kind, Role
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.measures import gap
from onnx_doctor.running.properties.bench import (
    Bench,
    Breach,
    Change,
    Results,
    UntestedError,
    along,
    differing_axes,
    label_of,
    overlap,
    places_of,
    spliced,
    worst,
)
from onnx_doctor.text.wording import quote

_ROUND = 8
"""The real part is a multiple of it, since a stride that straddles its end cannot help taking in padding."""
_NEARLY_ALL = 0.9
"""Half of the positions are padding. Where far more than half of the elements change, real ones do."""
_FOR_A_WIDTH = "Count the positions with mask.sum(), and mask scores before a softmax and not after it."


def leaking_padding(bench: Bench) -> Breach | None:
    names = [name for name, role in bench.generator.roles.items() if _marks_padding(bench, name, role)]
    if not names:
        raise UntestedError("no input is a mask or the lengths of a sequence")
    bench.require_own_scales()
    return next(filter(None, (_Padding(bench, name).breach() for name in names)), None)


def _marks_padding(bench: Bench, name: str, role: Role) -> bool:
    """The mask of an image says what to paint or to look at, and the pixels under it still count."""
    if role.kind not in (Kind.MASK, Kind.LENGTHS) or not role.covers:
        return False
    shape = bench.analysis.info(bench.model.graph.values[name]).shape or ()
    is_flat = all(size == 1 or at in (0, role.along) for at, size in enumerate(shape))
    return role.kind == Kind.LENGTHS or (role.along is not None and (is_flat or np.isinf(role.hidden)))


class _Padding:
    """The same samples three times: padded, padded with other values, and not padded."""

    def __init__(self, bench: Bench, marker: str) -> None:
        self._bench, self._marker, self._roles = bench, marker, bench.generator.roles
        self._covers = self._roles[marker].covers
        self._markers = [
            name
            for name, role in self._roles.items()
            if role.kind in (Kind.MASK, Kind.LENGTHS) and role.covers.items() & self._covers.items()
        ]
        self._sample, self._other, self._kept = self._samples()
        self._width = self._length(self._sample)
        self._has_short_run = False
        if not self._kept:
            raise UntestedError("the model takes no more than one position")

    def _length(self, sample: Sample) -> int:
        name, at = next(iter(self._covers.items()))
        return int(np.shape(sample.feed[name])[at])

    def _samples(self) -> tuple[Sample, Sample, int]:
        """Twice the usual length if that works, so that the real half is of a length that works too."""
        bench = self._bench
        empty = {axis.label: 0 for axis in bench.axes.values() if not axis.least}
        sizes = empty if bench.sample(empty) else {}
        if not (usual := bench.sample(sizes)):
            raise UntestedError("no sizes were found for it")
        axes = [each for each in bench.axes.values() if places_of(each).items() & self._covers.items()]
        length = self._length(usual)
        wider = (2 * _ROUND * math.ceil(length / _ROUND), 2 * length)
        choices = (sizes | {axis.label: width for axis in axes} for width in wider)
        sizes = next(filter(bench.sample, choices), sizes)
        sample, other = bench.sample(sizes), bench.sample(sizes, seed=1)
        assert sample and other
        return sample, other, self._length(sample) // 2

    def _padded(self, *, in_front: bool = False) -> tuple[Feed, Feed]:
        """Two feeds that differ only in what the padding holds."""
        feed, count = dict(self._sample.feed), self._width - self._kept
        hidden = slice(-self._width, -self._kept) if in_front else slice(-count, None)
        for name in self._markers:
            role, feed[name] = self._roles[name], feed[name].copy()
            if role.kind == Kind.LENGTHS:
                feed[name][...] = self._kept
            elif role.along is not None:
                feed[name][along(role.along, hidden)] = max(role.hidden, HIDING_SCORE)
        other = self._other.feed
        return feed, feed | {
            name: spliced(feed[name], other[name], at, hidden) for name, at in self._covers.items()
        }

    def _unpadded(self, padded: Feed) -> Feed:
        feed, real = dict(padded), slice(self._kept - self._width)
        for name, role in self._roles.items():
            if name in self._covers:
                feed[name] = feed[name][along(self._covers[name], real)]
            elif role.along is not None and role.covers.items() & self._covers.items():
                queries = [at for at in range(1, role.along) if feed[name].shape[at] == self._width]
                for at in (*queries, role.along):
                    feed[name] = feed[name][along(at, real)]
        return feed

    def breach(self) -> Breach | None:
        bench, (padded, changed) = self._bench, self._padded()
        feeds, runs = [padded, changed], [bench.run(padded), bench.run(changed)]
        with suppress(ModelError):  # its length is fixed, or limited
            runs.append(bench.run(short := self._unpadded(padded)))
            feeds.append(short)
            self._has_short_run = True
        if change := self._worst(runs):
            if self._wants_padding_in_front(change):
                return None
            fault = f"lets in positions that {quote(self._marker)} hides"
            when = f"other values fill the last {self._width - self._kept:,} of {self._width:,} positions"
            return self._located(feeds, change, fault, when)
        if self._has_short_run and (change := self._worst([runs[0], runs[2]])):
            when = f"a sample of {self._kept:,} positions is padded to {self._width:,}"
            found = self._located([padded, feeds[2]], change, "depends on the amount of padding", when)
            return found._replace(cure=_FOR_A_WIDTH)
        return None

    def _worst(self, runs: Sequence[Results]) -> Change | None:
        reached = self._bench.reached_from(self._covers)
        outputs = (each for each in self._bench.outputs if each in reached)
        return worst(self._change(each, [run[each] for run in runs]) for each in outputs)

    def _change(self, value: Value, arrays: Sequence[Array]) -> Change | None:
        """Between the first two, in the real positions. A last one without padding shows which."""
        if any(differing_axes(arrays[0], each) is None for each in arrays):
            return None
        a, b, *_ = overlap(arrays)
        if self._has_short_run:
            return self._bench.change(value, a, b)
        real = tuple(slice(self._kept if size == self._width else None) for size in a.shape)
        is_telling = self._width in a.shape or np.count_nonzero(a != b) > _NEARLY_ALL * a.size
        return self._bench.change(value, a[real], b[real]) if is_telling else None

    def _wants_padding_in_front(self, change: Change) -> bool:
        """A model that takes the last position's result is right for those who pad on the left."""
        if any(self._roles[name].kind == Kind.LENGTHS for name in self._markers):
            return False
        before, after = (self._bench.run(feed)[change.output] for feed in self._padded(in_front=True))
        return gap(before, after) < change.gap * self._bench.tolerance

    def _located(self, feeds: Sequence[Feed], change: Change, fault: str, when: str) -> Breach:
        def is_broken(value: Value, arrays: Sequence[Any]) -> bool:
            return bool(self._change(value, arrays))

        origin = self._bench.origin(feeds, change.output, is_broken, self._covers)
        return Breach(origin, f"{label_of(origin)} {fault}: {change} when {when}.", guides=self._markers)
