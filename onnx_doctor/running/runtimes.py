"""The runtimes that `--runtime` can name."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from onnx_doctor.running.errors import RunError
from onnx_doctor.text.wording import listing, quote

_CPU = "CPUExecutionProvider"


class Runtime(NamedTuple):
    label: str
    package: str = "onnxruntime"
    provider: str = _CPU
    optimizes: bool = True
    config: tuple[tuple[str, str], ...] = ()
    """Entries for ONNX Runtime's session."""

    @property
    def hides_rounding(self) -> bool:
        """Whether it computes 16-bit floats in float32, and hands the results on without rounding them."""
        return self.package == "onnxruntime" and self.provider == _CPU

    def require_installed(self) -> None:
        if find_spec(self.package) is None:
            raise RunError(
                f"This needs {self.package}, which is not installed. Run `pip install {self.package}`."
            )


USUAL = Runtime("ONNX Runtime")
PLAIN = Runtime("ONNX Runtime without its optimizer", optimizes=False)
"""It runs each node as the file has it, so that the parts of a model give what the whole does."""
NAMED = {
    "onnxruntime": USUAL,
    "onnxruntime-unoptimized": PLAIN,
    "openvino": Runtime("OpenVINO", "openvino"),
    "onnx": Runtime("onnx's evaluator", "onnx"),
}


def runtime_named(name: str, providers: Callable[[], list[str]]) -> Runtime:
    """`providers` lists those of the installed ONNX Runtime, which go by such names as `cuda`."""
    if runtime := NAMED.get(name.lower()):
        return runtime
    installed = {_short(provider): provider for provider in providers()}
    if (provider := installed.get(_short(name))) is None:
        names = listing([*NAMED, *(each for each in installed if each not in NAMED)], "or", most=30)
        raise RunError(f"No runtime named {quote(name)} is installed. Choose {names}.")
    return USUAL if provider == _CPU else Runtime(provider, provider=provider)


def _short(provider: str) -> str:
    return provider.lower().removeprefix("onnxruntime-").removesuffix("executionprovider")
