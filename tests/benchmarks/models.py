"""The models that the benchmark builds."""

import struct
import zlib
from itertools import pairwise

import onnx
from onnx import TensorProto, helper

from onnx_doctor.model.wire import header

WIDTH = 8


def _model(nodes, initializers=(), shape=("batch", WIDTH), output_shape=None, opsets=()):
    graph = helper.make_graph(
        nodes,
        "benchmark",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, output_shape or shape)],
        initializers,
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21), *opsets])


def _weight(name, *dims):
    count = dims[0] * (dims[1] if len(dims) > 1 else 1)
    element = struct.pack("<f", 1 + zlib.crc32(name.encode()) / 2**32)  # no two weights are alike
    return TensorProto(name=name, data_type=TensorProto.FLOAT, dims=dims, raw_data=element * count)


def blocks(path, count):
    """MatMul, Add, Relu, Softmax and a skip connection, over and over, each with weights of its own."""
    nodes, weights, x = [], [], "x"
    for block in range(count // 5):
        w, b, *steps = (f"{stem}{block}" for stem in ("w", "b", "product", "sum", "relu", "softmax", "skip"))
        weights += [_weight(w, WIDTH, WIDTH), _weight(b, WIDTH)]
        operands = [[x, w], [steps[0], b], [steps[1]], [steps[2]], [steps[3], x]]
        for op_type, inputs, output in zip(
            ("MatMul", "Add", "Relu", "Softmax", "Add"), operands, steps, strict=True
        ):
            nodes.append(helper.make_node(op_type, inputs, [output], name=f"node_{output}"))
        x = steps[-1]
    onnx.save(_model(nodes, weights), path)


def distinct(path, count):
    """Each block is one column wider than the last, so that no node is like another."""
    pads = helper.make_tensor("pads", TensorProto.INT64, [4], [0, 0, 0, 1])
    nodes, x = [], "x"
    for block in range(count // 5):
        wide, turned, square, back, y = (
            f"{stem}{block}" for stem in ("wide", "turned", "square", "back", "y")
        )
        nodes += [
            helper.make_node("Pad", [x, "pads"], [wide]),
            helper.make_node("Transpose", [wide], [turned]),
            helper.make_node("MatMul", [turned, wide], [square]),
            helper.make_node("MatMul", [wide, square], [back]),
            helper.make_node("Softmax", [back], [y]),
        ]
        x = y
    onnx.save(_model(nodes, [pads], ("batch", 4), ("batch", 4 + count // 5)), path)


def limited(path, count):
    """Each input has an axis of its own, which must be a multiple of 4."""
    target = helper.make_tensor("target", TensorProto.INT64, [2], [-1, 4])
    nodes, ports = [], []
    for at in range(count // 10):
        names = [f"x{at or ''}", *(f"v{at}_{step}" for step in range(10))]
        ports.append(
            helper.make_tensor_value_info(names[0], TensorProto.FLOAT, [f"n{at}" if at else "batch"])
        )
        nodes.append(helper.make_node("Reshape", [names[0], "target"], [names[1]]))
        nodes += [helper.make_node("Relu", [a], [b]) for a, b in pairwise(names[1:])]
    nodes.append(helper.make_node("Concat", [each.output[0] for each in nodes[9::10]], ["y"], axis=0))
    model = _model(nodes, [target], ("batch",), (None, 4))
    model.graph.input.extend(ports[1:])
    onnx.save(model, path)


def faulty(path, count):
    """Every node has a finding: its name is taken, which has a fix."""
    names = ["x", *(f"v{index}" for index in range(count))]
    nodes = [helper.make_node("Relu", [names[at]], [names[at + 1]], name="same") for at in range(count)]
    onnx.save(_model(nodes), path)


def forest(path, count):
    """Full trees of 1,023 nodes."""
    size, trees = 1023, range(count // 1023)
    inner, leaves = range(size // 2), range(size // 2, size)
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[tree for tree in trees for _ in range(size)],
        nodes_nodeids=[*range(size)] * len(trees),
        nodes_featureids=[at % WIDTH for at in range(size)] * len(trees),
        nodes_values=[at / size for at in range(size)] * len(trees),
        nodes_modes=(["BRANCH_LEQ"] * len(inner) + ["LEAF"] * len(leaves)) * len(trees),
        nodes_truenodeids=([2 * at + 1 for at in inner] + [0] * len(leaves)) * len(trees),
        nodes_falsenodeids=([2 * at + 2 for at in inner] + [0] * len(leaves)) * len(trees),
        target_treeids=[tree for tree in trees for _ in leaves],
        target_nodeids=[*leaves] * len(trees),
        target_ids=[0] * len(leaves) * len(trees),
        target_weights=[0.5] * len(leaves) * len(trees),
    )
    onnx.save(_model([node], output_shape=("batch", 1), opsets=[helper.make_opsetid("ai.onnx.ml", 3)]), path)


def _layers(count, width):
    names = ["x", *(f"v{index}" for index in range(count))]
    nodes = [helper.make_node("MatMul", [names[at], f"w{at}"], [names[at + 1]]) for at in range(count)]
    return _model(nodes, shape=("batch", width))


def inline_weights(path, gigabytes=1):
    """Written a weight at a time: protobuf merges a graph field that occurs again."""
    count = 60 * gigabytes
    with path.open("wb") as file:
        file.write(_layers(count, 2048).SerializeToString())
        for index in range(count):
            part = onnx.GraphProto(initializer=[_weight(f"w{index}", 2048, 2048)]).SerializeToString()
            file.write(header(onnx.ModelProto.GRAPH_FIELD_NUMBER, len(part)) + part)


def external_weights(path, width):
    """Twenty square weights in a sparse file."""
    model, length, data = _layers(20, width), 4 * width * width, path.with_suffix(".data")
    for index in range(20):
        tensor = model.graph.initializer.add(
            name=f"w{index}", data_type=TensorProto.FLOAT, dims=[width, width]
        )
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", data.name), ("offset", index * length), ("length", length)):
            tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    with data.open("wb") as file:
        file.truncate(20 * length)
