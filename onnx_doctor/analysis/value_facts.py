"""What is known about a value: its type, its shape and, if it is small, its elements."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from onnx import TensorProto, TypeProto

from onnx_doctor.analysis.algebra.dims import (
    HIGHEST_RANK,
    UNKNOWN,
    Dim,
    Shape,
    declared_dim,
    named_dim,
    plain,
    product,
)
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.model.types import Kind, Type, read_type, type_string, type_text
from onnx_doctor.text.wording import bracketed

MOST_INTEGERS = 128
"""The largest integer or boolean tensor whose elements are followed."""
MOST_INDICES = 1 << 16
"""The largest stored tensor of an index type that is read for its least and greatest element."""
MOST_FLOATS = 8
INDEX_TYPES = (TensorProto.INT64, TensorProto.INT32)
TO_THE_END = 2**31 - 1
"""Exporters write the largest int32 or int64 for an open end."""
Reach = Literal["always", "counted", "at most"]


class Span(NamedTuple):
    """The least and the greatest element of an integer tensor that is too large to follow."""

    low: Dim
    high: Dim
    reach: Reach = "always"
    """Whether both occur in every run, `high` does where the data is all of what it counts, or neither."""
    step: int = 0
    """Not 0 if the elements are `low`, `low + step` and so on, in order."""
    columns: tuple[Span, ...] = ()
    """For tuples of indices, a span for each place along the last axis."""


class Info(NamedTuple):
    kind: Kind = "unknown"
    dtype: int = 0
    """A tensor's element type or a map's key type; 0 if unknown."""
    shape: Shape | None = None
    """None if even the rank is unknown."""
    data: tuple[Any, ...] | None = None
    """The elements in row-major order: numbers, or `Expr` where they are symbolic or unknown."""
    element: Info | None = None
    """What a sequence, an optional or a map holds."""
    items: tuple[Info, ...] | None = None
    """Each tensor of a short sequence."""
    span: Span | None = None

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def size(self) -> Dim:
        return UNKNOWN if self.shape is None else product(self.shape)

    @property
    def is_vague(self) -> bool:
        """Whether it holds a tensor of which some size is not known."""
        if self.items is not None:
            return any(item.is_vague for item in self.items)
        if self.kind in ("sequence", "optional"):
            return (self.element or NOTHING).is_vague
        return self.kind in ("tensor", "unknown") and (self.shape is None or UNKNOWN in self.shape)

    @property
    def type_string(self) -> str | None:
        """As schemas spell it, such as `seq(tensor(float))`; None unless it is wholly known."""
        return type_string(self)

    @property
    def type_text(self) -> str:
        """The type as messages show it: `float32`, `sequence(int64)`."""
        return type_text(self)

    def __str__(self) -> str:
        return self.type_text + ("" if self.shape is None else shape_text(self.shape))

    def without_data(self) -> Info:
        return (
            self
            if self.data is None and self.items is None and self.span is None
            else Info(self.kind, self.dtype, self.shape, None, self.element)
        )

    def without_shape(self) -> Info:
        return Info(self.kind, self.dtype, element=self.element and self.element.without_shape())


NOTHING = Info()


def tensor(shape: Iterable[Dim] | None, dtype: int = 0, data: Iterable[Any] | None = None) -> Info:
    return Info(
        "tensor", dtype, None if shape is None else tuple(shape), None if data is None else tuple(data)
    )


def shape_text(shape: Iterable[object]) -> str:
    return bracketed(shape, HIGHEST_RANK)


def plain_shape(info: Info) -> list[int | str | None] | None:
    """The shape as JSON holds it."""
    return None if info.shape is None else [plain(dim) for dim in info.shape]


def plain_type(info: Info) -> Type:
    return Type(info.kind, info.dtype, plain_shape(info), info.element and plain_type(info.element))


def of_tensor(stored: Tensor | SparseTensor) -> Info:
    """A constant. A sparse one counts as dense, as it does in a runtime."""
    dtype = stored.dtype
    if dtype not in DTYPES:
        return tensor(None)
    shape = stored.dims if stored.size is not None and len(stored.dims) <= HIGHEST_RANK else None
    data = None
    if isinstance(stored, Tensor) and shape is not None:
        if dtype in INTEGERS or dtype == TensorProto.BOOL:
            data = stored.values(MOST_INTEGERS) if dtype <= TensorProto.UINT64 else None
        elif dtype in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16) and len(shape) < 2:
            data = stored.values(MOST_FLOATS)
        if dtype in INDEX_TYPES and data is None and (elements := stored.values(MOST_INDICES)):
            depth = shape[-1] if 1 < shape[-1] <= HIGHEST_RANK else 0
            columns = tuple(_span(elements[axis::depth]) for axis in range(depth))
            return Info("tensor", dtype, shape, span=_span(elements)._replace(columns=columns))
    return Info("tensor", dtype, shape, data)


def _span(elements: tuple[int, ...]) -> Span:
    low, high = min(elements), max(elements)
    counts_up = high - low == len(elements) - 1 and elements == tuple(range(low, high + 1))
    return Span(low, high, step=int(counts_up))


def from_proto(proto: TypeProto, named: Callable[[str], Dim] = named_dim, *, negatives: bool = False) -> Info:
    """A declared type. `named` gives the dimension for a name."""
    return _of_type(read_type(proto), named, negatives)


def _of_type(declared: Type, named: Callable[[str], Dim], negatives: bool) -> Info:
    kind, dtype, sizes, element, _ = declared
    if element:
        return Info(kind, dtype, element=_of_type(element, named, False))
    if sizes is None or len(sizes) > HIGHEST_RANK:
        return NOTHING if kind == "unknown" else Info(kind, dtype)
    shape = [size if negatives and isinstance(size, int) else declared_dim(size, named) for size in sizes]
    return Info(kind, dtype, tuple(shape))


def to_proto(info: Info, spell: Callable[[Dim], int | str | None] = plain) -> TypeProto:
    """The type as a declaration. `spell` gives each dimension's size or name."""
    proto = TypeProto()
    if info.kind == "unknown":
        return proto
    stored = getattr(proto, f"{info.kind}_type")
    stored.SetInParent()
    if info.kind == "map":
        stored.key_type = info.dtype
        stored.value_type.CopyFrom(to_proto(info.element or NOTHING, spell))
    elif info.element:
        stored.elem_type.CopyFrom(to_proto(info.element, spell))
    elif info.dtype:
        stored.elem_type = info.dtype
    if info.shape is not None:
        stored.shape.SetInParent()
        for size in map(spell, info.shape):
            dim = stored.shape.dim.add()
            if isinstance(size, int):
                dim.dim_value = size
            elif size and size.isprintable():
                dim.dim_param = size
    return proto


