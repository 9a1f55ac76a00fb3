"""The `ML` rules: trees, labels and fitted numbers."""

import math
from collections.abc import Iterator

from onnx_doctor.lint.checks import check, nodes
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import quote

_LINEAR = ("coefficients", "intercepts")
_SUPPORT_VECTORS = ("coefficients", "support_vectors", "rho", "kernel_params")
_FITTED = {
    "Scaler": ("offset", "scale"),
    "LinearClassifier": _LINEAR,
    "LinearRegressor": _LINEAR,
    "SVMClassifier": _SUPPORT_VECTORS,
    "SVMRegressor": _SUPPORT_VECTORS,
    "TreeEnsembleClassifier": ("class_weights", "base_values"),
    "TreeEnsembleRegressor": ("target_weights", "base_values"),
}
"""Thresholds and lookup keys are left out: there, NaN and infinity have a meaning."""


@check("non-finite-parameter", on=nodes(*_FITTED, domain="ai.onnx.ml"))
def non_finite_parameter(node: Node) -> Iterator[Finding]:
    for name in _FITTED[node.op_type]:
        numbers = node.attributes[name].proto.floats if name in node.attributes else ()
        if not math.isfinite(sum(numbers)):
            index = next(index for index, number in enumerate(numbers) if not math.isfinite(number))
            yield Finding(node, f"{node.label} has {numbers[index]} at index {index} of {quote(name)}.")
            return
