import numpy as np
import onnx
import pytest

from onnx_doctor import diagnose, extract
from onnx_doctor.storage.reader import read_model
from tests.compose.running import BRANCHING, EXPORTED, X, assert_identical, dims, feeds_for, names, run
from tests.editing.comparing import assert_close, assert_refused, each_export, op_types, results
from tests.models import checker_accepts, found, parse, session

CHAIN = """
g (float[N,3] x, float[N,3] skip) => (float[N,3] early, float[N,3] y) <float[3] w = {1, 2, 3}> {
    [first] a = Relu(x)
    early = Neg(a)
    [scale] b = Mul(a, w)
    s = Abs(skip)
    [join] c = Add(b, s)
    y = Tanh(c)
}"""


def crossing(path):
    """The values that the second half of the nodes reads from the first, but for constants."""
    graph = read_model(path).graph
    half = len(graph.nodes) // 2
    reads = dict.fromkeys(value for node in graph.nodes[half:] for value in node.reads)
    early = [value for value in reads if not value.constant and not value.initializer]
    return [value.name for value in early if not value.producer or value.producer.index < half]


@each_export
def test_the_two_halves_of_a_cut_equal_the_whole(path, tmp_path):
    feeds, cut = feeds_for(session(path)), crossing(path)
    extract(path, tmp_path / "first.onnx", outputs=cut)
    extract(path, tmp_path / "second.onnx", inputs=cut)
    got = results(tmp_path / "second.onnx", results(tmp_path / "first.onnx", feeds))
    wanted = results(path, feeds)
    if "fp16" in path.name:
        assert_close(got.values(), wanted.values(), 1e-2)
    else:
        assert_identical(list(got.values()), [wanted[name] for name in got])
    assert got and found(tmp_path / "first.onnx", "error") == found(tmp_path / "second.onnx", "error") == []


def test_a_side_that_is_left_out_keeps_the_ports_that_are_needed(out):
    extract(parse(CHAIN), out, outputs=["b"])
    part = onnx.load(out).graph
    assert (names(part.input), dims(part.output[0]), op_types(out)) == (["x"], ["N", 3], ["Relu", "Mul"])
    notes = extract(parse(CHAIN), out, inputs=["c"])
    assert (names(onnx.load(out).graph.output), names(onnx.load(out).graph.initializer)) == (["y"], [])
    assert "'early'" in notes[-1]


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"inputs": ["b"]}, "leaves 'skip' undefined.*'s'"),
        ({"inputs": ["a"]}, "leaves 'skip' undefined.*enough for 'early'"),
        ({"inputs": ["b"], "outputs": ["early"]}, "leaves 'x' undefined"),
        ({"outputs": ["earl"]}, "Did you mean 'early'"),
        ({"outputs": ["scale"]}, "Mul 'scale' makes 'b'"),
        ({"around": "nothing"}, "has no node"),
        ({"around": "join", "inputs": ["b"]}, "either"),
    ],
)
def test_a_refusal_names_its_cause(options, match, out):
    assert_refused(extract, parse(CHAIN), out, match, **options)


def test_the_argument_is_not_changed(out):
    model = parse(CHAIN)
    extract(model, out, outputs="b")
    assert model == parse(CHAIN)


def test_captured_values_come_along(out):
    extract(parse(BRANCHING), out, inputs=["t", "x", "c"])
    assert run(out, t=X, x=X, c=np.array(True))["y"].tolist() == np.add(X, [1, 2, 3]).tolist()
    out.unlink()
    assert_refused(extract, parse(BRANCHING), out, "leaves 'x' undefined", inputs=["t", "c"])
    assert_refused(extract, parse(BRANCHING), out, "Only the main graph", outputs=["sum"])


def test_only_the_functions_that_are_called_come_along(out):
    model = parse("""
        g (float[N,3] x) => (float[N,3] y) { a = local.Outer(x)  y = local.Other(a) }
        <domain: "local", opset_import: ["": 21, "local": 1]> Outer (p) => (q) { q = local.Inner(p) }
        <domain: "local", opset_import: ["": 21]> Inner (p) => (q) { q = Neg(p) }
        <domain: "local", opset_import: ["": 21]> Other (p) => (q) { q = Abs(p) }""")
    extract(model, out, outputs=["a"])
    assert names(onnx.load(out).functions) == ["Outer", "Inner"]
    assert run(out, x=X)["a"].tolist() == (-X).tolist()


