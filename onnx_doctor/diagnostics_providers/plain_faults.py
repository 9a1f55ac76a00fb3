"""The rules of any family that report the analysis's fault of the same name, as it was worded there."""

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.lint.checks import check, faults, finding_for
from onnx_doctor.lint.finding import Finding

_KINDS = (
    FaultKind.AXIS_OUT_OF_RANGE,
    FaultKind.BODY_SIGNATURE_MISMATCH,
    FaultKind.BODY_TYPE_MISMATCH,
    FaultKind.BROKEN_TREE,
    FaultKind.COEFFICIENT_COUNT_MISMATCH,
    FaultKind.CONFLICTING_ARGUMENTS,
    FaultKind.DUPLICATE_LABEL,
    FaultKind.INDEX_OUT_OF_RANGE,
    FaultKind.INFERENCE_FAILURE,
    FaultKind.INVALID_ATTRIBUTE_VALUE,
    FaultKind.INVALID_BLOCK_SIZE,
    FaultKind.INVALID_OPERAND_VALUE,
    FaultKind.LABEL_COUNT_MISMATCH,
    FaultKind.OMITTED_ARGUMENT,
    FaultKind.PACKED_WEIGHT_MISMATCH,
    FaultKind.SCALE_SHAPE_MISMATCH,
    FaultKind.TREE_ARRAY_LENGTH_MISMATCH,
    FaultKind.TREE_FEATURE_OUT_OF_RANGE,
    FaultKind.TREE_TARGET_OUT_OF_RANGE,
    FaultKind.ZERO_POINT_SHAPE_MISMATCH,
)


def as_worded(fault: Fault) -> list[Finding]:
    return [finding_for(fault)]


for _kind in _KINDS:
    check(_kind, on=faults(_kind))(as_worded)
