"""A small network, and the ways in which its copies go wrong."""

import logging

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnxruntime import quantization

from tests.models import parse, session

BLOCK = """
  [up{0}] u{0} = MatMul(h{0}, a{0})  [bias{0}] b{0} = Add(u{0}, c{0})  [act{0}] r{0} = Relu(b{0})
  [down{0}] d{0} = MatMul(r{0}, e{0})  [join{0}] j{0} = Add(h{0}, d{0})
  [square{0}] s{0} = Mul(j{0}, j{0})  [mean{0}] m{0} = ReduceMean<axes = [-1]>(s{0})
  [root{0}] q{0} = Sqrt(m{0})  [norm{0}] h{1} = Div(j{0}, q{0})"""
X = {"h0": np.random.default_rng(1).normal(size=(3, 5, 32)).astype("f")}


def network(**changes):
    """Three residual blocks. Each keyword is a function that changes the weight of its name."""
    body = "".join(BLOCK.format(at, at + 1) for at in range(3))
    model = parse(f"g (float[batch,seq,32] h0) => (float[batch,seq,32] h3) {{ {body} }}", 17, 8)
    random = np.random.default_rng(0)
    for at in range(3):
        for name, shape in ((f"a{at}", (32, 64)), (f"c{at}", (64,)), (f"e{at}", (64, 32))):
            array = changes.get(name, lambda each: each)(random.normal(size=shape).astype("f") / 6)
            model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def node(model, name):
    return next(each for each in model.graph.node if each.name == name)


def saved(model, path, **options):
    onnx.save(model, path, **options)
    return path


def renamed(model):
    """Without any inner name."""
    names = {"": ""} | {port.name: port.name for port in (*model.graph.input, *model.graph.output)}
    del model.graph.value_info[:]
    for tensor in model.graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"v{len(names)}")
    for each in model.graph.node:
        each.ClearField("name")
        for side in (each.input, each.output):
            side[:] = [names.setdefault(name, f"v{len(names)}") for name in side]
    return model


def fused(model, path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load(path)


def quantized(source, path, form, **options):
    """`form` is "dynamic", "QDQ" or "QOperator"."""
    logging.disable(logging.WARNING)
    try:
        if form == "dynamic":
            quantization.quantize_dynamic(source, path, **options)
        else:
            batches = iter([X])
            reader = type("Reader", (), {"get_next": lambda _: next(batches, None)})()
            options |= {"quant_format": quantization.QuantFormat[form], "op_types_to_quantize": ["MatMul"]}
            quantization.quantize_static(source, path, reader, **options)
    finally:
        logging.disable(logging.NOTSET)
    return path


def halved(model):
    """With float16 weights, inputs and outputs."""
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("e"), tensor.name))
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.elem_type = TensorProto.FLOAT16
    return model


def outlier(weight):
    """One element that leaves nothing of the others in 8 bits, in a row that is always multiplied by 0."""
    weight[0, 0] = 300
    return weight


def silenced(bias):
    bias[0] = -1000
    return bias


def real_snr(reference, model, feed=X):
    right, got = (session(each).run(None, feed)[0].astype("d") for each in (reference, model))
    return 10 * np.log10((right**2).sum() / max(((right - got) ** 2).sum(), 1e-30))
