"""Graph builders: objects that make a model, and already know its shapes."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, plain, substitute, symbol, symbol_name
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Model, Value


@runtime_checkable
class Builder(Protocol):
    def to_onnx(self) -> Any: ...


@runtime_checkable
class ShapeSource(Protocol):
    def has_shape(self, name: str) -> bool: ...

    def get_shape(self, name: str) -> Sequence[Any] | None: ...


def analyse_with(source: ShapeSource, model: Model, bindings: Bindings) -> Analysis:
    """The builder's shapes stand as they are. Types, and the shapes that it lacks, follow from them."""
    sizes = bindings.sizes(model)

    def amend(value: Value, info: Info) -> Info:
        if info.element or value.name in bindings.input_shapes or not source.has_shape(value.name):
            return info
        if (told := source.get_shape(value.name)) is None:
            return info
        shape = tuple(substitute(_dim(size), sizes) for size in told)
        if info.shape is not None and len(info.shape) == len(shape):
            shape = tuple(map(_telling, shape, info.shape))
        return info if shape == info.shape else info._replace(kind="tensor", shape=shape, data=None)

    return Analysis(Evaluation(model, bindings, amend=amend), [])


def _telling(told: Dim, inferred: Dim) -> Dim:
    """A builder's `2*batch` is only a name here, while the inferred expression can be computed with."""
    name = symbol_name(told)
    is_opaque = told is UNKNOWN or (name is not None and not name.isidentifier())
    return inferred if is_opaque and plain(inferred) is not None else told


def _dim(size: Any) -> Dim:
    if hasattr(size, "__index__"):
        return int(size) if size >= 0 else UNKNOWN
    return UNKNOWN if size is None else symbol(str(size))
