"""Types as the file declares them, and as the analysis infers them."""

from onnx import TypeProto

from onnx_doctor.analysis.value_facts import Info, plain_shape, shape_text
from onnx_doctor.inspection.facts import TypeFacts
from onnx_doctor.inspection.plain import text
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.tensors import SparseTensor, Tensor


def _facts(
    kind: str, dtype: int = 0, shape: list[int | str | None] | None = None, element: TypeFacts | None = None
) -> TypeFacts:
    name = dtype_name(dtype) if dtype else "?"
    if kind.endswith("tensor"):
        dims = "" if shape is None else shape_text("?" if dim is None else dim for dim in shape)
        spelled = f"{'' if kind == 'tensor' else 'sparse '}{name}{dims}"
    elif kind == "opaque":
        spelled = kind
    else:
        spelled = f"{kind}({name + ', ' if kind == 'map' else ''}{element['text'] if element else '?'})"
    return TypeFacts(text=spelled, kind=kind, dtype=name if dtype else None, shape=shape, element=element)


def declared_type(proto: TypeProto) -> TypeFacts | None:
    """As written, with the negative sizes and placeholder names that the analysis takes for unknown."""
    field = proto.WhichOneof("value")
    if field is None:
        return None
    stored, kind = getattr(proto, field), field.removesuffix("_type")
    if kind.endswith("tensor"):
        dims = [
            dim.dim_value if dim.HasField("dim_value") else text(dim.dim_param) or None
            for dim in stored.shape.dim[:]
        ]
        return _facts(kind, stored.elem_type, dims if stored.HasField("shape") else None)
    if kind == "map":
        return _facts(kind, stored.key_type, element=declared_type(stored.value_type))
    return _facts(kind, element=None if kind == "opaque" else declared_type(stored.elem_type))


def stored_type(tensor: Tensor | SparseTensor) -> TypeFacts:
    return _facts("tensor" if isinstance(tensor, Tensor) else "sparse_tensor", tensor.dtype, [*tensor.dims])


def inferred_type(info: Info) -> TypeFacts | None:
    if info.kind == "unknown":
        return None
    shape = plain_shape(info)
    shape = shape and [text(dim) if isinstance(dim, str) else dim for dim in shape]
    return _facts(info.kind, info.dtype, shape, inferred_type(info.element) if info.element else None)