def types_clash(a: Info, b: Info) -> bool:
    """Whether the two are known to differ in type."""
    if "unknown" in (a.kind, b.kind):
        return False
    if a.kind != b.kind or (a.dtype and b.dtype and a.dtype != b.dtype):
        return True
    return bool(a.element and b.element and types_clash(a.element, b.element))


def either(a: Info, b: Info) -> Info:
    """What holds of a value that is one or the other."""
    if a == b:
        return a
    if "unknown" in (a.kind, b.kind):  # both have one type in a valid model, but not one shape
        return (b if a.kind == "unknown" else a).without_shape()
    if types_clash(a, b):
        return NOTHING
    shape = None
    if a.shape is not None and b.shape is not None and len(a.shape) == len(b.shape):
        shape = tuple(x if x == y else UNKNOWN for x, y in zip(a.shape, b.shape, strict=True))
    element = either(a.element, b.element) if a.element and b.element else None
    return Info(a.kind, a.dtype or b.dtype, shape, None, element)


def refine(first: Info, second: Info) -> Info:
    """`first`, with its gaps filled from `second`."""
    if first.kind == "unknown":
        return second
    if first.kind != second.kind:
        return first
    shape = second.shape if first.shape is None else first.shape
    if shape and second.shape and len(shape) == len(second.shape) and UNKNOWN in shape:
        shape = tuple(y if x is UNKNOWN else x for x, y in zip(shape, second.shape, strict=True))
    element = refine(first.element, second.element) if first.element and second.element else first.element
    return Info(first.kind, first.dtype or second.dtype, shape, first.data, element, first.items, first.span)


def shapes_clash(a: Info, b: Info) -> bool:
    """Whether the two differ in rank, or in a size that both give as a number."""
    if a.element and b.element:
        return shapes_clash(a.element, b.element)
    if a.shape is None or b.shape is None or a.shape == b.shape:
        return False
    pairs = zip(a.shape, b.shape, strict=False)
    return a.rank != b.rank or any(x != y and isinstance(x, int) and isinstance(y, int) for x, y in pairs)
