"""Small models for the viewer's tests. Nodes are named, so that their boxes can be found."""

from pathlib import Path

from onnx import TensorProto, helper

from tests.models import parse

DATA = Path(__file__).parents[1] / "data"


def diamond():
    return parse("""
        diamond (float[batch,4] x) => (float[batch,2] y) <float[4,2] w = {1,2,3,4,5,6,7,8}> {
            [left] a = Relu(x)
            [right] b = LeakyRelu(x)
            [join] c = Add(a, b)
            [project] y = MatMul(c, w)
        }""")


def nested():
    """An If in an If. The inner branch holds a fault: its Concat has no such axis."""
    return parse("""
        nested (bool go, float[n,2] x) => (float[n,2] y) <float[2] bias = {1,2}> {
            [before] h = Relu(x)
            [outer] y = If(go) <
                then_branch = yes () => (float[n,2] t) {
                    [shift] s = Add(h, bias)
                    [inner] t = If(go) <
                        then_branch = deep () => (float[n,2] d) { [faulty] d = Concat<axis=5>(s) },
                        else_branch = other () => (float[n,2] e) { [negate] e = Neg(s) }>
                },
                else_branch = no () => (float[n,2] f) { [keep] f = Identity(h) }>
        }""")


def model_of(nodes, inputs, outputs, **graph_fields):
    """With float ports of unknown shape."""
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (inputs, outputs)
    ]
    graph = helper.make_graph(nodes, "graph", *ports, **graph_fields)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("custom", 3)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def chain(length):
    """Each node also reads `mask`."""
    nodes = [helper.make_node("Add", [f"v{at}", "mask"], [f"v{at + 1}"], f"add{at}") for at in range(length)]
    return model_of(nodes, ["v0", "mask"], [f"v{length}"])


def flatten():
    """Its target shape is worked out from the input's."""
    return parse("""
        flatten (float[batch,seq,8] x) => (float[batch,?] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
            [relu] h = Relu(x)
            [measure] sizes = Shape(h)
            [pick] batch = Gather(sizes, first)
            [target] shape = Concat<axis=0>(batch, rest)
            [reshape] y = Reshape(h, shape)
        }""")


def layers():
    """Three modules of two nodes each."""
    nodes = "\n".join(f'["/layer.{at // 2}/neg{at}"] v{at + 1} = Neg(v{at})' for at in range(6))
    return parse(f"layers (float[n] v0) => (float[n] v6) {{ {nodes} }}")


def calls():
    """One function, called with two shapes."""
    return parse("""
        calls (float[3] a, float[5,2] b) => (float[3] y, float[5,2] z) {
            [short] y = local.Twice(a)
            [long] z = local.Twice(b)
        }
        <domain: "local", opset_import: ["": 18]>
        Twice (p) => (q) { [double] q = Add(p, p) }""")
