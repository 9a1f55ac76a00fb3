"""Limits of interpolation."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.geometry import resize_scales
from onnx_doctor.targets.onnxruntime.limits.registry import limit
from onnx_doctor.targets.target import Failure, Refusal

_SPLIT_IT = "Resize in several steps, or transpose the resized axes to the end."
_FIXED_AXES: dict[str, dict[int, list[tuple[int, ...]]]] = {
    "linear": {2: [()], 3: [()], 4: [(0, 1), (0, 3)], 5: [(0, 1)]},
    "cubic": {2: [()], 4: [(0, 1), (0, 3)]},
}
"""By mode and rank, the choices of axes that must keep their size."""
_WHAT_WORKS = {
    "linear": "rank 2 or 3, the spatial axes of NCHW or NHWC, or the last three of five axes",
    "cubic": "rank 2, or the spatial axes of NCHW or NHWC",
}


@limit("Resize")
def filter_options(op: Op) -> Iterator[Refusal]:
    mode, antialias = op.attribute("mode"), op.attribute("antialias")
    if antialias and mode == "nearest":
        yield Refusal("has antialias in nearest mode, which {runtime} refuses.", "Drop `antialias`.")
    elif op.attribute("exclude_outside") and mode in ("nearest", "linear") and not antialias:
        text = f"has exclude_outside in {mode} mode, but {{runtime}} takes it only with cubic or antialias."
        yield Refusal(text, "Drop `exclude_outside`.")


@limit("Resize", "Upsample")
def interpolated_axes(op: Op) -> Iterator[Refusal]:
    mode = op.attribute("mode")
    scales = resize_scales(op)
    if mode not in _FIXED_AXES or not scales:
        return
    fails: Failure = "run" if op.has("sizes") else "load"
    choices = _FIXED_AXES[mode].get(len(scales), [])
    fitting = [axes for axes in choices if all(scales[axis] in (1, None) for axis in axes)]
    scaled = [axis for axis, scale in enumerate(scales) if scale not in (1, None)]
    start = f"interpolates the axes {scaled} of {len(scales)} in {mode} mode"
    if not fitting:
        yield Refusal(f"{start}, but {{runtime}} only takes {_WHAT_WORKS[mode]}.", _SPLIT_IT, fails)
    elif mode == "cubic" and fitting == [(0, 3)] and not op.attribute("antialias"):
        if any(scale is not None and scale < 1 for scale in scales):
            yield Refusal(f"{start}, but {{runtime}} shrinks NHWC only with antialias.", _SPLIT_IT, fails)
        else:
            yield Refusal(f"{start}, but {{runtime}} only takes NCHW.", _SPLIT_IT, fails, lifted=(1, 22))


@limit("GridSample")
def grid_rank(op: Op) -> Iterator[Refusal]:
    rank = op.input(0).rank
    if rank not in (None, 4, 5):
        yield Refusal(f"has the input {op.label(0)}, but {{runtime}} needs rank 4 or 5.", fails="run")
    elif rank == 5 and op.attribute("mode") == "cubic":
        yield Refusal("samples a volume in cubic mode, which {runtime} does for images only.", fails="run")
