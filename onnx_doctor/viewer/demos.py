"""The built-in models."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper

from onnx_doctor.model.index import Model
from onnx_doctor.viewer.builder import Builder

_VOCABULARY, _WIDTH, _HEADS = 256, 32, 4


def relu() -> Model:
    build = Builder()
    build.nodes.append(helper.make_node("Relu", ["X"], ["Y"], "relu"))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 4]) for name in "XY")
    return build.model("relu", [x], [y], opset=21)


def _attention(build: Builder, scope: str, x: str) -> str:
    def heads(name: str, perm: list[int]) -> str:
        inner = f"{scope}/{name}"
        split = build.op(inner, "Reshape", build.linear(inner, x, _WIDTH, _WIDTH), "split_heads")
        return build.op(inner, "Transpose", split, perm=perm)

    query, key, value = heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]), heads("value", [0, 2, 1, 3])
    scores = build.op(f"{scope}/scores", "MatMul", query, key)
    scores = build.op(f"{scope}/scores", "Mul", scores, "scale")
    scores = build.op(f"{scope}/scores", "Add", scores, "mask_bias")
    mixed = build.op(scope, "MatMul", build.op(scope, "Softmax", scores), value)
    joined = build.op(scope, "Reshape", build.op(scope, "Transpose", mixed, perm=[0, 2, 1, 3]), "join_heads")
    return build.linear(f"{scope}/output", joined, _WIDTH, _WIDTH)


def _feed_forward(build: Builder, scope: str, x: str) -> str:
    hidden = build.op(scope, "Gelu", build.linear(f"{scope}/up", x, _WIDTH, 4 * _WIDTH))
    return build.linear(f"{scope}/down", hidden, 4 * _WIDTH, _WIDTH)


def transformer(layers: int = 2) -> Model:
    """An encoder with random weights, in which one mask feeds every layer."""
    build = Builder()
    build.constant("split_heads", np.array([0, 0, _HEADS, _WIDTH // _HEADS], np.int64))
    build.constant("join_heads", np.array([0, 0, _WIDTH], np.int64))
    build.constant("scale", np.array((_WIDTH // _HEADS) ** -0.5, np.float32))
    mask = build.op("/mask", "Unsqueeze", "mask", build.constant("mask_axes", np.array([1, 2], np.int64)))
    kept, masked = (
        build.constant(name, np.array(bias, np.float32)) for name, bias in [("kept", 0), ("masked", -1e4)]
    )
    build.op("/mask", "Where", mask, kept, masked, result="mask_bias")
    x = build.op("/embedding", "Gather", build.weight("/embedding", "weight", _VOCABULARY, _WIDTH), "tokens")
    for layer in range(layers):
        for name, block in (("attention", _attention), ("feed_forward", _feed_forward)):
            scope = f"/encoder/layer.{layer}/{name}"
            total = build.op(scope, "Add", x, block(build, scope, x))
            x = build.op(scope, "LayerNormalization", total, build.weight(scope, "norm", _WIDTH))
    build.linear("/head", x, _WIDTH, _VOCABULARY, result="logits")
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.INT64, ["batch", "sequence"]),
        helper.make_tensor_value_info("mask", TensorProto.BOOL, ["batch", "sequence"]),
    ]
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "sequence", _VOCABULARY])
    return build.model("transformer", inputs, [logits], opset=21)


DEMOS: dict[str, Callable[[], Model]] = {"relu": relu, "transformer": transformer}
