"""Small random graphs, grown one node at a time under ONNX Runtime's eye."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.models import session

SIZES = ({"n": 2, "m": 5}, {"n": 3, "m": 8})
INPUTS = {"a": ["n", 4, "m", 6], "b": ["n", "m", 4], "c": [4, "m"], "d": [1, 4, 7, 6]}
PROPOSALS = []


def proposal(function):
    PROPOSALS.append(function)
    return function


class Builder:
    def __init__(self, random):
        self.random = random
        self.opset = random.choice([13, 15, 17, 18, 19, 21, 22, 23])
        self.nodes = []
        self.feeds = [
            {
                name: np.ones([sizes.get(dim, dim) for dim in dims], np.float32)
                for name, dims in INPUTS.items()
            }
            for sizes in SIZES
        ]
        self.runs = [dict(feed) for feed in self.feeds]

    def node(self, op_type, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{index}" for index in range(outputs)]
        given = {name: value for name, value in attributes.items() if value not in (None, [])}
        self.nodes.append(helper.make_node(op_type, inputs, names, **given))
        return names[0]

    def constant(self, values, dtype=np.int64):
        return self.node("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def weight(self, *shape):
        return self.constant(np.ones([max(dim, 0) for dim in shape]), np.float32)

    def pick(self, dtype=np.float32, rank=None):
        """A value so far, and its shape in the first run."""
        fitting = [(name, array.shape) for name, array in self.runs[0].items() if array.dtype == dtype]
        fitting = [pair for pair in fitting if rank in (None, len(pair[1])) and 0 not in pair[1]]
        return self.random.choice(fitting[-8:] if self.maybe(0.6) else fitting)

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def near(self, number):
        """Mostly the number that fits."""
        return number if self.maybe(0.9) else number + self.random.choice([-1, 1, 2])

    def axis(self, rank):
        return self.near(self.random.randrange(-rank, rank) if rank else 0)

    def numbers(self, count, low, high):
        return [self.random.randint(low, high) for _ in range(self.near(count))]

    def size(self):
        """A list of one size, as exporters compute them."""
        name, shape = self.pick()
        size = self.node("Gather", self.node("Shape", name), self.constant([self.axis(len(shape))]))
        while self.maybe(0.4):
            other = self.constant([self.random.randint(-1, 4) or 2]) if self.maybe(0.8) else self.size()
            size = self.node(self.random.choice(["Add", "Sub", "Mul", "Min", "Max"]), size, other)
            if self.maybe(0.3):
                size = self.node(
                    self.random.choice(["Div", "Mod"]), size, self.constant([self.random.randint(2, 3)])
                )
        return size

    def sizes(self, values):
        if not values or self.maybe():
            return self.constant(values)
        return self.node(
            "Concat", *(self.size() if self.maybe(0.3) else self.constant([v]) for v in values), axis=0
        )

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in INPUTS.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for node in self.nodes for name in node.output]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)])

    def run(self):
        """Every value at each size, or None where ONNX Runtime fails."""
        model = self.model()
        names = [port.name for port in model.graph.output]
        results = []
        for feed in self.feeds:
            try:
                results.append(feed | dict(zip(names, session(model).run(None, feed), strict=True)))
            except Exception as error:  # noqa: BLE001 (the runtime's exceptions share no base class)
                self.failure = str(error)
                results.append(None)
        return results

    def grow(self):
        """Try one more operator. Returns the model with it and its runs, and keeps it if both succeeded."""
        kept = len(self.nodes)
        try:
            self.random.choice(PROPOSALS)(self)
        except (IndexError, ValueError):  # nothing so far suits it
            del self.nodes[kept:]
            return self.grow()
        model, runs = self.model(), self.run()
        if None in runs or max(array.size for array in runs[1].values()) > 20_000:
            del self.nodes[kept:]
        else:
            self.runs = runs
        return model, runs


@proposal
def binary(b):
    (x, shape), op_type = b.pick(), b.random.choice(["Add", "Mul", "Max", "Pow", "MatMul", "PRelu"])
    b.node(op_type, x, b.pick()[0] if b.maybe() else b.weight(*[b.near(dim) for dim in shape[-2:]]))


@proposal
def where(b):
    x = b.pick()[0]
    b.node("Where", b.node("Less", x, b.pick()[0]), x, b.weight())


@proposal
def reshape(b):
    x, shape = b.pick()
    target = [b.random.choice([0, 0, dim, 2, 1]) for dim in shape[: b.random.randint(0, len(shape))]]
    target.insert(b.random.randint(0, len(target)), -1 if b.maybe(0.8) else 4)
    b.node("Reshape", x, b.sizes(target) if b.maybe(0.8) else b.node("Shape", b.pick()[0]))


@proposal
def squeeze(b):
    x, shape = b.pick()
    op_type = b.random.choice(["Squeeze", "Unsqueeze", "Unsqueeze"])
    axes = [b.axis(len(shape) + (op_type == "Unsqueeze")) for _ in range(b.random.randint(1, 2))]
    b.node(op_type, x, *([b.constant(axes)] if op_type == "Unsqueeze" or b.maybe(0.8) else []))


@proposal
def along_axis(b):
    x, shape = b.pick()
    b.node(b.random.choice(["Flatten", "Softmax", "ArgMax", "LpNormalization"]), x, axis=b.axis(len(shape)))


@proposal
def transpose(b):
    x, shape = b.pick()
    b.node("Transpose", x, perm=b.random.sample(range(len(shape)), len(shape)) if b.maybe(0.8) else None)


@proposal
def slicing(b):
    x, shape = b.pick(b.random.choice([np.float32, np.float32, np.int64]))
    axes = [b.axis(len(shape)) for _ in range(b.random.randint(1, 2))]
    ends = [0, 1, 2, 3, 6, -1, -2, -7, 2**63 - 1, -(2**63) + 1]
    bounds = [b.sizes([b.random.choice(ends) for _ in axes]) for _ in range(2)]
    b.node(
        "Slice",
        x,
        *bounds,
        b.constant(axes),
        b.constant([b.random.choice([1, 1, 2, 3, -1, -2]) for _ in axes]),
    )


@proposal
def concat(b):
    x, shape = b.pick()
    b.node("Concat", x, b.pick(rank=len(shape))[0] if b.maybe() else x, axis=b.axis(len(shape)))


@proposal
def split(b):
    x, shape = b.pick()
    axis, count = b.random.randrange(len(shape)), b.random.randint(2, 3)
    if b.maybe():
        b.node(
            "Split",
            x,
            b.sizes([1] * (count - 1) + [b.near(shape[axis] - count + 1)]),
            axis=axis,
            outputs=count,
        )
    else:
        b.node("Split", x, axis=axis, outputs=count, num_outputs=count if b.opset >= 18 else None)


@proposal
def gather(b):
    x, shape = b.pick(b.random.choice([np.float32, np.int64]))
    op_type = b.random.choice(["Gather", "GatherElements", "GatherND"])
    rank = len(shape) if op_type == "GatherElements" else b.random.randint(0, 2)
    indices = np.full(b.numbers(rank, 1, 2), b.random.randint(-3, 4))
    b.node(op_type, x, b.constant(indices), axis=None if op_type == "GatherND" else b.axis(len(shape)))


@proposal
def expand(b):
    x, shape = b.pick()
    if b.maybe():
        b.node("Expand", x, b.sizes([2] * b.maybe() + [b.random.choice([1, dim]) for dim in shape]))
    else:
        b.node("Tile", x, b.sizes(b.numbers(len(shape), 1, 2)))


@proposal
def pad(b):
    x, shape = b.pick()
    b.node("Pad", x, b.sizes(b.numbers(2 * len(shape), -1 if b.maybe(0.3) else 0, 2)))


@proposal
def generate(b):
    if b.maybe():
        b.node("ConstantOfShape", b.sizes(b.numbers(2, 1, 3)))
    else:
        limit = b.node("Squeeze", b.size())
        b.node("Range", b.constant(b.random.randint(0, 3)), limit, b.constant(b.random.choice([1, 2, -1])))


@proposal
def reduce(b):
    x, shape = b.pick(b.random.choice([np.float32, np.int64]))
    axes = [b.constant([b.axis(len(shape))])] if b.maybe(0.8) else []
    b.node("ReduceSum", x, *axes, keepdims=b.maybe(), noop_with_empty_axes=b.maybe())


@proposal
def top_k(b):
    x, shape = b.pick()
    b.node("TopK", x, b.sizes([b.random.randint(1, 5)]), axis=b.axis(len(shape)), outputs=2)


def window(b, count):
    auto_pad = b.random.choice([None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"])
    pads = None if auto_pad else b.numbers(2 * count, 0, 1)
    return {"auto_pad": auto_pad, "pads": pads, "strides": b.numbers(count, 1, 3)}


@proposal
def convolve(b):
    x, shape = b.pick(rank=b.random.choice([3, 4]))
    group, count, op_type = (
        b.random.choice([1, 1, 2]),
        len(shape) - 2,
        b.random.choice(["Conv", "ConvTranspose"]),
    )
    channels = (4, b.near(shape[1] // group)) if op_type == "Conv" else (b.near(shape[1]), 4 // group)
    weight, attributes = b.weight(*channels, *b.numbers(count, 1, 3)), window(b, count)
    if not attributes["auto_pad"]:
        attributes["dilations"] = b.numbers(count, 1, 2)
    if op_type == "ConvTranspose" and b.maybe(0.3):
        attributes["output_padding"] = b.numbers(count, 0, 1)
    b.node(op_type, x, weight, b.weight(b.near(4)), group=group, **attributes)


@proposal
def pool(b):
    x, shape = b.pick(rank=b.random.choice([3, 4]))
    op_type, count = b.random.choice(["MaxPool", "AveragePool"]), len(shape) - 2
    dilations = b.numbers(count, 1, 2) if op_type == "MaxPool" and b.maybe(0.3) else None
    b.node(
        op_type,
        x,
        kernel_shape=b.numbers(count, 2, 4),
        ceil_mode=b.maybe(),
        dilations=dilations,
        **window(b, count),
    )


@proposal
def resize(b):
    x, shape = b.pick(rank=4)
    if b.maybe():
        b.node(
            "Resize", x, "", b.constant([1, 1, *b.random.sample([0.5, 0.6, 1.5, 2, 1 / 3], 2)], np.float32)
        )
    else:
        b.node("Resize", x, "", "", b.sizes([*shape[:2], *b.numbers(2, 1, 9)]))


@proposal
def normalize(b):
    x, shape = b.pick()
    if b.maybe() and b.opset >= 17:
        b.node("LayerNormalization", x, b.weight(b.near(shape[-1])), axis=b.random.choice([-1, -1, -2]))
    else:
        b.node("BatchNormalization", x, *(b.weight(b.near(shape[1])) for _ in range(4)))


@proposal
def products(b):
    x, shape = b.pick(rank=2)
    if b.maybe():
        b.node("Gemm", x, b.weight(3, b.near(shape[1])), b.weight(*b.numbers(1, 1, 3)), transB=b.maybe(0.9))
    else:
        b.node("Einsum", b.pick()[0], x, equation=b.random.choice(["...i,ij->...j", "bki,ij", "ij,ik->kj"]))


@proposal
def blocks(b):
    b.node(b.random.choice(["DepthToSpace", "SpaceToDepth"]), b.pick(rank=4)[0], blocksize=2)


@proposal
def recurrent(b):
    x, shape = b.pick(rank=3)
    weights = b.weight(1, b.near(6), b.near(shape[2])), b.weight(1, 6, b.near(2))
    state = b.weight(1, shape[1], 2) if b.maybe(0.3) else ""
    b.node("GRU", x, *weights, "", "", state, hidden_size=2, outputs=2)


def subgraph(name, inputs, nodes, outputs):
    return helper.make_graph(nodes, name, inputs, [onnx.ValueInfoProto(name=output) for output in outputs])


@proposal
def branch(b):
    condition, stem = b.node("Greater", b.size(), b.constant([b.random.randint(0, 6)])), f"s{len(b.nodes)}"
    then, otherwise = (
        subgraph(name, [], [helper.make_node("Neg", [b.pick()[0]], [stem + name])], [stem + name])
        for name in "te"
    )
    b.node("If", condition, then_branch=then, else_branch=otherwise)


@proposal
def loop(b):
    x, shape = b.pick()
    computed = b.node("Squeeze", b.node("Max", b.size(), b.constant([1])))
    trips = computed if b.maybe() else b.constant(b.random.randint(0, 3))
    counter, going, carried, result, still, row = (f"s{len(b.nodes)}{letter}" for letter in "igcrso")
    inputs = [
        helper.make_tensor_value_info(counter, TensorProto.INT64, []),
        helper.make_tensor_value_info(going, TensorProto.BOOL, []),
        helper.make_tensor_value_info(carried, TensorProto.FLOAT, None),
    ]
    step = {"op_type": "Concat", "axis": b.axis(len(shape))} if b.maybe() else {"op_type": "Add"}
    nodes = [
        helper.make_node(inputs=[carried, x], outputs=[result], **step),
        helper.make_node("Identity", [going], [still]),
        helper.make_node("Neg", [x], [row]),
    ]
    b.node("Loop", trips, "", x, body=subgraph("body", inputs, nodes, [still, result, row]), outputs=2)
