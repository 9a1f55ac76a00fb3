import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_doctor import extract
from tests.compose.running import EXPORTED, feeds_for, run
from tests.editing.comparing import assert_refused, each_export, results, sample
from tests.external_weights import save_with_data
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


FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>'
SECRETS = (np.float32(1234.5).tobytes(), np.int32(1234567).tobytes(), b"\x87\xad\x4b")
"""The last is that integer as a varint."""


@pytest.mark.parametrize(
    "text",
    [
        """(float[2] x) => (float[?] y) <float[2] w = {1234.5, 1}> {
            e = Sin(w)  d = Mul(x, e)  s = ReduceL2(d)  n = Cast<to = 7>(s)  y = ConstantOfShape(n) }""",
        """(uint8[1,2] x) => (float[?] y) <uint8[2,2] w = {1, 2, 3, 4}, int32[2] b = {1234567, 1}, int64[1] flat = {-1}> {
            a = MatMulInteger(x, w)  s = Add(a, b)  f = Cast<to = 1>(s)  g = Sigmoid(f)  n = Cast<to = 7>(g)
            size = Reshape(n, flat)  z = ConstantOfShape(size)  y = Reshape(z, flat) }""",
        "(int64[2] x) => (int64[2] y) { w = Constant<value_ints = [1234567, 1]>()  y = Add(x, w) }",
        "(int32[1] x) => (int32[1] y) <int32[1] b = {1234567}> { y = Add(x, b) }",
        "(float[2] x) => (float[2] y) { w = Constant<value_float = 1234.5>()  y = Mul(x, w) }",
        "(float[2] x) => (float[2] y) { s = Shape(x)  y = ConstantOfShape<value = float[1] {1234.5}>(s) }",
        f"""(float[2] x) => (float[2] y) {{ y = local.F<w = [1234.5, 1.0]>(x) }}
        {FUNCTION} F <w> (p) => (q) {{ q = local.G<v: floats = @w>(p) }}
        {FUNCTION} G <v> (p) => (q) {{ k = Constant<value_floats: floats = @v>()  q = Add(p, k) }}""",
        f"""(float[2] x) => (float[2] y) {{ y = local.F(x) }}
        {FUNCTION} F <w: floats = [1234.5, 1.0]> (p) => (q) {{
            k = Constant<value_floats: floats = @w>()  q = Add(p, k) }}""",
        f"""(float[1,2] x) => (float[1,4] y) <float[2] w = {{1234.5, 1}}, float[2] s = {{1, 2}}> {{
            y = local.F(x, w, s) }}
        {FUNCTION} F (p, bias, scales) => (q) {{ a = Add(p, bias)  q = Resize(a, , scales) }}""",
    ],
)
def test_what_is_not_shown_to_steer_is_replaced(text, out):
    model = parse(f"g {text}")
    assert any(secret in model.SerializeToString() for secret in SECRETS)
    extract(model, out, random_weights=True)
    assert not any(secret in out.read_bytes() for secret in SECRETS)
    (x,), (y,) = (
        [port.type.tensor_type for port in side] for side in (model.graph.input, model.graph.output)
    )
    ones = np.ones([dim.dim_value for dim in x.shape.dim], onnx.helper.tensor_dtype_to_np_dtype(x.elem_type))
    assert run(out, x=ones)["y"].ndim == len(y.shape.dim)


def test_a_list_of_an_unknown_operator_is_replaced(out):
    model = parse("g (float[2] x) => (float[2] y) { y = custom.Op<w = [1234.5, 1.0], taps = [7, 9]>(x) }")
    assert "'taps' of Op" in extract(model, out, random_weights=True)[-1]
    assert SECRETS[0] not in out.read_bytes()


def test_what_steers_is_kept_through_functions_and_arithmetic_and_all_is_listed(out):
    model = parse(f"""g (int64[2] x) => (float[4,1] y) <float[300,1] table = {{{", ".join(["0.5"] * 300)}}},
            int64[2] offsets = {{0, 299}}, float root = {{1.4142135}}> {{
            none = Sub(x, x)  at = Add(none, offsets)  rows = Gather(table, at)  a = Div(rows, root)
            b = LeakyRelu<alpha = 0.123456>(a)  y = local.F<s = [2.0, 1.0]>(b) }}
        {FUNCTION} F <s> (p) => (q) {{ k = Constant<value_floats: floats = @s>()  q = Resize(p, , k) }}""")
    *_, values, names = extract(model, out, random_weights=True)
    assert values == "Kept these values in nodes: [2,1]."
    assert names.endswith(": 'offsets', 'root' and 'alpha' of LeakyRelu.")
    assert onnx.load(out).graph.initializer[1:] == model.graph.initializer[1:]
    assert run(out, x=np.zeros(2, np.int64))["y"].shape == (4, 1)


def test_a_calibrated_zero_point_becomes_the_middle(out):
    model = parse("""g (float[2] x) => (uint8[2] y) <float s = {0.5}, uint8 z = {37}> {
        y = QuantizeLinear(x, s, z) }""")
    extract(model, out, random_weights=True)
    assert run(out, x=np.zeros(2, "f"))["y"].tolist() == [128, 128]


def test_data_files_with_the_real_weights_are_named(tmp_path, out):
    source = tmp_path / "m.onnx"
    real = save_with_data(source, "w.bin").read_bytes()

    def warned(path):
        notes = extract(source, path, random_weights=True)
        return [note.split()[1] for note in notes if "real weights" in note]

    extract(source, out, outputs="y")
    assert warned(out) == warned(out) == [f"{out}.data"]
    assert out.with_suffix(".onnx.data").read_bytes() == real
    fresh = out.with_name("fresh.onnx")
    assert warned(fresh) == warned(fresh) == []
    assert warned(source) == [str(tmp_path / "w.bin")]


@pytest.mark.parametrize(
    ("weight", "node", "around", "said"),
    [
        ("float[3] w = {1, 2, 3}", "Add", "n", "The part still has the finding SHAPE"),
        ("float[3] w = {1, 2, 3}", "Add", "y", "The part still has the finding SHAPE"),
        ("float[2] w = {0, 2}", "Div", "n", "Warning: the part no longer has the finding NUM"),
        ("float[2] w = {1, 2}", "Div", "n", "Kept the graph"),
    ],
)
def test_it_says_whether_the_finding_is_still_there(weight, node, around, said, out):
    model = parse(
        f"g (float[2] x) => (float[2] y) <{weight}> {{ a = Neg(x)  b = Abs(a)  [n] y = {node}(b, w) }}"
    )
    assert extract(model, out, around=around, depth=0, random_weights=True)[-1].startswith(said)


def test_a_finding_of_the_runtime_is_followed_too(out):
    model = parse("g (bfloat16[2] x) => (bfloat16[2] y) { a = Neg(x)  [n] y = Sin(a) }", 22)
    assert "still has the finding ORT" in extract(model, out, around="n", depth=0)[-1]
