"""Arithmetic on the elements of small tensors, exactly as a runtime would do it, or not at all."""

import itertools
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.algebra import float_sizes
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr, Shape, bounds, equals, product
from onnx_doctor.analysis.value_facts import MOST_INTEGERS, Info, tensor
from onnx_doctor.model.dtypes import DTYPES, INTEGERS, integer_range

Data = Sequence[Any]


def is_small(shape: Shape | None) -> bool:
    """Whether the elements of a tensor of this shape are worth following."""
    if shape is None or not all(isinstance(dim, int) and 0 <= dim <= MOST_INTEGERS for dim in shape):
        return False
    return bounds(product(shape))[1] <= MOST_INTEGERS


def sizes(shape: Shape | None) -> list[int]:
    """A shape that `is_small`, as plain numbers."""
    return [dim for dim in shape or () if isinstance(dim, int)]


def pick(data: Data, shape: Shape | None, indices: Iterable[tuple[int, Iterable[int]]]) -> list[Any]:
    """The elements at every combination of these (axis, indices), the first varying slowest."""
    steps = [math.prod(sizes(shape)[axis + 1 :]) for axis in range(len(shape or ()))]
    offsets = [[index * steps[axis] for index in chosen] for axis, chosen in indices]
    return [data[sum(combination)] for combination in itertools.product(*offsets)]


def spread(data: Data, shape: Shape | None, target: Shape) -> Data:
    """The elements after broadcasting to `target`."""
    if shape == target:
        return data
    padded = [1] * (len(target) - len(shape or ())) + sizes(shape)
    pairs = enumerate(zip(padded, sizes(target), strict=True))
    return pick(
        data, tuple(padded), [(axis, [at % own for at in range(size)]) for axis, (own, size) in pairs]
    )


def folded(shape: Shape, dtype: int, data: Iterable[Any] | None) -> Info:
    """A tensor with these elements, each as `dtype` holds it."""
    if data is None or dtype not in DTYPES or not DTYPES[dtype].struct_code:
        return tensor(shape, dtype)
    elements = [convert(element, dtype) for element in data]
    is_known = not elements or any(element is not UNKNOWN for element in elements)
    return tensor(shape, dtype, elements if is_known else None)


def convert(element: Any, dtype: int) -> Any:
    """One element cast to `dtype`. `UNKNOWN` where it would wrap around, or the result is undefined."""
    if isinstance(element, Expr):
        if dtype == TensorProto.BOOL:
            return truth(element if bounds(element) == (0, 1) else 1 - equals(whole(element), 0))
        if dtype in INTEGERS:
            element = float_sizes.truncated(element)
        return element if DTYPES[dtype].bits >= 32 else UNKNOWN
    if dtype == TensorProto.BOOL:
        return bool(element)
    if dtype in INTEGERS:
        return int(element) if math.isfinite(element) and int(element) in integer_range(dtype) else UNKNOWN
    try:
        code = f"<{DTYPES[dtype].struct_code}"
        return struct.unpack(code, struct.pack(code, float(element)))[0]
    except OverflowError:
        return UNKNOWN


def whole(element: Any) -> Dim:
    """An element as a dimension: `UNKNOWN` for a float with a fraction."""
    if isinstance(element, float):
        return int(element) if element.is_integer() else UNKNOWN
    if isinstance(element, Expr):
        return element if float_sizes.is_whole(element) else UNKNOWN
    return int(element)


def truth(value: Dim) -> bool | Expr:
    """A boolean element, from a size that is 0 or 1."""
    return value if isinstance(value, Expr) else bool(value)
