"""Names that are given twice, against what ONNX Runtime makes of them."""

import onnx
import pytest

from onnx_doctor import compose
from tests.fixing import fixed, outputs
from tests.models import checker_accepts, found, parse

ONES, TENS = (f"w = Constant<value = float[2] {{{n}, {n}}}>()" for n in (1, 10))
REUSED = """g (float[2] x, bool c) => (float[2] y, float[2] w) {
    p = Abs(x)
    r = If(c) <then_branch = a () => (float[2] u) { t = Neg(p)  u = Neg(t) },
               else_branch = b () => (float[2] u) { u = Neg(p) }>
    t = Neg(p)
    w = Neg(r)
    y = Neg(t)
    dead = Neg(r)
}"""


@pytest.mark.parametrize(
    "text",
    [
        f"g (float[2] x) => (float[2] y) {{ {ONES}  a = Add(x, w)  {TENS}  y = Add(a, w) }}",
        f"g (float[2] x) => (float[2] y) <float[2] w = {{1, 2}}> {{ y = Add(x, w)  {TENS} }}",
        f"g (float[2] w) => (float[2] y) {{ a = Neg(w)  {TENS}  y = Add(a, w) }}",
    ],
)
def test_a_redefined_constant_is_left_to_the_user(text):
    assert fixed(parse(text), unsafe=True) == parse(text)
    assert outputs(parse(text))


def test_a_constant_that_is_only_repeated_is_renamed():
    model = parse(f"g (float[2] x) => (float[2] y) {{ {ONES}  a = Add(x, w)  {ONES}  y = Add(a, w) }}")
    assert checker_accepts(fixed(model))
    assert outputs(fixed(model)) == outputs(model)


@pytest.mark.parametrize("rule", ["unused-node", "subgraph-name-reused"])
def test_a_name_that_an_outer_graph_reuses_survives_a_fix(rule):
    model = parse(REUSED)
    result = fixed(model, rule)
    assert (found(model), found(result)) == (["subgraph-name-reused"], [])
    assert outputs(result) == outputs(model)


def test_a_name_that_an_outer_graph_reuses_survives_a_merge():
    second = parse("g (float[2] i) => (float[2] o) { o = Identity(i) }")
    merged = compose.merge_models(parse(REUSED), second, [("y", "i")])
    assert outputs(merged) == outputs(parse(REUSED))[::-1]


def test_a_name_that_a_subgraph_takes_from_an_earlier_outer_value_survives_a_merge():
    second = parse(
        """g (float[2] i, bool c) => (float[2] o, float[2] w) {
            t = Abs(i)
            o = If(c) <then_branch = a () => (float[2] t) { t = Neg(i) },
                       else_branch = b () => (float[2] u) { u = Relu(i) }>
            w = Neg(t)
        }"""
    )
    first = parse("g (float[2] x) => (float[2] y) { y = Identity(x) }")
    merged = compose.merge_models(first, second, [("y", "i")])
    assert checker_accepts(merged)
    assert outputs(merged) == [[1, -2], [-1, -2]]


def test_sharding_specs_and_annotations_follow_a_rename():
    model = parse(
        """g (float[2] x, bool c) => (float[2] y) {
            t = Relu(x)
            y = If(c) <then_branch = a () => (float[2] t) { t = Neg(x) },
                       else_branch = b () => (float[2] u) { u = Neg(t) }>
        }""",
        ir_version=11,
    )
    model.configuration.add(name="tp", num_devices=2)
    branch = model.graph.node[1].attribute[0].g
    spec = onnx.ShardingSpecProto(tensor_name="t", device=[0, 1])
    branch.node[0].device_configurations.add(configuration_id="tp", sharding_spec=[spec])
    branch.quantization_annotation.add(tensor_name="t")
    branch = fixed(model).graph.node[1].attribute[0].g
    assert branch.node[0].output == ["t_1"]
    assert branch.node[0].device_configurations[0].sharding_spec[0].tensor_name == "t_1"
    assert branch.quantization_annotation[0].tensor_name == "t_1"
