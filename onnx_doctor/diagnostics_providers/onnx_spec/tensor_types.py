"""A stored tensor's element type."""

from collections.abc import Iterator

from onnx_doctor.lint.checks import check, tensors
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import ONNX_NAMES
from onnx_doctor.model.tensors import Tensor


@check(
    "undefined-tensor-dtype", on=tensors(lambda tensor: not tensor.dtype or tensor.dtype not in ONNX_NAMES)
)
def undefined_tensor_dtype(tensor: Tensor) -> Iterator[Finding]:
    if not tensor.dtype:
        yield Finding(tensor.owner, f"The data type of the {tensor.label} is undefined.")
    else:
        from onnx import IR_VERSION

        message = (
            f"The data type of the {tensor.label} is {tensor.dtype}, which the installed onnx does not know."
        )
        if tensor.model.proto.ir_version > IR_VERSION and tensor.dtype > 0:
            yield Finding(
                tensor.owner, message, "Upgrade onnx: the model is newer than it.", severity="warning"
            )
        else:
            yield Finding(tensor.owner, message)
