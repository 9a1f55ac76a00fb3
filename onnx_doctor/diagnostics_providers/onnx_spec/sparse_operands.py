"""Sparse initializers that stand where a dense tensor is wanted."""

from collections.abc import Iterator

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.lint.checks import check, sparse_tensors
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Value
from onnx_doctor.model.tensors import SparseTensor


@check("sparse-initializer-as-operand", on=sparse_tensors)
def sparse_operand(tensor: SparseTensor) -> Iterator[Finding]:
    value = tensor.owner
    if isinstance(value, Value) and (reader := next(filter(signature_of, value.consumers), None)):
        message = (
            f"{reader.label} reads the {tensor.label}, so the full check of onnx.checker rejects the model."
        )
        yield Finding(value, message)
