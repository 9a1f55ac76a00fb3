"""The targets that a user can name."""

from collections.abc import Iterable

from onnx_doctor.targets.onnxruntime.release import TITLE
from onnx_doctor.targets.onnxruntime.tolerance import TOLERANCE, WEB_TOLERANCE
from onnx_doctor.targets.opencv.tolerance import TOLERANCE as OPENCV_TOLERANCE
from onnx_doctor.targets.openvino.tolerance import TOLERANCE as OPENVINO_TOLERANCE
from onnx_doctor.targets.target import Target, TargetError
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import listing, quote

_ROWS = (
    Target(
        name="onnxruntime",
        title=TITLE,
        table="onnxruntime/table.json",
        module="onnxruntime.refusals",
        verified="Compared with the sessions that the Linux x86-64 wheels create and run.",
        tolerance=TOLERANCE,
    ),
    Target(
        name="onnxruntime-cuda",
        title=TITLE,
        table="cuda/table.json",
        module="cuda.refusals",
        verified="Compared with where onnxruntime-gpu places nodes, on stand-ins for CUDA. No GPU was used.",
        tolerance=TOLERANCE,
    ),
    Target(
        name="onnxruntime-web",
        title="onnxruntime-web",
        table="web/webgpu_table.json",  # one npm package holds both builds
        module="web.wasm",
        verified="Compared with the sessions that its WebAssembly build creates and runs in Chromium.",
        tolerance=WEB_TOLERANCE,
    ),
    Target(
        name="onnxruntime-webgpu",
        title="onnxruntime-web",
        table="web/webgpu_table.json",
        module="web.webgpu",
        verified="Compared with its runs in Chromium, on a software adapter. No GPU was used.",
        tolerance=WEB_TOLERANCE,
    ),
    Target(
        name="onnxruntime-coreml",
        title=f"CoreML in {TITLE}",
        table="providers/coreml_table.json",
        module="providers.coreml",
        verified="Not tested against CoreML. Read from the provider's source, so warnings only.",
        untested_on="CoreML",
    ),
    Target(
        name="onnxruntime-directml",
        title=f"DirectML in {TITLE}",
        table="providers/directml_table.json",
        module="providers.directml",
        verified="Not tested against DirectML. Read from the provider's source, so warnings only.",
        untested_on="DirectML",
    ),
    Target(
        name="onnxruntime-qnn",
        title=f"QNN in {TITLE}",
        table="providers/qnn_table.json",
        module="providers.qnn",
        verified="Not tested against QNN. Read from the provider's source, so warnings only.",
        untested_on="QNN",
    ),
    Target(
        name="openvino",
        title="OpenVINO",
        table="openvino/table.json",
        module="openvino.refusals",
        verified="Compared with the models that it compiles and runs on an x86-64 CPU.",
        tolerance=OPENVINO_TOLERANCE,
    ),
    Target(
        name="opencv",
        title="OpenCV",
        table="opencv/table.json",
        module="opencv.refusals",
        verified="Compared with the models that `cv2.dnn` reads and runs on an x86-64 CPU.",
        tolerance=OPENCV_TOLERANCE,
    ),
    Target(
        name="tensorrt",
        title="TensorRT",
        table="tensorrt/table.json",
        module="tensorrt.refusals",
        verified="Not tested against TensorRT. Read from its parser's documentation, so warnings only.",
        untested_on="TensorRT",
    ),
)
TARGETS = {each.name: each for each in _ROWS}
"""Each at its newest version."""


def parse_target(text: str) -> Target:
    """From `NAME` or `NAME@VERSION`."""
    name, at, version = text.strip().partition("@")
    if name.lower() not in TARGETS:
        hint = did_you_mean(name, TARGETS) or f" The targets are {listing(TARGETS)}."
        raise TargetError(f"{quote(name)} is no target.{hint}")
    return TARGETS[name.lower()].at(version if at else None)


def parse_targets(texts: Iterable[str]) -> tuple[Target, ...]:
    """Each once; `all` is every one. Raises `TargetError` for a name or version that is not on record."""
    given = [texts] if isinstance(texts, str) else texts
    names = (name for text in given for name in (TARGETS if text == "all" else [text]))
    return tuple({target.label: target for target in map(parse_target, names)}.values())
