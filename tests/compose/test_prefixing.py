import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_doctor.compose import add_prefix, add_prefix_graph
from tests.compose.running import BRANCHING, X, assert_identical, calling, names, run, unary
from tests.models import checker_accepts, parse


@pytest.mark.parametrize("switches", list(itertools.product([True, False], repeat=5)))
def test_captures_survive_every_choice_of_categories(switches):
    model = parse(BRANCHING)
    prefixed, mark = add_prefix(model, "p_", *switches), "p_" * switches[2]
    for condition in map(np.array, (True, False)):
        got = run(prefixed, **{f"{mark}x": X, f"{mark}c": condition})
        assert list(got) == ["p_" * switches[3] + "y"]
        assert_identical([*got.values()], [*run(model, x=X, c=condition).values()])
    assert prefixed.graph.node[1].attribute[0].g.node[0].name == "p_" * switches[0] + "add"


def test_name_map_collects_subgraphs_too():
    name_map = {}
    add_prefix_graph(parse(BRANCHING).graph, "p_", rename_inputs=False, name_map=name_map)
    assert name_map == {name: f"p_{name}" for name in ("y", "w", "t", "sum", "product", "two")}


def test_a_subgraph_alone_learns_outer_names_from_name_map():
    branch = parse(BRANCHING).graph.node[1].attribute[0].g
    assert add_prefix_graph(branch, "p_", name_map={"t": "outer"}).node[0].input == ["outer", "w"]


def test_empty_names_stay_empty():
    model = parse('g (float[3] x, float top) => (float[3] y) { y = Clip(x, "", top) }')
    node = add_prefix(model, "p_").graph.node[0]
    assert (node.name, node.input) == ("", ["p_x", "", "p_top"])


def test_calls_inside_subgraphs_follow_their_function():
    model = parse("""
        g (float[N,3] x, bool c) => (float[N,3] y) {
            y = If(c) <then_branch = a () => (float[N,3] r) { r = local.F(x) },
                       else_branch = b () => (float[N,3] s) { s = Abs(x) }>
        }
        <domain: "local", opset_import: ["": 21, "local": 1]> F (p) => (q) { q = local.G(p) }
        <domain: "local", opset_import: ["": 21]> G (p) => (q) { q = Neg(p) }""")
    prefixed = add_prefix(model, "p_")
    assert names(prefixed.functions) == ["p_F", "p_G"]
    assert (run(prefixed, p_x=X, p_c=np.array(True))["p_y"] == -X).all()
    assert names(add_prefix(model, "p_", rename_functions=False).functions) == ["F", "G"]


def test_a_standard_operator_is_not_taken_for_a_function_of_its_name():
    prefixed = add_prefix(calling("x", "y", "Relu", name="Relu"), "p_")
    assert (prefixed.graph.node[0].op_type, prefixed.functions[0].node[0].op_type) == ("p_Relu", "Relu")
    assert (run(prefixed, p_x=X)["p_y"] == X.clip(0)).all()


def test_annotations_and_sharding_follow():
    model = parse(BRANCHING)
    model.graph.quantization_annotation.add(tensor_name="t").quant_parameter_tensor_names.add(
        key="S", value="w"
    )
    model.graph.node[0].device_configurations.add().sharding_spec.add(tensor_name="x")
    graph = add_prefix(model, "p_").graph
    annotation = graph.quantization_annotation[0]
    assert (annotation.tensor_name, annotation.quant_parameter_tensor_names[0].value) == ("p_t", "p_w")
    assert graph.node[0].device_configurations[0].sharding_spec[0].tensor_name == "p_x"


def test_training_info_follows():
    model = parse(BRANCHING)
    info = model.training_info.add(
        algorithm=onnx.parser.parse_graph("step () => (float[3] new) { new = Neg(w) }")
    )
    info.update_binding.add(key="w", value="new")
    info = add_prefix(model, "p_").training_info[0]
    assert (info.algorithm.node[0].input, info.update_binding[0].key) == (["p_w"], "p_w")
    assert info.update_binding[0].value == info.algorithm.output[0].name


def test_sparse_initializers_follow():
    model = parse("g (float[3] x) => (float[3] y) { y = Add(x, s) }")
    values, indices = numpy_helper.from_array(np.float32([1]), "s"), numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    graph = add_prefix(model, "p_").graph
    sparse = graph.sparse_initializer[0]
    assert (sparse.values.name, sparse.indices.name, graph.node[0].input[1]) == ("p_s", "", "p_s")


def test_a_port_with_value_info_keeps_its_name():
    model = unary("Relu", "x", "y")
    model.graph.value_info.extend([*model.graph.input, *model.graph.output])
    assert (
        add_prefix(model, "p_", rename_inputs=False, rename_outputs=False).graph.value_info
        == model.graph.value_info
    )


def test_a_prefix_that_would_join_two_values_is_refused_before_any_change():
    model = unary("Relu", "p_y", "y")
    with pytest.raises(ValueError, match="'p_y' and 'y' would both be called 'p_y'"):
        add_prefix(model, "p_", rename_inputs=False, inplace=True)
    assert model == unary("Relu", "p_y", "y")
    assert list(run(add_prefix(model, "p_"), p_p_y=X)) == ["p_y"]


def test_a_name_that_is_not_utf8_is_escaped():
    model = onnx.load_from_string(unary("Relu", "QQ", "y").SerializeToString().replace(b"QQ", b"Q\xff"))
    prefixed = add_prefix(model, "p_")
    assert names(prefixed.graph.input) == ["p_Q\\xff"]
    assert checker_accepts(prefixed)


def test_a_function_is_not_given_the_name_of_an_operator():
    model = calling("x", "y", "Neg")
    model.graph.node.add(op_type="p_F", domain="local", input=["y"], output=["z"])
    with pytest.raises(ValueError, match="'F' would be called 'p_F', like an operator"):
        add_prefix(model, "p_")


def test_a_prefix_that_protobuf_cannot_store_is_refused():
    with pytest.raises(ValueError, match="not UTF-8"):
        add_prefix(unary("Neg", "x", "y"), "\udcff")
