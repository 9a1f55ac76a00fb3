import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_doctor.stats import HistStatistics, enumerate_nodes, enumerate_stats_nodes, extract_attributes
from tests.models import parse

MODEL = parse("""g (float[1] x, bool c) => (float[1] y) <float[1] w = {1}> {
    [choose] y = If(c) <
        then_branch = t () => (float[1] a) { [up] a = Add(x, w) },
        else_branch = e () => (float[1] b) { b = local.f(x) }>
}
<domain: "local", opset_import: ["": 21]> f (x) => (y) { y = Add(x, x) }""")


def test_paths_name_each_level():
    assert [path for path, _, _ in enumerate_nodes(MODEL)] == [
        ("g", "w"),
        ("g", "choose"),
        ("g", "choose/then_branch", "up"),
        ("g", "choose/else_branch", "#0"),
        ("f", "#0"),
    ]
    assert [path for path, _, _ in enumerate_nodes(MODEL.graph, recursive=False)] == [("w",), ("choose",)]
    ((_, parent, node),) = enumerate_nodes(MODEL.functions[0])
    assert (parent, node) == (MODEL.functions[0], MODEL.functions[0].node[0])


def test_own_measures():
    found = enumerate_stats_nodes(MODEL, stats_fcts={("", "Add"): lambda parent, node: parent.name})
    assert [statistics for _, _, statistics in found] == ["t", "f"]


@pytest.mark.parametrize("external", [False, True])
def test_a_path_gives_tensors_with_their_data(tmp_path, external):
    array = np.arange(100_000, dtype=np.float32)
    constant = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(array))
    model = helper.make_model(
        helper.make_graph([constant], "g", [], [], [numpy_helper.from_array(array, "w")])
    )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=external, convert_attribute=True)
    items = list(enumerate_nodes(tmp_path / "m.onnx"))
    assert [HistStatistics(parent, item)["max"] for _, parent, item in items] == [99_999, 99_999]


def test_extract_attributes():
    matrix = numpy_helper.from_array(np.eye(2))
    node = helper.make_node("X", [], [], i=1, s="a", ints=[1, 2], strings=["b"], t=matrix, g=MODEL.graph)
    node.attribute.add(name="r", ref_attr_name="outer", type=onnx.AttributeProto.INTS)
    found = extract_attributes(node)
    plain = {
        name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in found.items()
    }
    expected = {
        "i": 1,
        "s": "a",
        "ints": [1, 2],
        "strings": ["b"],
        "t": [[1, 0], [0, 1]],
        "g": None,
        "r": None,
    }
    assert plain == expected
    assert found["ints"].dtype == np.int64
