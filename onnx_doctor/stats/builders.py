"""Graph builders: objects that make a model, and already know its shapes."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.dims import UNKNOWN, Dim, plain, substitute, symbol, symbol_name
from onnx_doctor.analysis.evaluation import Evaluation
from onnx_doctor.analysis.frames import Frame
from onnx_doctor.analysis.inference import Inferred
from onnx_doctor.analysis.info import Info
from onnx_doctor.analysis.result import Analysis
from onnx_doctor.model.index import Model, Node, Value


@runtime_checkable
class Builder(Protocol):
    def to_onnx(self) -> Any: ...


@runtime_checkable
class ShapeSource(Protocol):
    def has_shape(self, name: str) -> bool: ...

    def get_shape(self, name: str) -> Sequence[Any] | None: ...


def analyse_with(source: ShapeSource, model: Model, bindings: Bindings) -> Analysis:
    """The builder's shapes stand as they are. Types, and the shapes that it lacks, follow from them."""
    return Analysis(model, _Guided(source, model, bindings).main, [])


class _Guided(Evaluation):
    def __init__(self, source: ShapeSource, model: Model, bindings: Bindings) -> None:
        self._source = source
        self._sizes = bindings.sizes(model)
        super().__init__(model, bindings)

    def _run(self, frame: Frame, inputs: Sequence[Info | None]) -> None:
        if frame is self.main:
            inputs = [
                info
                if info is None or port.name in self.bindings.input_shapes
                else self._told(port.value, info)
                for port, info in zip(frame.graph.inputs, inputs, strict=True)
            ]
        super()._run(frame, inputs)

    def _node(self, frame: Frame, node: Node) -> Inferred:
        inferred = super()._node(frame, node)
        if frame is not self.main:  # an inner scope may reuse a name
            return inferred
        return inferred._replace(outputs=list(map(self._told, node.outputs, inferred.outputs)))

    def _told(self, value: Value | None, info: Info) -> Info:
        if value is None or info.element or not self._source.has_shape(value.name):
            return info
        if (sizes := self._source.get_shape(value.name)) is None:
            return info
        shape = tuple(substitute(_dim(size), self._sizes) for size in sizes)
        if info.shape is not None and len(info.shape) == len(shape):
            shape = tuple(map(_telling, shape, info.shape))
        return info if shape == info.shape else info._replace(kind="tensor", shape=shape, data=None)


def _telling(told: Dim, inferred: Dim) -> Dim:
    """A builder's `2*batch` is only a name here, while the inferred expression can be computed with."""
    name = symbol_name(told)
    is_opaque = told is UNKNOWN or (name is not None and not name.isidentifier())
    return inferred if is_opaque and plain(inferred) is not None else told


def _dim(size: Any) -> Dim:
    if hasattr(size, "__index__"):
        return int(size) if size >= 0 else UNKNOWN
    return UNKNOWN if size is None else symbol(str(size))
