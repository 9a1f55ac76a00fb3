"""Scales, zero points and packed weights that do not fit their tensor."""

from onnx_doctor.lint.subjects import report_faults

report_faults(
    "scale-shape-mismatch", "zero-point-shape-mismatch", "invalid-block-size", "packed-weight-mismatch"
)
