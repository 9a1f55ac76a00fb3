"""The restrictions that TensorRT's parser documents, release by release."""

import pytest

from onnx_doctor import diagnose
from tests.models import parse

EVERY = ("8.6", "10.0", "10.15")
SEQUENCE = "(float[5,1,2] x, float[2,1,2] w, float[2,1,1] r) => (float[5,2,1,1] y)"


def _loop(step, trips="n"):
    return f"""(float[2] x, int64 n, bool go) => (float[m] y, float[k,2] all) {{
        y, all = Loop<body = b (int64 i, bool c, float[s] a) => (bool d, float[t] o, float[2] row) {{
            d = Identity(c) row = Neg(x) next = {step} o = Identity(next)
        }}>({trips}, go, x)
    }}"""


@pytest.mark.parametrize(
    ("graph", "words", "versions"),
    [
        ("(float[4] x) => (float[4] y) { u = Cast<to = 2>(x) y = Cast<to = 1>(u) }", "uint8 inside", EVERY),
        ("(uint8[4] x) => (uint8[4] y) { f = Cast<to = 1>(x) y = Cast<to = 2>(f) }", "", ()),
        (_loop("Concat<axis = 0>(a, x)"), "changes the shape of its state 'a'", EVERY),
        (_loop("Concat<axis = 0>(x, x)"), "changes the shape of its state 'a'", EVERY),
        (_loop("Add(a, x)"), "", ()),
        (_loop("Add(a, x)", '""'), "without a trip count", ("10.15",)),
        ("(float[n,2] x) => (float[n,2] y) { y = EyeLike(x) }", "a dynamic shape", EVERY),
        ('(float[2,2] x) => (float[2] y) { y = Einsum<equation = "ii->i">(x) }', "a diagonal", ("8.6",)),
        ("(float[4] x, int64[1] i) => (float[n] y) { y = Slice(x, i, i, i) }", "its axes", ("8.6", "10.0")),
        ("(bfloat16[2] x) => (float[2] y) { y = Cast<to = 1>(x) }", "bfloat16", ("8.6",)),
        ("(int64[2] x) => (int64[1] y) { y = ReduceSum(x) }", "", ()),
        (
            "(float[2] x) => (float[2] y) <float r = {0.5}, bool t = {1}> { y = Dropout(x, r, t) }",
            "training",
            EVERY,
        ),
        (
            f"""{SEQUENCE} {{
                y = RNN<hidden_size = 1, direction = "bidirectional", activations = ["Tanh", "Relu"]>(x, w, r)
            }}""",
            "other activations backward",
            EVERY,
        ),
    ],
)
def test_a_restriction_holds_in_its_releases(graph, words, versions):
    model = parse(f"g {graph}", 17, ir_version=9)
    found = {each: diagnose(model, [], targets=[f"tensorrt@{each}"]) for each in EVERY}
    assert tuple(each for each in EVERY if found[each]) == versions
    assert all(words in message.message for messages in found.values() for message in messages)


def test_nodes_with_one_cause_are_one_finding():
    model = parse("g (float[2,2,2] x) => (float[2] y) { a = Det(x) b = Det(x) y = Add(a, b) }")
    (message,) = diagnose(model, [], targets=["tensorrt"])
    assert "It is one of 2 such nodes." in message.message
