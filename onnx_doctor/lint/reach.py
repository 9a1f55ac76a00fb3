"""Which evaluations of a scope a run gets to."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from onnx_doctor.lint.context import Context

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.frames import Frame


def frames_reached(context: Context, enters: Callable[[Frame], object]) -> set[Frame]:
    """The main frame, and those that it leads to through frames that `enters` accepts."""
    reached = {context.analysis.main}
    waiting = list(reached)
    while waiting:
        inner = {frame for frames in waiting.pop().inner.values() for frame in frames if enters(frame)}
        waiting += inner - reached
        reached |= inner
    return reached


def unconditional_frames(context: Context) -> set[Frame]:
    """The frames that no branch guards. A failure in one of them fails every run."""
    return frames_reached(context, lambda frame: frame.runs)
