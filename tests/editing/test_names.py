from itertools import pairwise

import onnx
import pytest

from onnx_doctor.compose import add_prefix
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.names import FreshNames, rename_values
from onnx_doctor.model.build import index_model
from tests.fixing import fixed, outputs
from tests.models import checker_accepts, parse

TWICE = "g (float[2] x) => (float[2] y) {{ a = Relu(x)  b = Neg(a)  {0} = Abs(x)  y = Add({0}, b) }}"


def sharded(text):
    """Each node has a sharding spec for each of its operands and results."""
    model = parse(text)
    model.configuration.add(name="pair", num_devices=2)
    for node in model.graph.node:
        configuration = node.device_configurations.add(configuration_id="pair")
        for name in (*node.input, *node.output):
            configuration.sharding_spec.add(tensor_name=name, device=[0, 1])
    return model


def specs(model):
    return [
        [spec.tensor_name for spec in node.device_configurations[0].sharding_spec]
        for node in model.graph.node
    ]


def test_the_fix_of_a_duplicate_name_follows_sharding_specs():
    result = fixed(sharded(TWICE.format("a")), "duplicate-value-name")
    assert specs(result) == [["x", "a"], ["a", "b"], ["x", "a_1"], ["a_1", "b", "y"]]
    assert result == sharded(TWICE.format("a_1"))
    assert checker_accepts(result)
    assert outputs(result) == outputs(parse(TWICE.format("c")))


def test_a_prefix_follows_sharding_specs():
    result = add_prefix(sharded(TWICE.format("c")), "p_")
    assert specs(result) == [[*node.input, *node.output] for node in result.graph.node]
    assert specs(result)[0] == ["p_x", "p_a"]


def test_renaming_follows_quantization_annotations():
    model = index_model(parse("g (float[2] x) => (float[2] y) <float s = {2}> { a = Mul(x, s)  y = Neg(a) }"))
    annotation = model.proto.graph.quantization_annotation.add(tensor_name="a")
    scale = annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="s")
    editor = Editor(model)
    editor.rename(model.graph.values["a"], "product")
    editor.rename(model.graph.values["s"], "scale")
    assert (annotation.tensor_name, scale.value) == ("product", "scale")
    assert checker_accepts(editor.commit().proto)


def test_a_subgraph_keeps_describing_the_definition_that_it_reads():
    model = parse("""g (float[2] x, bool c) => (float[2] y) {
        a = Relu(x)
        b = If(c) <then_branch = t () => (float[2] u) { u = Neg(a) },
                   else_branch = e () => (float[2] v) { v = Neg(x) }>
        a = Abs(x)
        y = Add(a, b)
    }""")
    model.graph.node[1].attribute[0].g.value_info.append(onnx.ValueInfoProto(name="a"))
    nodes = fixed(model, "duplicate-value-name").graph.node
    assert (nodes[1].attribute[0].g.value_info[0].name, nodes[2].output[0]) == ("a", "a_1")


@pytest.mark.parametrize(
    ("first", "names"), [(1, ["b", "a_1", "a_2", "a_4"]), (2, ["b", "a_2", "a_4", "a_5"])]
)
def test_fresh_names_count_from_the_first_suffix(first, names):
    fresh = FreshNames(["a"], ["a_3"], first_suffix=first)
    assert [fresh(stem) for stem in "baaa"] == names


def test_a_few_renames_in_a_long_graph_reach_every_node_that_names_them():
    def chain(first, middle):
        names = [first, *(middle if at == 5 else f"v{at}" for at in range(12)), "y"]
        nodes = " ".join(f"{new} = Add({old}, {first})" for old, new in pairwise(names))
        return parse(f"g (float[2] {first}) => (float[2] y) {{ {nodes} }}")

    model = chain("a", "b")
    rename_values(index_model(model), {"a": "b", "b": "a"})
    assert model == chain("b", "a")