def test_one_result_of_a_node_can_become_an_input(out):
    model = parse("g (float[2,3] x) => (float[1,3] y) { a, b = Split<num_outputs = 2>(x)  y = Sub(a, b) }")
    extract(model, out, inputs=["x", "a"])
    assert run(out, x=X, a=X[1:])["y"].tolist() == [[0, 0, 0]]


def test_a_weight_can_become_an_input_and_a_default_stays_one(out):
    extract(parse(CHAIN), out, inputs=["a", "w"], outputs=["b"])
    assert run(out, a=X, w=X[0])["b"].tolist() == (X * X[0]).tolist()
    model = parse(
        "g (float[3] x, float[3] w) => (float[3] y) <float[3] w = {1, 2, 3}> { a = Neg(x) y = Mul(a, w) }"
    )
    extract(model, out, inputs=["a"])
    assert run(out, a=X[0])["y"].tolist() == [1, -4, 9]
    assert run(out, a=X[0], w=X[0])["y"].tolist() == [1, 4, 9]


def test_new_ports_have_symbolic_shapes(out):
    model = parse("g (float[N,S,4] x) => (float[M,4] y) { a = Flatten<axis = 2>(x)  y = Relu(a) }")
    extract(model, out, inputs=["a"])
    assert dims(onnx.load(out).graph.input[0]) == ["N*S", 4]


def test_a_port_of_unknown_rank_is_written_with_a_warning_and_one_of_unknown_type_is_not(out):
    model = parse("g (float[N,3] x) => (float[] y) { a = Squeeze(x)  y = Relu(a) }")
    assert "rank of 'a' is not known" in extract(model, out, inputs=["a"])[-1]
    assert results(out, {"a": X})["y"].shape == (2, 3)
    out.unlink()
    model = parse("g (float[3] x) => (float[3] y) { a = custom.Op(x)  y = Relu(a) }")
    assert_refused(extract, model, out, "type of 'a' is not known", inputs=["a"])


def test_a_wrong_declaration_that_an_unknown_operator_hid_is_left_out(out):
    model = parse("""g (float[3] x) => (float[3] y) <float[3] a, float[7] b> {
        a = custom.Op(x)  b = Relu(a)  y = Neg(b) }""")
    assert "declared-shape-mismatch" not in found(model, "error")
    assert "Left out 1 wrong declaration" in extract(model, out, inputs=["a"])[-1]
    assert run(out, a=X[0])["y"].tolist() == [-1, 0, -3]


def test_only_the_part_s_share_of_the_external_data_is_written(out):
    path = EXPORTED / "dynamo_cnn_external.onnx"
    extract(path, out, outputs=["relu_2"])
    assert (
        0 < out.with_suffix(".onnx.data").stat().st_size < path.with_suffix(".onnx.data").stat().st_size / 4
    )
    assert run(out, x=np.ones((1, 3, 64, 64), np.float32))["relu_2"].shape == (1, 8, 16, 16)


@pytest.mark.parametrize(
    ("depth", "taken", "inputs", "outputs"),
    [(0, ["Mul"], ["a"], ["b"]), (1, ["Relu", "Mul", "Add"], ["x", "s"], ["a", "c"])],
)
def test_around_a_node(depth, taken, inputs, outputs, out):
    extract(parse(CHAIN), out, around="scale", depth=depth)
    part = onnx.load(out).graph
    assert (op_types(out), names(part.input), names(part.output)) == (taken, inputs, outputs)


def test_around_a_node_in_a_body_takes_its_owner(out):
    assert "taken whole" in extract(parse(BRANCHING), out, around="add", depth=0)[-1]
    assert op_types(out) == ["If"]


def test_around_a_finding_reproduces_it_with_the_shapes_that_it_reads(out):
    model = parse("""g (float[2,3] x, float[2,4] z) => (float[2,4] y) {
        a = Relu(x)  b = Neg(z)  s = Shape(b)  r = Reshape(a, s)  y = Abs(r) }""")
    (error,) = [each for each in diagnose(model) if each.severity == "error"]
    extract(model, out, around=error.location, depth=0)
    assert op_types(out) == ["Shape", "Reshape"]
    assert error.rule.name in found(out)


CALLS = """
g (float[N,3] x) => (float[N,3] y) { a = Neg(x)  b = local.Twice(a)  y = local.Twice(b) }
<domain: "local", opset_import: ["": 21, "local": 1]> Twice (p) => (q) { t = local.F(p)  q = local.F(t) }
<domain: "local", opset_import: ["": 21]> F (p) => (q) { [inner] q = Abs(p) }
<domain: "local", opset_import: ["": 21]> Idle (p) => (q) { [idle] q = Abs(p) }"""


