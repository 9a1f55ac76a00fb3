"""The `NUM` rules."""

from onnx_doctor.lint.builtin import BuiltinProvider


class NumericsProvider(BuiltinProvider):
    """Numerical hazards."""

    family = "NUM"
    needs_weights = frozenset({"nan-weights", "infinite-weights", "subnormal-weights"})
    """The rules that are silent without `Options.weights`."""
