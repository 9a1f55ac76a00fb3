"""The frames of an analysis, in the order in which their costs add up."""

from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.ordering import components


def innermost_first(analysis: Analysis) -> list[Frame]:
    """Every frame once, after the frames of its calls and subgraphs."""
    frames = [frame for frames in analysis.frames.values() for frame in frames]
    groups = components(frames, lambda frame: [each for inner in frame.inner.values() for each in inner])
    return [frame for group in groups for frame in group]
