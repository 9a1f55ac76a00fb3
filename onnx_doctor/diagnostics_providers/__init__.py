"""The built-in providers, one per rule family. A family's checks are imported when one of them runs."""

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.context import Options

__all__ = [
    "OnnxRuntimeCompatibilityLinter",
    "OnnxSpecProvider",
    "ProtobufProvider",
    "SimplificationProvider",
    "SparsityAnalyzer",
]


class FileProvider(BuiltinProvider):
    """The file is not a readable model, or could not be checked in full."""

    family = "FILE"
    _checks = f"{__name__}.files"


class OnnxSpecProvider(BuiltinProvider):
    """The specification: structure, schemas, attributes, functions, control flow, external data."""

    family = "ONNX"
    _checks = f"{__name__}.onnx_spec"


class ProtobufProvider(BuiltinProvider):
    """The protobuf encoding of tensors and attributes."""

    family = "PB"
    _checks = f"{__name__}.protobuf"


class TypeProvider(BuiltinProvider):
    """Types of operands, and declared against inferred types."""

    family = "TYPE"
    _checks = f"{__name__}.types"


class ShapeProvider(BuiltinProvider):
    """Shapes and dynamic axes."""

    family = "SHAPE"
    _checks = f"{__name__}.shapes"


class QuantizationProvider(BuiltinProvider):
    """Scales and zero points."""

    family = "QNT"
    _checks = f"{__name__}.quantization"


class MachineLearningProvider(BuiltinProvider):
    """The operators of `ai.onnx.ml`."""

    family = "ML"
    _checks = f"{__name__}.ml"


class NumericsProvider(BuiltinProvider):
    """Numerical hazards."""

    family = "NUM"
    _checks = f"{__name__}.numerics"
    needs_weights = frozenset({"nan-weights", "infinite-weights", "subnormal-weights"})
    """The rules that are silent without `Options.weights`."""


class SimplificationProvider(BuiltinProvider):
    """Things to remove."""

    family = "SIM"
    _checks = f"{__name__}.simplification"


class MetadataProvider(BuiltinProvider):
    """Interface and metadata hygiene."""

    family = "META"
    _checks = f"{__name__}.metadata"


class OnnxRuntimeCompatibilityLinter(BuiltinProvider):
    """Whether ONNX Runtime loads the model.

    `execution_provider` defaults to the CPU's, and `version` to that of the installed runtime, else the
    newest known. Raises `ValueError` if there are no facts about that pair.
    """

    family = "ORT"
    _checks = f"{__name__}.onnxruntime"

    def __init__(self, execution_provider: str | None = None, *, version: str | None = None) -> None:
        super().__init__()
        self.execution_provider = execution_provider
        self.version = version
        if execution_provider or version:
            from onnx_doctor.targets.onnxruntime.target import OnnxRuntime

            options = self.configure(Options())
            OnnxRuntime(options.ort_version, options.ort_provider).describe()

    def configure(self, options: Options) -> Options:
        return options._replace(
            ort_version=self.version or options.ort_version,
            ort_provider=self.execution_provider or options.ort_provider,
        )


class SparsityAnalyzer(BuiltinProvider):
    """Tensors that are mostly zeros."""

    family = "SP"
    _checks = f"{__name__}.sparsity"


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
        SparsityAnalyzer(),
    ]
