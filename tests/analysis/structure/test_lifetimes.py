from onnx_doctor.analysis.structure.lifetimes import lifetimes
from onnx_doctor.model.build import index_model
from tests.models import parse


def endings(graph):
    return [
        {kind: [value.name for value in values] for kind, values in step._asdict().items() if values}
        for step in lifetimes(graph).values()
    ]


def test_each_value_ends_at_its_last_reader():
    text = """g (float[] x) => (float[] y, float[] b) <float w = {1}> {
        a = Add(x, w)  b, spare = custom.Pair(a, a)  y = Sum(b, x, w)
    }"""
    assert endings(index_model(parse(text)).graph) == [
        {},
        {"released": ["a"], "unused": ["spare"]},
        {"inputs": ["x"], "weights": ["w"]},
    ]


def test_a_read_in_a_subgraph_counts_for_its_owner():
    model = index_model(
        parse("""g (float[] x, bool c) => (float[] y) {
            a = Neg(x)  b = Abs(a)
            y = If(c) <then_branch = t () => (float[] s) { r = Relu(a)  s = Neg(r) },
                       else_branch = e () => (float[] b) {}>
        }""")
    )
    assert endings(model.graph) == [{"inputs": ["x"]}, {}, {"released": ["a", "b"], "inputs": ["c"]}]
    assert endings(model.graphs[1]) == [{}, {"released": ["r"]}]


def test_an_input_that_is_an_output_is_kept():
    assert endings(index_model(parse("g (float[] x) => (float[] x, float[] y) { y = Neg(x) }")).graph) == [{}]


def test_nodes_out_of_order_and_cycles():
    steps = lifetimes(index_model(parse("g (float[] x) => (float[] y) { y = Neg(a)  a = Abs(x) }")).graph)
    assert [(node.op_type, len(step.released)) for node, step in steps.items()] == [("Abs", 0), ("Neg", 1)]
    cyclic = index_model(parse("g (float[] x) => (float[] x) { a = Neg(b)  b = Abs(a) }"))
    assert endings(cyclic.graph) == [{}, {"released": ["b", "a"]}]
