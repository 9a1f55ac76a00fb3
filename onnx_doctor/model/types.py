"""Reading a `TypeProto`, and writing a type as text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from onnx import TensorShapeProto, TypeProto

from onnx_doctor.model.dtypes import ONNX_NAMES, dtype_name
from onnx_doctor.text.wording import decode

Kind = Literal["unknown", "tensor", "sparse_tensor", "sequence", "optional", "map", "opaque"]
Size = int | str | None
"""A number, a name, or neither."""

TENSOR_KINDS = ("tensor", "sparse_tensor")
_TENSOR_STRINGS = {dtype: f"tensor({name.lower()})" for dtype, name in ONNX_NAMES.items() if dtype}


class Type(NamedTuple):
    """A type as it is written, with any negative sizes, placeholder names and gaps."""

    kind: Kind = "unknown"
    dtype: int = 0
    """A tensor's element type or a map's key type; 0 if it is not given."""
    shape: Sequence[Size] | None = None
    """None if not even the rank is given."""
    element: Type | None = None
    """What a sequence, an optional or a map holds."""
    proto: Any = None
    """The message inside the `TypeProto` that it was read from, such as a `TypeProto.Tensor`."""

    def layers(self) -> Iterator[Type]:
        """From the outside in."""
        yield self
        if self.element:
            yield from self.element.layers()

    @property
    def innermost(self) -> Type:
        return self.element.innermost if self.element else self

    @property
    def dimensions(self) -> list[TensorShapeProto.Dimension]:
        """The messages behind `shape`, which can be edited."""
        return [] if self.shape is None else list(self.proto.shape.dim)


def read_type(proto: TypeProto) -> Type:
    field = proto.WhichOneof("value")
    if field is None:
        return Type()
    stored = getattr(proto, field)
    kind: Any = field.removesuffix("_type")
    if kind in TENSOR_KINDS:
        shape = None
        if stored.HasField("shape"):
            shape = [
                dim.dim_value or decode(dim.dim_param) or (0 if dim.HasField("dim_value") else None)
                for dim in stored.shape.dim[:]
            ]
        return Type(kind, stored.elem_type, shape, None, stored)
    if kind == "map":
        return Type(kind, stored.key_type, None, read_type(stored.value_type), stored)
    return Type(kind, 0, None, None if kind == "opaque" else read_type(stored.elem_type), stored)


def declared_dims(proto: TypeProto) -> list[Size] | None:
    """A tensor type's sizes and names, with None for a size that is missing or negative."""
    shape = read_type(proto).shape
    return None if shape is None else [None if isinstance(size, int) and size < 0 else size for size in shape]


class Typed(Protocol):
    """A `Type`, or what the analysis knows of a value."""

    @property
    def kind(self) -> Kind: ...
    @property
    def dtype(self) -> int: ...
    @property
    def element(self) -> Typed | None: ...


class Style(NamedTuple):
    """How `type_text` spells each part. The defaults are for messages, which show no shape."""

    dtype: Callable[[int], str] = lambda dtype: dtype_name(dtype) if dtype else "?"
    shape: Callable[[Any], str] = lambda tensor: ""
    """What follows the element type, given the tensor's type."""
    sparse: str = "sparse "
    container: Callable[[str], str] = str
    separator: str = ", "
    other: Callable[[Any], str] = lambda other: other.kind
    """For a type that is no tensor and holds nothing, such as an unknown or an opaque one."""


_IN_MESSAGES = Style()


def type_text(typed: Typed, style: Style = _IN_MESSAGES) -> str:
    """`float32`, `sequence(int64)`, `map(string, float32)`."""
    if typed.element:
        key = style.dtype(typed.dtype) + style.separator if typed.kind == "map" else ""
        return f"{style.container(typed.kind)}({key}{type_text(typed.element, style)})"
    if typed.kind not in TENSOR_KINDS:
        return style.other(typed)
    return f"{'' if typed.kind == 'tensor' else style.sparse}{style.dtype(typed.dtype)}{style.shape(typed)}"


def type_string(typed: Typed) -> str | None:
    """The key by which schemas name a type, such as `seq(tensor(float))`; None unless it is wholly known."""
    if typed.kind == "tensor":
        return _TENSOR_STRINGS.get(typed.dtype)
    dtype = ONNX_NAMES.get(typed.dtype, "").lower() if typed.dtype else ""
    if typed.kind in TENSOR_KINDS:
        return f"{typed.kind}({dtype})" if dtype else None
    inner = type_string(typed.element) if typed.element else None
    if inner and typed.kind == "map":
        return f"map({dtype},{inner})" if dtype else None
    return inner and f"{'seq' if typed.kind == 'sequence' else typed.kind}({inner})"
