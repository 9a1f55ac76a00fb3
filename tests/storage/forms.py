"""The same model, with its constants stored in another way."""

from pathlib import Path

import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

_LITERALS = {TensorProto.FLOAT: "value_float", TensorProto.INT64: "value_int"}
_LITERALS_SINCE = 12

HOLDERS = ("initializer", "value", "literal")
FIELDS = ("raw", "typed", "external")


def stored_as(original, holder, field, folder=None):
    """A copy, in memory or as a file in `folder`. An initializer that is also a port stays an initializer."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    opset = max((each.version for each in model.opset_import if not each.domain), default=0)
    data = bytearray()
    for graph in list(_graphs(model.graph)):
        ports = {port.name for port in (*graph.input, *graph.output)}
        pairs = [(node, _value(node)) for node in graph.node]
        tensors = [
            *graph.initializer,
            *(tensor for _, tensor in pairs if tensor and tensor.name not in ports),
        ]
        nodes = [node for node, tensor in pairs if not tensor or tensor.name in ports]
        initializers, constants = [], []
        for tensor in tensors:
            is_literal = tensor.data_type in _LITERALS and len(tensor.dims) < 2 and 0 not in tensor.dims
            if holder == "initializer" or tensor.name in ports or opset < _LITERALS_SINCE:
                initializers.append(_encoded(tensor, field, data))
            elif holder == "literal" and is_literal:
                name = _LITERALS[tensor.data_type] + "s" * len(tensor.dims)
                constants.append(_constant(tensor.name, **{name: numpy_helper.to_array(tensor).tolist()}))
            else:
                constants.append(_constant(tensor.name, value=_encoded(tensor, field, data)))
        _replace(graph, initializer=initializers, node=[*constants, *nodes])
    if folder is None:
        return model
    Path(folder, "stored.data").write_bytes(data)
    Path(folder, "stored.onnx").write_bytes(model.SerializeToString())
    return Path(folder, "stored.onnx")


def _graphs(graph):
    """The innermost first, since replacing a graph's nodes copies their subgraphs."""
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("g"):
            yield from _graphs(attribute.g)
    yield graph


def _replace(graph, **lists):
    copies = onnx.GraphProto(**lists)
    for name in lists:
        graph.ClearField(name)
    graph.MergeFrom(copies)


def _constant(name, **value):
    return helper.make_node("Constant", [], [name], **value)


def _value(node: NodeProto):
    """A Constant's dense value, under the name of its output."""
    if (node.domain, node.op_type) != ("", "Constant") or node.attribute[0].name == "sparse_value":
        return None
    (attribute,) = node.attribute
    value = helper.get_attribute_value(attribute)
    if attribute.name == "value":
        return numpy_helper.from_array(numpy_helper.to_array(value), node.output[0])
    dtype = TensorProto.DataType.Value(attribute.name[6:].removesuffix("s").upper().replace("INT", "INT64"))
    dims, elements = ([len(value)], value) if isinstance(value, list) else ([], [value])
    return helper.make_tensor(node.output[0], dtype, dims, elements)


def _encoded(tensor, field, data):
    if tensor.data_type == TensorProto.STRING:
        return tensor
    array = numpy_helper.to_array(tensor)
    if field == "typed":
        return helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, array.ravel())
    encoded = numpy_helper.from_array(array, tensor.name)
    if field == "external" and array.size:
        onnx.external_data_helper.set_external_data(encoded, "stored.data", len(data), len(encoded.raw_data))
        data += encoded.raw_data
        encoded.ClearField("raw_data")
    return encoded
