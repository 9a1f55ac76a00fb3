"""Facts that differ from one call of a function to another. See `Call` in `static/facts.d.ts`."""

from collections.abc import Callable
from typing import Any

from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.viewer.structure import Json


def by_call(analysis: Analysis, inspector: Inspector, own: Callable[[Frame], dict[int, Any]]) -> list[Json]:
    """A record per frame, the main graph's first. None at all if every graph has but one."""
    if all(len(frames) == 1 for frames in analysis.frames.values()):
        return []
    numbers = {frame: at for at, frame in enumerate(f for frames in analysis.frames.values() for f in frames)}
    return [
        {
            "own": own(frame) if len(analysis.frames[frame.graph]) > 1 else {},
            "inner": {
                f"{inspector.node_ids[node]} {inspector.graph_ids[inner.graph]}": numbers[inner]
                for node, frames in frame.inner.items()
                for inner in frames
            },
        }
        for frame in numbers
    ]
