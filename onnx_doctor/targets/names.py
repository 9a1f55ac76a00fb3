"""The targets that a user can name."""

from collections.abc import Iterable

from onnx_doctor.targets.cuda.target import OnnxRuntimeCuda
from onnx_doctor.targets.onnxruntime.target import OnnxRuntimeCpu
from onnx_doctor.targets.openvino.target import OpenVino
from onnx_doctor.targets.target import Target, TargetError
from onnx_doctor.targets.tensorrt.target import TensorRt
from onnx_doctor.targets.web.target import OnnxRuntimeWeb
from onnx_doctor.targets.web.webgpu import OnnxRuntimeWebGpu
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import listing, quote

TARGETS: dict[str, type[Target]] = {
    each.name: each
    for each in (OnnxRuntimeCpu, OnnxRuntimeCuda, OnnxRuntimeWeb, OnnxRuntimeWebGpu, OpenVino, TensorRt)
}


def parse_target(text: str) -> Target:
    """From `NAME` or `NAME@VERSION`."""
    name, at, version = text.strip().partition("@")
    if name.lower() not in TARGETS:
        hint = did_you_mean(name, TARGETS) or f" The targets are {listing(TARGETS)}."
        raise TargetError(f"{quote(name)} is no target.{hint}")
    return TARGETS[name.lower()](version if at else None)


def parse_targets(texts: Iterable[str]) -> tuple[Target, ...]:
    """Each once; `all` is every one. Raises `TargetError` for a name or version that is not on record."""
    given = [texts] if isinstance(texts, str) else texts
    names = (name for text in given for name in (TARGETS if text == "all" else [text]))
    return tuple({target.label: target for target in map(parse_target, names)}.values())
