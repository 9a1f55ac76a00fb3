"""All of an input counts, however long it is."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.roles import Kind
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.measures import gap, is_float
from onnx_doctor.running.properties.bench import Bench, Breach, UntestedError, label_of, places_of, spliced
from onnx_doctor.running.properties.runs import occasion
from onnx_doctor.text.wording import quote

_TIMES_USUAL = 4
"""The usual length is two strides or more. A quarter of this is then more than a stride leaves over."""
_FEWEST_READ = 4
"""A model that reads fewer positions picks them on purpose, as it does a class token."""


def ignored_part(bench: Bench) -> Breach | None:
    roles, reason = bench.generator.roles, "no input with data has a dynamic length"
    is_tested = False
    for axis in bench.lengths():
        for name, at in places_of(axis).items():
            if name in roles and roles[name].kind in (Kind.DATA, Kind.INDICES):
                try:
                    if breach := _Tail(bench, axis.label, name, at).breach():
                        return breach
                    is_tested = True
                except UntestedError as error:
                    reason = str(error)
    if not is_tested:
        raise UntestedError(reason)
    return None


class _Tail:
    """An effect of any size counts, since that of one part of a long input can be very small."""

    def __init__(self, bench: Bench, label: str, name: str, axis: int) -> None:
        self._bench, self._name, self._axis = bench, name, axis
        for sample, other in self._long_samples(label):
            with suppress(ModelError):
                self._results = bench.run(sample.feed)
                self._sample, self._other, self._length = sample, other, sample.sizes[label]
                return
        raise UntestedError("the model takes no long input")

    def _long_samples(self, label: str) -> Iterator[tuple[Sample, Sample]]:
        bench = self._bench
        usual = found.sizes[label] if (found := bench.sample({})) else 1
        sizes = {size for size in (*bench.sweep.get(label, ()), _TIMES_USUAL * usual) if size >= usual}
        for size in sorted(sizes, reverse=True):
            if (sample := bench.sample({label: size})) and (other := bench.sample({label: size}, seed=1)):
                yield sample, other

    def _changed(self, part: slice) -> Feed:
        feed, name = self._sample.feed, self._name
        return feed | {name: spliced(feed[name], self._other.feed[name], self._axis, part)}

    def _responds(self, part: slice) -> bool:
        got = self._bench.run(self._changed(part))
        return any(gap(self._results[each], got[each]) for each in got)

    def breach(self) -> Breach | None:
        length = self._length
        last_quarter = length - max(1, length // 4)
        if self._responds(slice(last_quarter, None)):
            return None
        read = bisect_left(
            range(last_quarter), True, key=lambda start: not self._responds(slice(start, None))
        )
        # A label, or a maximum, can stay as it is by chance. It would not answer to a single position.
        got = self._bench.run(self._changed(slice(max(read - 1, 0), read)))
        answering = [each for each in got if is_float(got[each]) and gap(self._results[each], got[each])]
        if read < _FEWEST_READ or not answering or self._answers_to_other_values(read):
            raise UntestedError(f"the outputs hardly respond to {quote(self._name)}")
        feeds = [self._sample.feed, self._changed(slice(read, None))]
        origin = self._bench.origin(feeds, answering[0], lambda _, pair: not gap(*pair), [self._name])
        part = f"all of {quote(self._name)} past the first {read:,} on axis {self._axis}"
        effect = f"other values in the last {length - read:,} change no output {occasion(self._sample)}"
        return Breach(origin, f"{label_of(origin)} drops {part}: {effect}.")

    def _answers_to_other_values(self, start: int) -> bool:
        """Then it was the data that hid the end, as when a model stops at an end token."""
        other, name = self._other.feed, self._name
        mixed = other | {name: spliced(other[name], self._sample.feed[name], self._axis, slice(start, None))}
        before, after = self._bench.run(other), self._bench.run(mixed)
        return any(gap(before[each], after[each]) for each in before)
