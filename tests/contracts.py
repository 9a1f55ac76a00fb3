"""Models that take only some sizes, and holding a contract against ONNX Runtime."""

import numpy as np
from onnx import numpy_helper

from tests.models import parse

POSITIONS = """g (int64[1,seq] ids) => (float[1,seq,4] y)
    <float[50,4] words, float[300,4] table, int64 zero = {0}, int64 one = {1}> {
    [embed] x = Gather(words, ids)
    seq_ = Size(ids)  positions = Range(zero, seq_, one)
    [look] rows = Gather(table, positions)
    y = Add(x, rows) }"""
SKIP = """g (float[1,1,h] x) => (float[?,?,?] y) <float[3] scales = {1, 1, 4}> {
    down = MaxPool<kernel_shape = [4], strides = [4]>(x)
    up = Resize(down, "", scales)
    [join] both = Concat<axis = 1>(x, up)
    y = Concat<axis = 1>(both, up) }"""
DECODER = """g (float[1,seq,4] x, float[1,past,4] past_key, float[1,1,total] mask)
    => (float[1,seq,4] y, float[1,?,4] present_key) <float[64,4] table, int64 zero = {0}, int64 one = {1}> {
    present_key = Concat<axis = 1>(past_key, x)
    shape = Shape(present_key)  length = Gather(shape, one)
    positions = Range(zero, length, one)  rows = Gather(table, positions)
    keys = Add(present_key, rows)  turned = Transpose<perm = [0, 2, 1]>(keys)
    scores = MatMul(x, turned)
    masked = Concat<axis = 1>(scores, mask)  sum = ReduceSum(masked)  weights = Mul(scores, sum)
    y = MatMul(weights, keys) }"""


def weighted(text):
    """What the graph declares in angle brackets without values becomes a weight of ones."""
    model = parse(text)
    for each in model.graph.value_info:
        shape = [dim.dim_value for dim in each.type.tensor_type.shape.dim]
        model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), each.name))
    del model.graph.value_info[:]
    return model


def accepts(contract, shapes):
    scope = {"__builtins__": {}, "min": min, "max": max, "shape": shapes}
    return all(eval(each["python"], scope) for each in contract["conditions"])


def runs_on(session, feed):
    try:
        session.run(None, feed)
    except Exception:  # noqa: BLE001 (the runtime's exceptions share no base class)
        return False
    return True