def test_around_a_node_in_a_function_takes_its_first_call(out):
    extract(parse(CALLS), out, around="inner", depth=0)
    assert run(out, a=X)["b"].tolist() == abs(X).tolist()


def test_a_value_can_be_named_by_its_location_and_an_idle_input_is_told(out):
    assert (
        extract(parse(CHAIN), out, inputs=["graph:input/0(x)", "s"], outputs=["b"])[-1]
        == "No output needs 's'."
    )
    assert run(out, x=X, s=X)["b"].tolist() == np.multiply(X.clip(0), [1, 2, 3]).tolist()


@pytest.mark.parametrize(
    ("text", "options", "match"),
    [
        (CHAIN, {"around": "join", "depth": -1}, "cannot be negative"),
        ("g (float x, float idle) => (float y) { y = Neg(x) }", {"around": "idle"}, "No node lies within"),
        (CHAIN, {"outputs": ["graph"]}, r"does not name one value\.$"),
        (CALLS, {"around": "idle"}, "never calls"),
        ("g (float x) => (float y) { unread = Neg(x)  y = Abs(x) }", {"inputs": ["unread"]}, "No output"),
        ("g (float x) => (float y) { y = Add(x, lost) }", {"outputs": ["y"]}, "reads 'lost'"),
        ("g (float x) => (float x) { [sink] = custom.Log(x) }", {"around": "sink"}, "have no result"),
    ],
)
def test_a_part_that_cannot_be_cut_is_refused(text, options, match, out):
    assert_refused(extract, parse(text), out, match, **options)


def test_a_fault_outside_the_part_and_the_training_graph_stay_behind(out):
    model = parse("g (float[2,3] x) => (float[2,3] y) { a = Neg(x)  y = Add(a, lost) }")
    model.training_info.add().algorithm.name = "step"
    assert "Left out training_info." in extract(model, out, outputs=["a"])
    assert not onnx.load(out).training_info
    assert run(out, x=X)["a"].tolist() == (-X).tolist()


def test_a_new_port_keeps_the_declared_name_of_an_axis_that_depends_on_the_data(out):
    model = parse("""g (float[2,3] x) => (int64[2,?] y) <int64[2,found] a> { a = NonZero(x)  y = Neg(a) }""")
    extract(model, out, outputs=["a"])
    assert (dims(onnx.load(out).graph.output[0]), run(out, x=X)["a"].shape) == ([2, "found"], (2, 6))


def test_an_output_of_unknown_type_is_written_with_a_warning(out):
    model = parse("g (float[3] x) => (float[3] y) { a = custom.Op(x)  y = Relu(a) }")
    assert "of 'a' is not known" in extract(model, out, outputs=["a"])[-1]
    assert not onnx.load(out).graph.output[0].HasField("type")


def test_a_quantization_annotation_comes_along_with_its_value_and_keeps_its_scale(out):
    model = parse("g (float[3] x) => (float[3] y) <float s = {2}, float t = {3}> { a = Neg(x)  y = Abs(a) }")
    for value, scale in ("as", "yt"):
        annotation = model.graph.quantization_annotation.add(tensor_name=value)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)
    extract(model, out, outputs=["a"])
    part = onnx.load(out).graph
    assert (part.quantization_annotation, names(part.initializer)) == (
        model.graph.quantization_annotation[:1],
        ["s"],
    )
    assert run(out, x=X[0])["a"].tolist() == [-1, 2, -3]


def test_only_a_cut_around_a_place_keeps_a_wrong_declaration(out):
    model = parse("""g (float[3] x) => (float[3] y) <float[3] a, float[7] b> {
        a = custom.Op(x)  b = Relu(a)  y = Neg(b) }""")
    extract(model, out, around="b", depth=3)
    assert onnx.load(out).graph.value_info == model.graph.value_info
    assert "Cleared what may be false from 1 declared shape." in extract(model, out, outputs=["y"])
    assert not onnx.load(out).graph.value_info[1].type.tensor_type.shape.dim[0].dim_value
    assert checker_accepts(str(out))


def test_a_declared_name_is_given_to_an_axis_of_which_nothing_is_known(out):
    model = parse(
        "g (float[6] x, int64[2] t) => (float[?,?] y) <float[rows,3] a> { a = Reshape(x, t)  y = Neg(a) }"
    )
    extract(model, out, inputs=["a"])
    assert (dims(onnx.load(out).graph.input[0])[0], run(out, a=X)["y"].shape) == ("rows", (2, 3))
