"""Graph builders: objects that make a model, and already know its shapes."""

from typing import Any, Protocol, runtime_checkable

from onnx_doctor.analysis.dims import UNKNOWN, Dim, symbol
from onnx_doctor.analysis.result import Analysis


@runtime_checkable
class Builder(Protocol):
    """It may also have `has_shape(name)` and `get_shape(name)`."""

    def to_onnx(self) -> Any: ...


def adopt_shapes(analysis: Analysis, builder: Any) -> None:
    """Put the builder's shapes in place of the inferred ones, which remain for the names that it lacks."""
    if not hasattr(builder, "has_shape"):
        return
    frame = analysis.main
    for name, value in frame.graph.values.items():
        if builder.has_shape(name) and (shape := builder.get_shape(name)) is not None:
            frame.facts[value] = frame.info(value)._replace(kind="tensor", shape=tuple(map(_dim, shape)))


def _dim(size: Any) -> Dim:
    if hasattr(size, "__index__"):
        return int(size) if size >= 0 else UNKNOWN
    return UNKNOWN if size is None else symbol(str(size))
