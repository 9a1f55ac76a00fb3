"""A sample's result does not depend on the other samples, nor on its place among them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from onnx_doctor.analysis.algebra.input_axes import Axis, is_generated
from onnx_doctor.analysis.samples.following import Samples
from onnx_doctor.analysis.samples.layouts import Unproved
from onnx_doctor.model.index import Value
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.properties.bench import (
    Bench,
    Breach,
    Change,
    UntestedError,
    along,
    differing_axes,
    label_of,
    places_of,
    spliced,
    worst,
)
from onnx_doctor.running.properties.runs import occasion

_SIZE = 3
"""A first sample, a last one, and one that can be left out."""
_PAIR = [2, 0]
"""The rows of the smaller batch. Both are in another place than before."""


class _Batch(NamedTuple):
    axis: Axis
    sample: Sample
    other: Feed
    """The same sizes with other values."""
    places: dict[str, int]
    """By input, the axis of its samples."""

    @property
    def pair(self) -> Feed:
        feed = self.sample.feed
        return feed | {name: feed[name].take(_PAIR, at) for name, at in self.places.items()}

    def keeping(self, row: int) -> Feed:
        feed = self.sample.feed
        return feed | {
            name: spliced(self.other[name], feed[name], at, row) for name, at in self.places.items()
        }


class _Variant(NamedTuple):
    feed: Feed
    row: int
    """That of the sample which is watched, in the first run."""
    new_row: int
    fault: str
    when: str


def _variants(batch: _Batch) -> Iterator[_Variant]:
    for row, name in ((0, "first"), (_SIZE - 1, "last")):
        when = f"for the {name} sample when the others are replaced"
        yield _Variant(batch.keeping(row), row, row, "mixes the samples of a batch", when)
    fault = "treats a sample by its place in the batch, or by the size of the batch"
    for new_row, row in enumerate(_PAIR):
        when = f"when sample {row + 1} of {_SIZE} is run as sample {new_row + 1} of {len(_PAIR)}"
        yield _Variant(batch.pair, row, new_row, fault, when)


def mixed_samples(bench: Bench) -> Breach | None:
    bench.require_own_scales()
    batch = _batch(bench)
    whole, pair = bench.run(batch.sample.feed), bench.run(batch.pair)
    axes = {each: at for each in bench.outputs if (at := _batch_axis(whole[each], pair[each])) is not None}
    if not axes:
        raise UntestedError("no output has a row for each sample")
    for variant in _variants(batch):
        got = bench.run(variant.feed)
        if change := worst(
            _change(bench, each, whole[each], got[each], axes[each], variant) for each in axes
        ):
            return _located(bench, batch, variant, change)
    return None


def _batch(bench: Bench) -> _Batch:
    """A first axis can also be time, or the nodes of a graph, so it takes evidence."""
    results = [info.shape for info in bench.analysis.main.outputs]
    guessed = [axis for axis in bench.axes.values() if bench.generator.is_batch(axis)]
    if not (axis := next((each for each in guessed if each.is_surely_batch(results)), None)):
        raise UntestedError("no dynamic axis is known to be a batch")
    labels = [each.label for each in guessed if each is axis or is_generated(each.name)]
    sample, other, smaller = (
        bench.generator.sample(dict.fromkeys(labels, size), seed=seed)
        for size, seed in ((_SIZE, 0), (_SIZE, 1), (len(_PAIR), 0))
    )
    if not (sample and other and smaller):
        raise UntestedError(f"the model does not take batches of {len(_PAIR)} and {_SIZE}")
    moving = [
        each for each in bench.axes.values() if sample.sizes.get(each.label) != smaller.sizes.get(each.label)
    ]
    places = {name: at for each in moving for name, at in places_of(each).items() if name in sample.feed}
    if any(_batch_axis(sample.feed[name], smaller.feed[name]) != at for name, at in places.items()):
        raise UntestedError("an input does not have one row for each sample")
    return _Batch(axis, sample, other.feed, places)


def _batch_axis(whole: Any, pair: Any) -> int | None:
    match differing_axes(whole, pair):
        case [at] if (whole.shape[at], pair.shape[at]) == (_SIZE, len(_PAIR)):
            return at
    return None


def _change(bench: Bench, value: Value, whole: Any, got: Any, axis: int, variant: _Variant) -> Change | None:
    if differing_axes(whole, got) not in ([], [axis]):
        return None  # it is padded to what the longest sample needs
    return bench.change(value, whole[along(axis, variant.row)], got[along(axis, variant.new_row)])


def _located(bench: Bench, batch: _Batch, variant: _Variant, change: Change) -> Breach:
    layouts = Samples(bench.analysis.main, batch.axis.symbol).follow().layouts

    def is_broken(value: Value, arrays: Sequence[Any]) -> bool | None:
        whole, got, pair = arrays
        if (axis := _batch_axis(whole, pair)) is not None:
            return bool(_change(bench, value, whole, got, axis, variant))
        # The samples are merged with another axis, or reduced to one number.
        is_mixed = isinstance(layouts.get(value), Unproved) and bench.change(value, whole, got)
        return True if is_mixed else None

    origin = bench.origin(
        [batch.sample.feed, variant.feed, batch.pair], change.output, is_broken, batch.places
    )
    text = f"{label_of(origin)} {variant.fault}: {change} {variant.when}, {occasion(batch.sample)}."
    is_recurrent = getattr(origin, "op_type", "") in ("LSTM", "GRU", "RNN")
    return Breach(origin, text, "Construct the layer with batch_first=True." if is_recurrent else None)
