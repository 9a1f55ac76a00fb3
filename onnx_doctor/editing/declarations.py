"""Changing the types and shapes that a model declares."""

from onnx import TensorShapeProto, TypeProto

from onnx_doctor.analysis.dims import Dim, plain, symbol_name
from onnx_doctor.analysis.value_facts import Info, to_proto


def redeclare(declared: TypeProto, inferred: Info) -> None:
    """Make `declared` say what was inferred. Its denotations stay, and its names where those hold."""
    fresh = to_proto(inferred, _spell)
    field = fresh.WhichOneof("value")
    if field is None:
        return
    if field != "tensor_type" or declared.WhichOneof("value") != field:
        getattr(declared, field).CopyFrom(getattr(fresh, field))
        return
    old, new = declared.tensor_type, fresh.tensor_type
    old.elem_type = new.elem_type or old.elem_type
    if inferred.shape is None:
        return
    if not old.HasField("shape") or len(old.shape.dim) != len(new.shape.dim):
        old.shape.CopyFrom(new.shape)
        return
    for dim, real, size in zip(old.shape.dim, new.shape.dim, inferred.shape, strict=True):
        if real.HasField("dim_value") and not dim.dim_param:
            dim.dim_value = real.dim_value
        elif dim.HasField("dim_value") and not isinstance(size, int) and size.symbols:
            dim.ClearField("value")
            dim.MergeFrom(real)


def insert_axis(declared: TypeProto, axis: int) -> None:
    """Add an axis of 1 to a tensor's shape, if it has one."""
    if declared.tensor_type.HasField("shape"):
        dims = declared.tensor_type.shape.dim
        dims.insert(axis % (len(dims) + 1), TensorShapeProto.Dimension(dim_value=1))


def _spell(dim: Dim) -> int | str | None:
    """An expression is left unnamed: other tools would take its text for a symbol of its own."""
    return plain(dim) if isinstance(dim, int) or symbol_name(dim) else None
