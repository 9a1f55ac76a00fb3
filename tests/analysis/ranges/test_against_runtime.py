"""No value of a run in ONNX Runtime is outside its inferred range."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_doctor.analysis.ranges.interval import ANYTHING
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.storage.reader import open_model
from tests.models import parse, session

SHAPE = (2, 4, 4)
UNARY = [
    *("Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Erf", "Exp", "Log", "Sqrt", "Reciprocal", "Softplus"),
    *("Softsign", "Sin", "Cos", "Atan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Sign", "Floor"),
    *("Ceil", "Round", "HardSigmoid", "HardSwish", "Gelu", "Mish", "Elu", "Selu", "LeakyRelu", "Softmax"),
    *("LogSoftmax", "Hardmax", "LpNormalization", "Trilu", "Identity", "Dropout"),
]
REDUCTIONS = [f"Reduce{kind}" for kind in ("Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare")]


class Graph:
    """Every step takes tensors of SHAPE, and gives another."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.stored, self.values = [], [], ["x"]

    def node(self, op_type, *inputs, **attributes):
        self.nodes.append(helper.make_node(op_type, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, values, dtype=np.float32):
        self.stored.append(numpy_helper.from_array(np.array(values, dtype), f"c{len(self.stored)}"))
        return self.stored[-1].name

    def weight(self, *shape):
        values = self.numbers.normal(size=shape) * self.random.choice([0.1, 1, 30])
        return self.constant(abs(values) if self.random.random() < 0.3 else values)

    def scalar(self):
        return self.constant(self.random.choice([0, 1, -1, 0.5, 2, 6, 1e-12, 1e-5, -1e4, -1e9, 300]))

    def pick(self):
        return self.random.choice(self.values[-6:] if self.random.random() < 0.6 else self.values)

    def spread(self, value):
        return self.node("Expand", value, self.constant(SHAPE, np.int64))

    def step(self):
        x, node, choice = self.pick(), self.node, self.random.choice
        other = choice([self.pick, self.pick, self.scalar, lambda: self.weight(4), lambda: x])

        def integers(*values):
            return self.constant(values, np.int64)

        def requantize():
            dtype = choice([np.int8, np.uint8])
            parameters = self.constant(choice([0.004, 0.1, 2.5])), self.constant(choice([0, 3, 127]), dtype)
            return node("DequantizeLinear", node("QuantizeLinear", x, *parameters), *parameters)

        def unary():
            return node(choice(UNARY), x)

        def binary():
            operands = self.random.sample([x, other()], 2)
            return node(choice(["Add", "Sub", "Mul", "Div", "Max", "Min", "Pow"]), *operands)

        steps = [unary] * 12 + [binary] * 8
        steps += [
            requantize,
            lambda: node("Pow", x, self.constant(choice([2, 3, 0.5, -0.5, -1, -2, 1.5]))),
            lambda: node("Sum", x, other(), other()),
            lambda: node("PRelu", x, self.weight(4)),
            lambda: node("Clip", x, choice(["", self.scalar()]), choice(["", self.scalar()])),
            lambda: node("Where", node("Less", x, self.pick()), other(), other()),
            lambda: node("Cast", node("Less", x, self.pick()), to=1),
            lambda: node("Cast", node("Cast", x, to=choice([10, 11])), to=1),
            lambda: self.spread(node(choice(REDUCTIONS), x, choice([integers(-1), integers(0, 1), ""]))),
            lambda: self.spread(node(choice(["GlobalAveragePool", "GlobalMaxPool"]), x)),
            lambda: node("Sub", x, node("ReduceMax", x, integers(choice([0, -1])))),
            lambda: node("CumSum", x, self.constant(1, np.int64), exclusive=choice([0, 1])),
            lambda: node("AveragePool", x, kernel_shape=[3], pads=[1, 1], count_include_pad=choice([0, 1])),
            lambda: node("MaxPool", x, kernel_shape=[3], pads=[1, 1]),
            lambda: node("Pad", x, integers(0, 0, 1, 0, 0, -1), choice(["", self.scalar()])),
            lambda: node("Gather", node("Concat", x, self.pick(), axis=0), integers(1, 2)),
            lambda: node("MatMul", x, choice([self.pick(), self.weight(4, 4)])),
            lambda: node(
                choice(["Conv", "ConvTranspose"]), x, self.weight(4, 4, 3), self.weight(4), pads=[1, 1]
            ),
            lambda: self.spread(
                node(
                    "Gemm", self.weight(4, 8), node("Reshape", x, integers(8, 4)), self.weight(4), alpha=-2.0
                )
            ),
            lambda: node("LayerNormalization", x, self.weight(4), self.weight(4), axis=choice([1, -1])),
            lambda: node("InstanceNormalization", x, self.weight(4), self.weight(4)),
            lambda: node(
                "BatchNormalization", x, *(self.weight(4) for _ in range(3)), node("Abs", self.weight(4))
            ),
        ]
        self.values.append(self.spread(choice(steps)()))

    def model(self):
        graph = helper.make_graph(
            self.nodes, "g", [helper.make_tensor_value_info("x", 1, SHAPE)], [], self.stored
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def check_runs(model, feeds):
    """Returns how many of the tensors that were compared have a bound."""
    context = Context(open_model(model), Options(weights=True))
    exposed = onnx.ModelProto.FromString(model.SerializeToString())
    del exposed.graph.output[:]
    names = [name for node in model.graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    runner, bounded = session(exposed), 0
    for feed in feeds:
        results, spoiled = dict(zip(names, runner.run(None, feed), strict=True)), set()
        for node in context.model.graph.order:
            for value in filter(None, node.outputs):
                result = results[value.name]
                if not isinstance(result, np.ndarray) or result.dtype.kind not in "fiu":
                    continue
                if spoiled.intersection(node.reads) or not result.size or np.isnan(result).any():
                    spoiled.add(value)
                    continue
                inferred = context.ranges.of(value)
                operands = [context.ranges.of(each)[:2] for each in node.inputs]
                assert inferred.low <= float(result.min()), (node.op_type, value.name, operands)
                assert float(result.max()) <= inferred.high, (node.op_type, value.name, operands)
                bounded += result.dtype.kind == "f" and inferred[:2] != ANYTHING[:2]
    return bounded


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs(seed):
    graph = Graph(seed)
    for _ in range(60):
        graph.step()
    samples = [graph.numbers.normal(size=SHAPE) * scale for scale in (0, 1e-3, 1, 20, 1e4)]
    samples += [abs(samples[2]), np.ones(SHAPE), np.eye(4) * np.ones(SHAPE) * 50]
    assert check_runs(graph.model(), [{"x": sample.astype(np.float32)} for sample in samples])


@pytest.mark.parametrize(
    "name", ["dynamo_cnn", "dynamo_encoder", "dynamo_llama", "ort_fp16_encoder", "ort_qdq_cnn", "ts_gpt2"]
)
def test_exports(name):
    model = onnx.load(Path(__file__).parents[2] / f"data/exported/{name}.onnx")
    numbers, feed = np.random.default_rng(0), {}
    for port in model.graph.input:
        declared = port.type.tensor_type
        shape = [dim.dim_value or (2 if axis == 0 else 16) for axis, dim in enumerate(declared.shape.dim)]
        dtype = helper.tensor_dtype_to_np_dtype(declared.elem_type)
        feed[port.name] = (
            numbers.normal(size=shape) if dtype.kind == "f" else numbers.integers(0, 2, shape)
        ).astype(dtype)
    assert check_runs(model, [feed])


@pytest.mark.parametrize(
    ("nodes", "is_bounded"),
    [
        ("y = RandomUniformLike<low = -2.0, high = 3.0>(s)", True),
        ('y = Pad<mode = "edge">(s, pads)', True),
        ("y = ScatterElements(s, at, two)", True),
        ('y = ScatterElements<reduction = "add">(s, at, two)', False),
        ('y = Resize(s, "", scales)', True),
        ('y = Resize<mode = "linear">(s, "", scales)', True),
        ('y = Resize<mode = "cubic">(s, "", scales)', False),
        ("q = QuantizeLinear<output_dtype = 17>(s, step)  y = DequantizeLinear(q, step)", False),
        ("k = ArgMax<keepdims = 0>(scales)  y = CumSum(s, k)", False),
        ("y = OneHot(at, depth, scales)", True),
        ("y = LayerNormalization<epsilon = 0.0>(s, scales)", False),
        (
            "h = Cast<to = 10>(s)  k = Cast<to = 10>(step)  q = QuantizeLinear(h, k)  y = DequantizeLinear(q, step)",
            True,
        ),
    ],
)
def test_rarer_operators(nodes, is_bounded):
    stored = """int64[4] pads = {1, 1, 1, 1}, int64[1,2] at = {0, 1}, float[1,2] two = {2, -2},
        float[2] scales = {2, 3}, int64 depth = {3}, float step = {0.01}"""
    model = parse(f"g (float[2,2] x) => (float[] y) <{stored}> {{ s = Sigmoid(x) {nodes} }}")
    check_runs(model, [{"x": np.array([[-30, 30], [30, 0]], np.float32)}])
    context = Context(open_model(model), Options())
    assert (context.ranges.of(context.model.graph.values["y"]).magnitude < np.inf) == is_bounded
