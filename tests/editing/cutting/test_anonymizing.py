import numpy as np
import onnx
from onnx import numpy_helper

from onnx_doctor import extract
from tests.compose.running import EXPORTED, feeds_for, run
from tests.editing.comparing import assert_refused, each_export, results, sample
from tests.models import parse, session


@each_export
def test_an_export_still_runs_and_holds_none_of_its_weights(path, out):
    extract(path, out, random_weights=True)
    feeds = feeds_for(session(path))
    for got, wanted in zip(run(out, **feeds).values(), results(path, feeds).values(), strict=True):
        assert np.shape(got) == np.shape(wanted)
        assert not isinstance(got, np.ndarray) or got.dtype.kind != "f" or np.isfinite(got).all()
    written = b"".join(file.read_bytes() for file in out.parent.iterdir())
    for array in map(numpy_helper.to_array, onnx.load(path).graph.initializer):
        if array.dtype != np.int64 and len(np.unique(array)) > 2:
            assert array.tobytes()[:32] not in written
    assert b"stack_trace" not in written


def test_what_sets_a_size_is_kept_and_a_bias_of_the_same_length_is_not(out):
    model = parse("""g (float[1,1,2,4] x) => (float[1,1,4,8] y)
        <float[2] ones = {1, 1}, float[2] twos = {2, 2}, float[4] bias = {5, 6, 7, 8}, float half = {0.5}> {
        a = Add(x, bias)  b = Mul(a, half)  scales = Concat<axis = 0>(ones, twos)  y = Resize(b, , scales) }""")
    extract(model, out, random_weights=True)
    kept = [
        new.name
        for new, old in zip(onnx.load(out).graph.initializer, model.graph.initializer, strict=True)
        if new == old
    ]
    assert kept == ["ones", "twos", "half"]
    assert run(out, x=sample(1, 1, 2, 4))["y"].shape == (1, 1, 4, 8)


def test_weights_and_text_in_bodies_and_functions_go_too(out):
    model = parse("""
        g (float[2] x, bool c) => (float[2] y) { y = If(c) <
            then_branch = yes () => (float[2] a) <float[2] w = {1234.5, 1234.5}> { a = Add(x, w) },
            else_branch = no () => (float[2] b) { b = local.F(x) }> }
        <domain: "local", opset_import: ["": 21]> F (p) => (q) {
            k = Constant<value_floats = [1234.5, 1234.5]>()  q = Add(p, k) }""")
    model.doc_string = model.functions[0].node[0].doc_string = model.producer_name = "secret"
    model.graph.node[0].attribute[0].g.metadata_props.add(key="secret")
    extract(model, out, random_weights=True)
    assert b"secret" not in out.read_bytes()
    assert np.float32(1234.5).tobytes() not in out.read_bytes()


def test_a_forest_loses_its_thresholds_and_is_told_what_it_keeps(out):
    path = EXPORTED / "skl_forest_regressor.onnx"
    notes = extract(path, out, random_weights=True)
    old, new = ({each.name: each for each in onnx.load(file).graph.node[0].attribute} for file in (path, out))
    assert old["nodes_values"] != new["nodes_values"] and old["target_weights"] != new["target_weights"]
    assert "'nodes_truenodeids'" in notes[-1]


def test_a_weight_is_followed_through_identity_nodes(out):
    model = parse("""g (float[2,1] x) => (float[2,1] y) <float[1,1] w = {1234.5}> {
        shared = Identity(w)  y = MatMul(x, shared) }""")
    extract(model, out, random_weights=True)
    assert 0 < run(out, x=np.ones((2, 1), "f"))["y"][0, 0] <= 1


def test_weights_that_would_be_missed_are_refused(out):
    model = parse("""g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 21]> F (p) => (q) { q = Neg(p) }""")
    body = onnx.parser.parse_graph("b () => (float[2] w) <float[2] w = {1234.5, 1}> {}")
    model.functions[0].attribute_proto.append(onnx.helper.make_attribute("body", body))
    assert_refused(extract, model, out, "weights are not reached", random_weights=True)


def test_scales_stay_small_and_the_doc_of_a_default_goes(out):
    model = parse("""g (int8[1,2] x) => (float[1,2] y) <float[2] s = {1234.5, 1234.5}> {
            a = DequantizeLinear(x, s)  y = local.F(a) }
        <domain: "local", opset_import: ["": 21]> F <slope: float = 0.5> (p) => (q) {
            q = LeakyRelu<alpha: float = @slope>(p) }""")
    model.functions[0].attribute_proto[0].doc_string = "secret"
    extract(model, out, random_weights=True)
    y = run(out, x=np.full((1, 2), 100, np.int8))["y"]
    assert 0 < y.min() < y.max() <= 1
    assert b"secret" not in out.read_bytes()


def test_a_broken_model_whose_identity_nodes_form_a_circle_can_be_shared(out):
    model = parse("""g (float[2] x) => (float[2] y) <float[2] w = {1234.5, 1234.5}> {
        a = Identity(w, b)  b = Identity(a)  y = Add(x, b) }""")
    extract(model, out, random_weights=True)
    assert np.float32(1234.5).tobytes() not in out.read_bytes()
