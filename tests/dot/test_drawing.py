from pathlib import Path
from xml.etree import ElementTree

import onnx
import onnx_ir as ir
import pygraphviz
import pytest

from onnx_doctor.dot import to_dot
from onnx_doctor.dot.rendering import render
from onnx_doctor.model.errors import UnreadableModelError
from tests.models import parse

DATA = Path(__file__).parents[1] / "data"
LOOP = parse("""g (float[n,2] x, float[2,2] w, int64 trips) => (float[n,2] y) {
    y = Loop(trips, "", x) <body = b (int64 i, bool c, float[n,2] s) => (bool c, float[n,2] t) {
        [step] t = MatMul(s, w)
    }>
}""")
CHAIN = parse(
    "g (float[2] x) => (float[2] y) { a = Abs(x) b = Neg(a) [mid] c = Exp(b) d = Log(c) y = Sin(d) }"
)


def drawn(model, **options):
    """As Graphviz reads it: the boxes by label, and the edges by the first lines of their ends."""
    graph = pygraphviz.AGraph(string=to_dot(model, **options))
    boxes = {box.attr["label"]: dict(box.attr) for box in graph.nodes()}
    edges = {
        tuple(end.attr["label"].split("\\n")[0] for end in edge[:2]): dict(edge.attr)
        for edge in graph.edges()
    }
    return boxes, edges


def test_labels_and_colours():
    boxes, edges = drawn(
        parse("""g (float[batch,?,4] X) => (int64[batch,?] Y)
            <float[4,2] W = {1, 2, 3, 4, 5, 6, 7, 8}, int64[2] to = {0, -1}> {
            half = Constant<value_float = 0.5>()
            m = MatMul(X, W) t = Transpose<perm=[0,2,1]>(m) r = Reshape(t, to) c = Clip(r, "", half)
            Y = Cast<to=7>(c) s = Shape(X)
        }""")
    )
    assert {label: box["fillcolor"] for label, box in boxes.items()} == {
        r"X\nFLOAT(batch,?,4)": "#aaeeaa",
        r"W\nFLOAT(4,2)": "#cccc00",
        "MatMul(., .)": "#ee9999",
        "Transpose(., perm=[0, 2, 1])": "#ee99ee",
        "Reshape(., [0, -1])": "#eeeeee",
        "Clip(., _, 0.5)": "#cccccc",
        "Cast(., to=INT64)": "#cccccc",
        "Shape(.)": "#d2a81f",
        r"Y\nINT64(batch,?)": "#aaaaee",
    }
    assert edges["MatMul(., .)", "Transpose(., perm=[0, 2, 1])"]["label"] == "FLOAT(batch,?,2)"


@pytest.mark.parametrize(("size", "boxes"), [(0, 2), (9, 2), (10, 3)])
def test_up_to_nine_elements_are_inlined(size, boxes):
    elements = ", ".join("1" * size)
    model = parse(f"g () => (float[] y) <float[{size}] w = {{{elements}}}> {{ y = Neg(w) }}")
    assert len(drawn(model)[0]) == boxes


def test_a_constant_output_keeps_its_box():
    assert list(drawn(parse("g () => (int64 y) { y = Constant<value_int=3>() }"))[1]) == [("Constant", "y")]


def test_captures_are_dotted():
    _, edges = drawn(LOOP, dims={"n": 3})
    assert edges["w", "Loop(., _, .)"]["style"] == "dotted"
    assert edges["x", "Loop(., _, .)"] == {"label": "FLOAT(3,2)"}
    assert drawn(LOOP, subgraphs=True)[1]["w", "MatMul(., .)"]["style"] == "dotted"
    graph = pygraphviz.AGraph(string=to_dot(LOOP, subgraphs=True))
    (cluster,) = graph.subgraphs()
    assert cluster.name.startswith("cluster")
    assert len(cluster.nodes()) == 6


@pytest.mark.parametrize(
    ("name", "depth", "labels"),
    [
        ("mid", 0, {"b", "Exp(.)", "c"}),
        ("graph:node/2(mid)", 1, {"a", "Neg(.)", "Exp(.)", "Log(.)", "d"}),
        ("b", 1, {"a", "Neg(.)", "Exp(.)", "c"}),
        ("x", 1, {r"x\nFLOAT(2)", "Abs(.)", "a"}),
        ("y", 1, {"d", "Sin(.)", r"y\nFLOAT(2)"}),
    ],
)
def test_a_neighbourhood_ends_in_stubs(name, depth, labels):
    assert set(drawn(CHAIN, around=name, depth=depth)[0]) == labels


def test_a_neighbourhood_inside_a_body():
    assert {"MatMul(., .)", "w"} <= set(drawn(LOOP, around="step")[0])


def test_findings_outline_the_node_or_what_holds_it():
    def errors(**options):
        return [label for label, box in drawn(model, **options)[0].items() if box.get("color") == "#d00000"]

    model = onnx.ModelProto.FromString(LOOP.SerializeToString())
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = 3
    assert errors() == []
    assert errors(findings=True) == ["Loop(., _, .)"]
    assert errors(findings=True, subgraphs=True) == ["MatMul(., .)"]


@pytest.mark.parametrize("name", ['a"b', "a\\", "\\N\\l", "<b>&amp;", "{a|b}", "node", "é漢", "];x->y"])
def test_names_are_drawn_as_they_are(name):
    model = parse("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    picture = ElementTree.fromstring(render(to_dot(model), "svg"))
    assert name in [text.text for text in picture.findall(".//{*}text")]


def test_stray_bytes_and_long_names_are_valid():
    model = parse("g (float[n] x) => (float[n] y) { [QQQQ] y = Relu(x) }")
    model.graph.input[0].name = "\\" * 40_000
    model = onnx.ModelProto.FromString(model.SerializeToString().replace(b"QQQQ", b"\xff\0\n\x1b"))
    assert ElementTree.fromstring(render(to_dot(model, findings=True), "svg")).tag.endswith("svg")


def test_every_kind_of_source_gives_the_same_text():
    path = DATA / "exported/dynamo_cnn.onnx"
    assert to_dot(path) == to_dot(onnx.load(path)) == to_dot(ir.load(path))


@pytest.mark.parametrize("options", [{}, {"subgraphs": True, "findings": True}])
def test_graphviz_reads_every_sample(options):
    counted = 0
    for path in sorted(DATA.rglob("*.onnx")):
        try:
            dot = to_dot(path, **options)
        except UnreadableModelError:
            continue
        graph = pygraphviz.AGraph(string=dot)
        assert graph.number_of_edges() == dot.count(" -> n"), path
        assert all(box.attr["tooltip"] or "dashed" in box.attr["style"] for box in graph.nodes()), path
        counted += 1
    assert counted > 100
