"""The built-in providers, one per rule family. A check is imported when a model needs it."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import ClassVar

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import Rule
from onnx_doctor.targets.target import Target

__all__ = [
    "FileProvider",
    "MachineLearningProvider",
    "MetadataProvider",
    "NumericsProvider",
    "OnnxRuntimeCompatibilityLinter",
    "OnnxRuntimeCudaLinter",
    "OnnxRuntimeWebGpuLinter",
    "OnnxRuntimeWebLinter",
    "OnnxSpecProvider",
    "OpenVinoLinter",
    "ProtobufProvider",
    "QuantizationProvider",
    "RunProvider",
    "ShapeProvider",
    "SimplificationProvider",
    "SparsityAnalyzer",
    "TensorRtLinter",
    "TypeProvider",
    "default_providers",
]


class FileProvider(BuiltinProvider):
    """The file is not a readable model, or could not be checked in full."""

    family = "FILE"


class OnnxSpecProvider(BuiltinProvider):
    """The specification: structure, schemas, attributes, functions, control flow, external data."""

    family = "ONNX"
    needs_weights = frozenset({"external-data-checksum-mismatch", "external-data-all-zeros"})


class ProtobufProvider(BuiltinProvider):
    """The protobuf encoding of tensors and attributes."""

    family = "PB"


class TypeProvider(BuiltinProvider):
    """Types of operands, and declared against inferred types."""

    family = "TYPE"


class ShapeProvider(BuiltinProvider):
    """Shapes and dynamic axes."""

    family = "SHAPE"


class QuantizationProvider(BuiltinProvider):
    """Scales and zero points."""

    family = "QNT"
    needs_weights = frozenset({"outlier-empties-weight"})


class MachineLearningProvider(BuiltinProvider):
    """The operators of `ai.onnx.ml`."""

    family = "ML"


class NumericsProvider(BuiltinProvider):
    """Numerical hazards."""

    family = "NUM"
    needs_weights = frozenset({"nan-weights", "infinite-weights", "subnormal-weights", "clamped-weights"})
    """The rules that are silent without `Options.weights`."""


class SimplificationProvider(BuiltinProvider):
    """Things to remove."""

    family = "SIM"


class MetadataProvider(BuiltinProvider):
    """Interface and metadata hygiene."""

    family = "META"


class OnnxRuntimeCompatibilityLinter(BuiltinProvider):
    """Whether ONNX Runtime, or another target, runs the model.

    `execution_provider` defaults to the CPU's, and `version` to that of the installed runtime, else the
    newest known. Raises `ValueError` if there are no facts about that pair.
    """

    family = "ORT"

    def __init__(self, execution_provider: str | None = None, *, version: str | None = None) -> None:
        super().__init__()
        self.execution_provider = execution_provider
        self.version = version
        if target := self._target():
            target.describe()

    def _target(self) -> Target | None:
        if not (self.version or self.execution_provider):
            return None
        from onnx_doctor.targets.ort_option.target import OnnxRuntime

        return OnnxRuntime(self.version, self.execution_provider or OnnxRuntime.provider)

    def _run(self, context: Context, rules: Iterable[Rule]) -> Iterator[Finding]:
        target = self._target()
        return super()._run(context.for_targets(target) if target else context, rules)


class _TargetLinter(OnnxRuntimeCompatibilityLinter):
    """`version` defaults to the newest on record. Raises `ValueError` for one that is not on record."""

    _name: ClassVar[str]

    def __init__(self, *, version: str | None = None) -> None:
        super().__init__(version=version)

    def _target(self) -> Target:
        from onnx_doctor.targets.names import TARGETS

        return TARGETS[self._name].at(self.version)


class OnnxRuntimeCudaLinter(_TargetLinter):
    """What `--target onnxruntime-cuda` finds."""

    _name = "onnxruntime-cuda"


class OnnxRuntimeWebLinter(_TargetLinter):
    """What `--target onnxruntime-web` finds."""

    _name = "onnxruntime-web"


class OnnxRuntimeWebGpuLinter(_TargetLinter):
    """What `--target onnxruntime-webgpu` finds."""

    _name = "onnxruntime-webgpu"


class OpenVinoLinter(_TargetLinter):
    """What `--target openvino` finds."""

    _name = "openvino"


class TensorRtLinter(_TargetLinter):
    """What `--target tensorrt` finds."""

    _name = "tensorrt"


class RunProvider(BuiltinProvider):
    """What shows when the model is run, with `--run`."""

    family = "RUN"


class SparsityAnalyzer(BuiltinProvider):
    """Tensors that are mostly zeros."""

    family = "SP"


def builtin_providers() -> list[BuiltinProvider]:
    return [
        FileProvider(),
        OnnxSpecProvider(),
        ProtobufProvider(),
        TypeProvider(),
        ShapeProvider(),
        QuantizationProvider(),
        MachineLearningProvider(),
        NumericsProvider(),
        SimplificationProvider(),
        MetadataProvider(),
        OnnxRuntimeCompatibilityLinter(),
        RunProvider(),
        SparsityAnalyzer(),
    ]


def default_providers() -> list[DiagnosticsProvider]:
    """New instances of the providers that run unless others are asked for."""
    return [each for each in builtin_providers() if any(rule.default_enabled for rule in each.rules)]


@cache
def load_plugins(references: tuple[str, ...] = ()) -> Plugins:
    """The built-in providers, the installed ones, and those given as `module:Class`."""
    plugins = Plugins(sorted(builtin_providers(), key=lambda provider: provider.family))
    plugins.discover(references)
    return plugins
