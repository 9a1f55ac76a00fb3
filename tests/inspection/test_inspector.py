import json
from pathlib import Path

import numpy as np
import pytest
from onnx import AttributeProto, helper, numpy_helper

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.model.build import index_model
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.storage.reader import read_model
from tests.models import parse

DATA = Path(__file__).parents[1] / "data"


def everything(model, **options):
    inspector = Inspector(model, **options)
    scopes = [(inspector.graph(graph), inspector.lifetimes(graph)) for graph in model.graphs]
    parts = [*map(inspector.node, model.nodes), *map(inspector.value, inspector.values)]
    facts = [inspector.overview(), scopes, parts, inspector.tags, inspector.inferred(analyse(model))]
    return json.dumps(facts, allow_nan=False, ensure_ascii=False).encode()


def attributes_of(node, **options):
    model = index_model(helper.make_model(helper.make_graph([node], "g", [], [])))
    return {each["name"]: each for each in Inspector(model, **options).node(model.nodes[0])["attributes"]}


def test_broken_models_are_described_in_strict_json():
    described = 0
    for path in [*DATA.glob("faults/*/bad.onnx"), *DATA.glob("keep-intact/*/*.onnx")]:
        try:
            model = read_model(path)
        except UnreadableModelError:
            continue
        described += json.loads(everything(model))[0]["n_nodes"] == len(model.nodes)
    assert described > 90


def test_declared_and_inferred_types_are_apart():
    model = index_model(
        parse("g (float[N,?,3] x, int64 s, seq(float[2]) q) => (float[] y) { t = Neg(x)  y = Abs(t) }")
    )
    inspector = Inspector(model)
    declared = [inspector.value(value)["declared"] for value in inspector.values]
    assert [each and each["text"] for each in declared] == [
        "float32[N,?,3]",
        "int64[]",
        "sequence(float32[2])",
        None,
        "float32",
    ]
    assert [declared[index]["shape"] for index in (0, 1, 4)] == [["N", None, 3], [], None]
    assert inspector.inferred(analyse(model))[3]["shape"] == ["N", None, 3]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e-5, "1e-05"),
        (float("-inf"), "-inf"),
        (b"a\xff\n", '"a\\xff\\n"'),
        ([1, 2], "[1, 2]"),
        (list(range(1000)), "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, ...] (1,000 in all)"),
        (numpy_helper.from_array(np.float32([0.1, np.nan])), "float32[2] [0.1, nan]"),
        (numpy_helper.from_array(np.array(7)), "int64[] 7"),
        (helper.make_tensor_type_proto(1, [2]), "float32[2]"),
        (helper.make_graph([], "body", [], []), "body (0 nodes)"),
    ],
)
def test_attribute_text(value, text):
    assert attributes_of(helper.make_node("Op", [], [], domain="custom", a=value))["a"]["text"] == text


def test_defaults_are_marked_and_a_wrong_tag_shows():
    node = helper.make_node("Gemm", [], [], alpha=2.0, transA=1)
    node.attribute[1].type = AttributeProto.FLOAT
    found = {
        name: (each["type"], each["value"], each["default"]) for name, each in attributes_of(node).items()
    }
    assert found == {
        "alpha": ("float", 2.0, False),
        "transA": ("float, holding int", 1, False),
        "beta": ("float", 1.0, True),
        "transB": ("int", 0, True),
    }


def test_without_weight_values_no_learned_number_is_left():
    model = index_model(
        parse("""g (float[1] x) => (float[1] y) <float[1] w = {4711}> {
            a = Constant<value = float[1] {4711}>()  b = Constant<value_float = 4711.0>()
            c = Constant<value_ints = [4711]>()  d = ai.onnx.ml.LinearRegressor<coefficients = [4711.0]>(x)
            e = local.F(x)  y = Transpose<perm = [0]>(x)
        }
        <domain: "local", opset_import: ["": 21]> F <k: tensor = float[1] {4711}> (p) => (q) {
            q = Constant<value: tensor = @k>()
        }""")
    )
    assert b"4711" in everything(model)
    hidden = everything(model, weight_values=False)
    assert b"4711" not in hidden
    assert b'"text": "[0]"' in hidden


def test_one_value_that_feeds_every_node_costs_each_node_the_same():
    def size(count):
        nodes = "".join(f" v{index:04} = Neg(x)" for index in range(count))
        return len(everything(index_model(parse(f"g (float[1] x) => (float[1] v0000) {{ {nodes} }}"))))

    assert size(400) < 2.1 * size(200)
