"""The `ORT` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider
from onnx_doctor.lint.context import Options


class OnnxRuntimeCompatibilityLinter(BuiltinProvider):
    """Whether ONNX Runtime loads the model.

    `execution_provider` defaults to the CPU's, and `version` to that of the installed runtime, else the
    newest known. Raises `ValueError` if there are no facts about that pair.
    """

    family = "ORT"

    def __init__(self, execution_provider: str | None = None, *, version: str | None = None) -> None:
        super().__init__()
        self.execution_provider = execution_provider
        self.version = version
        if execution_provider or version:
            from onnx_doctor.diagnostics_providers.onnxruntime.runtime.target import resolve

            options = self.configure(Options())
            resolve(options.ort_version, options.ort_provider)

    def configure(self, options: Options) -> Options:
        return options._replace(
            ort_version=self.version or options.ort_version,
            ort_provider=self.execution_provider or options.ort_provider,
        )
