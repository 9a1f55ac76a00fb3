"""The most memory that a run's activations take at one time."""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import cache

from onnx_doctor.analysis.algebra.dims import substitute
from onnx_doctor.analysis.inference.frames import Frame, innermost_first
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.lifetimes import lifetimes
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.dtypes import packed_bytes
from onnx_doctor.model.index import Node, Value


class _Unsized(Exception):
    """An activation's size is no known number."""


class Memory:
    """Nodes run in order, no buffer is shared, and a value is freed after its last reader."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._tags = value_tags(analysis.model)
        self._frames = [frame for frame in innermost_first(analysis.main) if frame in analysis.live]
        self._steps = cache(lifetimes)

    def peak(self, sizes: Mapping[str, int] | None = None, *, kept: Container[Value] = ()) -> int | None:
        """In bytes. `sizes` stand in for open symbols. The caller holds on to the inputs in `kept`."""
        peaks: dict[Frame, int] = {}
        size_of = cache(lambda info: _known_bytes(info, sizes or {}))
        try:
            for frame in self._frames:
                peaks[frame] = self._peak(frame, peaks, size_of, kept)
        except _Unsized:
            return None
        return peaks[self._analysis.main]

    def _peak(
        self, frame: Frame, peaks: dict[Frame, int], size_of: Callable[[Info], int], kept: Container[Value]
    ) -> int:
        held: dict[Value, int] = {}

        def hold(values: Iterable[Value | None]) -> int:
            total = 0
            for value in values:
                if value and value.initializer is None and self._tags.get(value) != "constant":
                    size = held[value] = size_of(frame.info(value))
                    total += size
            return total

        # The inputs of a body or a function are its owner's operands, which are counted there.
        peak = live = hold(port.value for port in frame.graph.inputs) if frame.graph.is_main else 0
        for node, step in self._steps(frame.graph).items():
            results = hold(node.outputs)
            peak = max(peak, live + _while_running(frame, node, results, peaks))
            live += results
            for value in step.released + step.unused + step.inputs:
                live -= 0 if value in kept else held.pop(value, 0)
        return peak


def _while_running(frame: Frame, node: Node, results: int, peaks: dict[Frame, int]) -> int:
    if not (node.function or node.subgraphs):
        return results
    if not frame.inner.get(node):
        raise _Unsized
    inside = max(peaks.get(inner, 0) for inner in frame.inner[node])
    # A call or a branch hands its results over. A loop keeps them while its body runs again.
    return max(inside, results) if node.function or node.is_op("If") else inside + results


def bytes_of(info: Info, sizes: Mapping[str, int]) -> int | None:
    size = substitute(info.size, sizes)
    return packed_bytes(info.dtype, size) if isinstance(size, int) and size >= 0 else None


def _known_bytes(info: Info, sizes: Mapping[str, int]) -> int:
    if (nbytes := bytes_of(info, sizes)) is None:
        raise _Unsized
    return nbytes
