"""The same inputs give the same outputs: in another run, and with the runtime's optimizer."""

import math
from collections.abc import Sequence
from contextlib import suppress

from onnx_doctor.analysis.structure.usage import sources
from onnx_doctor.running.blame.origin import Parting, between_runtimes
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.samples import Sample
from onnx_doctor.running.programs import Programs
from onnx_doctor.running.properties.bench import Bench, Breach, Change, Results, label_of, worst
from onnx_doctor.running.properties.runs import occasion
from onnx_doctor.running.rounding import random_nodes
from onnx_doctor.running.runtimes import PLAIN, USUAL
from onnx_doctor.text.wording import printable

_DRAWS = 24
"""A branch that is dropped for one sample in ten is then missed once in 200 times, in a batch of two."""
_PRECISE = USUAL._replace(config=(("session.x64quantprecision", "1"),))
_FOR_SATURATION = (
    "Sums of uint8 times int8 saturate on x86 processors without VNNI, such as this one. Quantize with "
    "reduce_range=True or with uint8 weights, or set the session's entry session.x64quantprecision to 1."
)


def _change(bench: Bench, expected: Results, got: Results) -> Change | None:
    return worst(bench.change(output, expected[output], got[output]) for output in bench.outputs)


def unrepeatable(bench: Bench, samples: Sequence[Sample]) -> Breach | None:
    """All runs are in one loaded model, since a fresh one may repeat its draws."""
    sample, drawing = samples[0], random_nodes(bench.analysis)
    first = bench.run(sample.feed)
    changes = (_change(bench, first, bench.run(sample.feed)) for _ in range(_DRAWS if drawing else 1))
    if not (change := next(filter(None, changes), None)):
        return None
    effect = f"{change} between two runs on the same inputs, {occasion(sample)}"
    behind = sources([change.output])
    if node := next((each for each in drawing if not behind.isdisjoint(each.outputs)), None):
        return Breach(node, f"{node.label} draws random numbers, and {effect}.")
    origin = bench.origin(
        [sample.feed] * 2, change.output, lambda value, pair: bool(bench.change(value, *pair))
    )
    cure = "Nothing in the model is random, so look for a scatter that writes twice to one place."
    return Breach(origin, f"{label_of(origin)} gives another result each time, and {effect}.", cure)


def changed_by_optimizer(bench: Bench, samples: Sequence[Sample]) -> Breach | None:
    for sample in samples:
        expected = bench.run_on(PLAIN, sample.feed)
        try:
            got = bench.run_on(USUAL, sample.feed)
        except ModelError as error:
            fails = "does not load" if error.is_at_load else f"fails {occasion(sample)}"
            text = f"The model {fails} with ONNX Runtime's optimizer, and runs without it"
            return Breach(bench.model, f"{text}: {printable(error.reason)}")
        if (change := _change(bench, expected, got)) and (found := _located(bench, sample, expected, change)):
            return found
    return None


def _located(bench: Bench, sample: Sample, expected: Results, change: Change) -> Breach | None:
    is_quantized = bench.programs.is_quantized
    saturates = is_quantized and not _change(bench, expected, bench.run_on(_PRECISE, sample.feed))
    parting = _parting(bench, sample, change)
    if is_quantized and not (saturates or parting):
        return None  # the last bit of a float tips a rounding over, and that grows from layer to layer
    subject, what = (parting.nodes[-1], parting.what) if parting else (change.output, "the result")
    text = f"ONNX Runtime's optimizer alters {what}, and {change} {occasion(sample)}."
    return Breach(subject, text, _FOR_SATURATION if saturates else None)


def _parting(bench: Bench, sample: Sample, change: Change) -> Parting | None:
    """The nodes that differ by themselves."""
    programs, min_snr = Programs(bench.analysis, rounds=False), -20 * math.log10(bench.tolerance)
    with suppress(ModelError):
        found = between_runtimes(
            programs, bench.runner, (PLAIN, USUAL), sample.feed, change.output, min_snr, lambda: None
        )
        return found if found and found.is_isolated else None
    return None
