"""The distribution of a stored tensor's elements."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from onnx_doctor.model.arrays import Array, chunks
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.index import Model
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.stats.distribution import distribution, unmeasured
from onnx_doctor.stats.figures import Figures
from onnx_doctor.stats.protos import Item, Parent, stored
from onnx_doctor.text.wording import decode, quote


class HistStatistics(Figures):
    """The elements of an initializer, a sparse initializer or a Constant node."""

    def __init__(self, parent: Parent | None, node: Item, bins: int = 20) -> None:
        self.parent = parent
        self.node = node
        self.bins = bins
        if isinstance(node, NodeProto):
            self.name = decode(next(iter(node.output), node.name))
            self._tensor = _constant(node)
        else:
            self._tensor = stored(node)
            self.name = self._tensor.name

    def _measure(self) -> dict[str, Any]:
        dtype = helper.tensor_dtype_to_np_dtype(self._tensor.dtype) if self._tensor.dtype in DTYPES else None
        figures = {"name": self.name, "shape": self._tensor.dims, "dtype": dtype}
        return figures | measure(self._tensor, self.bins)


def _constant(node: NodeProto) -> Tensor | SparseTensor:
    for attribute in map(Attribute, node.attribute if node.op_type == "Constant" else ()):
        if attribute.filled in (("t",), ("sparse_tensor",)):
            return stored(getattr(attribute.proto, attribute.filled[0]))
        if proto := attribute.as_tensor():
            return stored(proto)
    raise ValueError(f"This {quote(node.op_type)} node is no Constant with a value.")


def named_tensors(model: Model) -> Iterator[tuple[str, str, Tensor | SparseTensor]]:
    """The name, location and tensor of every initializer and Constant node."""
    for graph in model.graphs:
        yield from ((each.name, each.owner.location, each) for each in graph.initializers)
    for node in model.nodes_by_op.get("Constant", ()):
        if node.constant:
            yield next(iter(node.output_names), ""), node.location, node.constant


def measure(
    tensor: Tensor | SparseTensor, bins: int, advance: Callable[[int], object] = lambda elements: None
) -> dict[str, Any]:
    """A sparse tensor counts as its dense form. `advance` hears of the elements as they are read."""
    dense = tensor.values if isinstance(tensor, SparseTensor) else tensor
    if dense.field is None or dense.size is None:
        return unmeasured(tensor.size)
    if dense.dtype == TensorProto.STRING:
        counts = {"n_distinct": len(set(dense.proto.string_data)), "n_zeros": 0, "n_nan": 0, "n_inf": 0}
        return unmeasured(tensor.size) | counts

    def read() -> Iterator[Array]:
        for chunk in chunks(dense, widen=True):
            yield chunk
            advance(len(chunk))

    with np.errstate(invalid="ignore"):  # a signalling NaN
        return distribution(read, dense.size, bins, max((tensor.size or 0) - dense.size, 0))
