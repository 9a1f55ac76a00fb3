"""What a token costs, for a decoder that takes a KV cache."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from onnx_doctor.analysis.algebra.input_axes import Axis, input_axes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.assumed_sizes import costed_at, input_symbols
from onnx_doctor.analysis.cost.memory import bytes_of
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.index_inputs import index_inputs
from onnx_doctor.analysis.sizes.solver import solve
from onnx_doctor.model.index import Value

_USUAL_CONTEXT = 2048
_ENDLESS = 1 << 26


def language_model(analysis: Analysis, parameter_bytes: int) -> dict[str, Any] | None:
    """None for any other model."""
    model, bindings = analysis.model, analysis.bindings
    if not any(_growing(axis) for axis in input_axes(model).values()):
        return None
    given = bindings.sizes(model)
    decoder = _Decoder(analyse(model, Bindings(values=bindings.values)) if given else analysis, given)
    greatest = decoder.greatest_context()
    context = decoder.given_context or min(greatest or _USUAL_CONTEXT, _USUAL_CONTEXT)
    prefill_flops, prefill_bytes = decoder.cost(0, context)
    decode_flops, decode_bytes = decoder.cost(context - 1, 1)
    return {
        "kv_bytes_per_token": decoder.bytes_per_token(),
        "max_context": greatest,
        "context": context,
        "prefill_flops": prefill_flops,
        "decode_flops": decode_flops,
        "prefill_memory_bytes": prefill_bytes and prefill_bytes + parameter_bytes,
        "decode_memory_bytes": decode_bytes and decode_bytes + parameter_bytes,
    }


def _growing(axis: Axis) -> list[Value]:
    """The caches that each step lengthens along this axis. That of a cross-attention is only read."""
    values = (port.value for port, _ in axis.places if port.value and not axis.least)
    return [
        value
        for value in values
        if any(node.op_type == "Concat" or node.op_type.endswith("Attention") for node in value.consumers)
    ]


class _Decoder:
    def __init__(self, analysis: Analysis, given: dict[str, int]) -> None:
        self._analysis, self._solver = analysis, solve(analysis)
        axes = analysis.axes
        self._sizes = input_symbols(analysis) | given
        self._pasts = [name for name, axis in axes.items() if _growing(axis)]
        self._caches = {value for name in self._pasts for value in _growing(axes[name])}
        lengths = [name for name, axis in axes.items() if axis.least and not axis.is_batch]
        # The new tokens lie along the axis that the logits have too.
        logits = analysis.main.outputs[0].shape if analysis.main.outputs else None
        self._tokens = [name for name in lengths if axes[name].symbol in (logits or ())][:1]
        self._masks = [
            name
            for name in lengths
            if name not in self._tokens and all("mask" in port.name.lower() for port, _ in axes[name].places)
        ]
        whole = [given[name] for name in self._masks if name in given]
        parts = [given.get(names[0], 0) for names in (self._pasts, self._tokens) if names]
        self.given_context = max([sum(parts), *whole])

    def _point(self, past: int, tokens: int) -> dict[str, int] | None:
        """Sizes for one step. None if the model does not take them."""
        chosen = (
            dict.fromkeys(self._pasts, past)
            | dict.fromkeys(self._tokens, tokens)
            | dict.fromkeys(self._masks, past + tokens)
        )
        point = self._solver.with_followers(self._sizes | chosen) | chosen
        return point if (self._tokens or tokens == 1) and self._solver.takes(point) else None

    def bytes_per_token(self) -> int | None:
        """For one sequence."""
        batches = [name for name, axis in self._analysis.axes.items() if axis.is_batch]
        sizes = self._sizes | dict.fromkeys(batches + self._pasts, 1)
        parts = [bytes_of(self._analysis.info(value), sizes) for value in self._caches]
        return None if None in parts else sum(filter(None, parts))

    def greatest_context(self) -> int | None:
        """Positions that are an input are limited by their table, and not by any size."""
        lookups = index_inputs(self._analysis)
        limits = [each.rows for name, each in lookups.items() if "position" in name.lower()]
        if self._point(1, 1) and not self._point(_ENDLESS, 1):
            limits.append(bisect_left(range(_ENDLESS), True, 1, key=lambda past: not self._point(past, 1)))
        return min(limits, default=None)

    def cost(self, past: int, tokens: int) -> tuple[int | None, int | None]:
        """The FLOPs of a step, and the most bytes that its activations and both caches take."""
        if (point := self._point(past, tokens)) is None:
            return None, None
        costs, memory = costed_at(self._analysis, point)
        return costs.total.flops.number, memory.peak(point, kept=self._caches)
