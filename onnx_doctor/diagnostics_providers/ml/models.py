"""Faults in trees, labels and coefficients, which the analysis finds as it works out the outputs."""

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.lint.subjects import report_faults

report_faults(
    FaultKind.TREE_ARRAY_LENGTH_MISMATCH,
    FaultKind.BROKEN_TREE,
    FaultKind.TREE_FEATURE_OUT_OF_RANGE,
    FaultKind.TREE_TARGET_OUT_OF_RANGE,
    FaultKind.LABEL_COUNT_MISMATCH,
    FaultKind.COEFFICIENT_COUNT_MISMATCH,
    FaultKind.DUPLICATE_LABEL,
)
