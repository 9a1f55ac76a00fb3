"""Builds the models that the viewer brings along, with names as an exporter gives them."""

from math import prod
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model


class Builder:
    """Weights are random. With a `data_file` they are never made, and the model only refers to that file."""

    def __init__(self, element: int = TensorProto.FLOAT, data_file: str | None = None) -> None:
        self.element = element
        self.nodes: list[NodeProto] = []
        self._initializers: list[TensorProto] = []
        self._random = np.random.default_rng(0)
        self._data_file = data_file
        self._offset = 0

    def constant(self, name: str, array: Any) -> str:
        self._initializers.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, scope: str, name: str, *shape: int) -> str:
        name = f"{scope.strip('/').replace('/', '.')}.{name}"
        dtype = helper.tensor_dtype_to_np_dtype(self.element)
        if self._data_file is None:
            return self.constant(name, self._random.normal(0, 0.1, shape).astype(dtype))
        tensor = TensorProto(
            name=name, data_type=self.element, dims=shape, data_location=TensorProto.EXTERNAL
        )
        length = prod(shape) * dtype.itemsize
        for key, entry in {"location": self._data_file, "offset": self._offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._offset += length
        self._initializers.append(tensor)
        return name

    def op(self, scope: str, op_type: str, *inputs: str, result: str = "", **attributes: Any) -> str:
        name = f"{scope}/{op_type}"
        result = result or f"{name}_output"
        self.nodes.append(helper.make_node(op_type, inputs, [result], name, **attributes))
        return result

    def projection(self, scope: str, x: str, inputs: int, outputs: int, result: str = "") -> str:
        return self.op(scope, "MatMul", x, self.weight(scope, "weight", inputs, outputs), result=result)

    def linear(self, scope: str, x: str, inputs: int, outputs: int, result: str = "") -> str:
        product = self.projection(scope, x, inputs, outputs)
        return self.op(scope, "Add", product, self.weight(scope, "bias", outputs), result=result)

    def model(
        self,
        name: str,
        inputs: list[ValueInfoProto],
        outputs: list[ValueInfoProto],
        opset: int,
        **fields: Any,
    ) -> Model:
        graph = helper.make_graph(self.nodes, name, inputs, outputs, self._initializers)
        opsets = [helper.make_opsetid("", opset)]
        return index_model(
            helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="onnx-doctor", **fields)
        )
