"""Types as the file declares them, and as the analysis infers them."""

from functools import lru_cache

from onnx import TypeProto

from onnx_doctor.analysis.value_facts import Info, plain_type, shape_text
from onnx_doctor.inspection.facts import TypeFacts
from onnx_doctor.inspection.plain import text
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.model.types import Kind, Size, Style, Type, read_type, type_text


def declared_type(proto: TypeProto) -> TypeFacts | None:
    """As written, with the negative sizes and placeholder names that the analysis takes for unknown."""
    return _known(read_type(proto))


def stored_type(tensor: Tensor | SparseTensor) -> TypeFacts:
    return _stored("tensor" if isinstance(tensor, Tensor) else "sparse_tensor", tensor.dtype, tensor.dims)


@lru_cache(maxsize=1024)
def _stored(kind: Kind, dtype: int, dims: tuple[int, ...]) -> TypeFacts:
    return _facts(Type(kind, dtype, dims))


def inferred_type(info: Info) -> TypeFacts | None:
    return _known(plain_type(info))


def _known(found: Type | None) -> TypeFacts | None:
    return None if found is None or found.kind == "unknown" else _facts(found)


def _facts(found: Type) -> TypeFacts:
    return TypeFacts(
        text=type_text(found, _WITH_SHAPES),
        kind=found.kind,
        dtype=dtype_name(found.dtype) if found.dtype else None,
        shape=None if found.shape is None else [*map(_size, found.shape)],
        element=_known(found.element),
    )


def _size(size: Size) -> Size:
    return text(size) if isinstance(size, str) else size


def _shape(tensor: Type) -> str:
    return "" if tensor.shape is None else shape_text("?" if size is None else size for size in tensor.shape)


def _other(found: Type) -> str:
    return {"unknown": "?", "opaque": "opaque"}.get(found.kind, f"{found.kind}(?)")


_WITH_SHAPES = Style(shape=_shape, other=_other)
