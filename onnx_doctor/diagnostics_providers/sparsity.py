"""The share of zeros in each tensor."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.lint.checks import check, tensors
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.tensors import Tensor

_SPARSE_SHARE = 0.5


@check("tensor-sparsity", on=tensors())
def tensor_sparsity(tensor: Tensor) -> Iterator[Finding]:
    import numpy as np

    from onnx_doctor.model.arrays import chunks

    size = tensor.size or 0
    holds_shape = tensor.dtype == TensorProto.INT64 and len(tensor.dims) == 1
    is_sparse = tensor.role.startswith(("values of", "indices of"))
    if size < 2 or holds_shape or tensor.dtype == TensorProto.STRING or is_sparse:
        return
    zeros = sum(np.count_nonzero(chunk == 0) for chunk in chunks(tensor, widen=True))
    if zeros >= _SPARSE_SHARE * size:
        yield Finding(
            tensor.owner, f"The {tensor.label} is {zeros / size:.1%} zeros ({zeros:,} of {size:,})."
        )
