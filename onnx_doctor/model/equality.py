"""Whether two tensors are the same."""

from onnx import TensorProto

from onnx_doctor.model.files import same_bytes
from onnx_doctor.model.tensors import DATA_FIELDS, SparseTensor, Tensor


def are_identical(first: Tensor | SparseTensor, second: Tensor | SparseTensor) -> bool:
    """Bit for bit, so that a NaN equals itself and -0 is not 0, however each is stored."""
    if first.proto.SerializeToString() == second.proto.SerializeToString():
        return True
    if isinstance(first, SparseTensor) or isinstance(second, SparseTensor):
        return False
    if not (first.field and second.field) or _without_data(first) != _without_data(second):
        return False
    if len(first.filled) > 1 or len(second.filled) > 1 or first.dtype == TensorProto.STRING:
        return False
    return have_same_elements(first, second)


def have_same_elements(first: Tensor, second: Tensor) -> bool:
    """Bit for bit, of two readable tensors of one type. It stops at the first piece that differs."""
    if first.field == second.field == "raw_data":
        return same_bytes(first.encoded_chunks(), second.encoded_chunks())
    if first.dtype == TensorProto.STRING:
        return first.proto.string_data == second.proto.string_data
    from onnx_doctor.model.arrays import chunks

    return same_bytes(*((chunk.tobytes() for chunk in chunks(tensor)) for tensor in (first, second)))


def _without_data(tensor: Tensor) -> bytes:
    copy = TensorProto()
    copy.CopyFrom(tensor.proto)
    for field in (*DATA_FIELDS, "external_data", "data_location", "name", "doc_string"):
        copy.ClearField(field)
    return copy.SerializeToString()
