"""Faults in trees, labels and coefficients, which the analysis finds as it works out the outputs."""

from onnx_doctor.lint.subjects import report_faults

report_faults(
    "tree-array-length-mismatch",
    "broken-tree",
    "tree-feature-out-of-range",
    "tree-target-out-of-range",
    "label-count-mismatch",
    "coefficient-count-mismatch",
    "duplicate-label",
)
