"""Scales, zero points and packed weights that do not fit their tensor."""

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.lint.subjects import report_faults

report_faults(
    FaultKind.SCALE_SHAPE_MISMATCH,
    FaultKind.ZERO_POINT_SHAPE_MISMATCH,
    FaultKind.INVALID_BLOCK_SIZE,
    FaultKind.PACKED_WEIGHT_MISMATCH,
)
