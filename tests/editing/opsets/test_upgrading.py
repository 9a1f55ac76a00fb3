import numpy as np
import onnx
import pytest

from onnx_doctor.editing.opsets.upgrading import upgrade
from onnx_doctor.model.build import index_model
from tests.compose.running import EXPORTED, assert_identical, feeds_for, names, run
from tests.fixing import outputs
from tests.models import checker_accepts, found, parse, session

SCALES = "s = Constant<value = float[4] {1, 1, 2.5, 1.5}>()"
BOXES = "r = Constant<value = float[1,4] {0, 0, 3, 3}>()  i = Constant<value = int64[1] {0}>()"
CHANGED = [
    (7, 'y = Upsample<scales = [1.0, 1.0, 2.5, 1.5], mode = "linear">(x)'),
    (7, "y = Upsample<scales = [1.0, 1.0, 2.5, 1.5]>(x)"),
    (9, f'{SCALES} y = Upsample<mode = "linear">(x, s)'),
    (9, "y = Slice<starts = [1], ends = [3], axes = [2]>(x)"),
    (9, "y, i = TopK<k = 2>(x)"),
    (10, f'{SCALES} y = Resize<mode = "linear">(x, s)'),
    (10, f"{SCALES} y = Resize(x, s)"),
    (10, "y = Clip<min = 0.0, max = 0.5>(x)"),
    (10, "y = Clip<max = 0.5>(x)"),
    (10, "y = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1], value = 2.0>(x)"),
    (10, 'y = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1], mode = "edge">(x)'),
    (9, 'y = Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1], mode = "reflect", value = 0.0>(x)'),
    (18, "s = Constant<value = float[2] {1, 2}>()  y = GroupNormalization<num_groups = 2>(x, s, s)"),
    (10, f"{BOXES} y = RoiAlign<output_height = 2, output_width = 2>(x, r, i)"),
    (11, "y = Softmax<axis = 1>(x)"),
    (11, "y = Softmax(x)"),
    (11, "y = LogSoftmax<axis = 3>(x)"),
    (11, "y = Hardmax<axis = 1>(x)"),
    (11, "y = Dropout<ratio = 0.3>(x)"),
    (11, "t = Unsqueeze<axes = [0]>(x)  y = Squeeze<axes = [0]>(t)"),
    (11, "y, t = Split<axis = 1, split = [1, 3]>(x)"),
    (11, 'y, "" = Dropout<ratio = 0.3>(x)'),
    (13, "y, t = Split<axis = 1>(x)"),
    (13, "t = ReduceMean<axes = [1]>(x)  y = ReduceMax(t)"),
    (
        16,
        'g = Constant<value = float[2,1,1,2] {0.1, 0.2, 0.3, 0.4}>()  y = GridSample<mode = "bilinear">(x, g)',
    ),
    (17, "s = Constant<value = int64[4] {2, 4, 20, 1}>()  t = Reshape(x, s)  y = DFT(t)"),
]


def lifted(model, opset=21, ir_version=10):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return upgrade(index_model(copy), {"": opset}, ir_version).proto


def assert_same_results(model, result):
    before = session(model)
    feeds = feeds_for(before)
    for got, wanted in zip(session(result).run(None, feeds), before.run(None, feeds), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize(("opset", "body"), CHANGED)
def test_changed_operators_compute_the_same(opset, body):
    model = parse(f"g (float[N,4,4,5] x) => (float[?,?,?,?] y) {{ {body} }}", opset=opset, ir_version=6)
    result = lifted(model)
    assert (result.opset_import[0].version, result.ir_version) == (21, 10)
    assert checker_accepts(result)
    assert_same_results(model, result)


def test_subgraphs_functions_and_metadata_are_kept():
    model = parse(
        """
        g (float[N,3] x) => (float[N,1] y) {
            c = Constant<value = bool {1}>()
            y = If(c) <then_branch = a () => (float[N,1] r) { [mean] r = ReduceMean<axes = [1]>(x) },
                       else_branch = b () => (float[N,1] s) { s = local.F<slope = 0.5>(x) }>
        }
        <domain: "local", opset_import: ["": 13]> F <slope> (p) => (q) {
            t = LeakyRelu<alpha: float = @slope>(p)  q = ReduceMax<axes = [1]>(t)
        }""",
        opset=13,
    )
    model.graph.node[1].attribute[0].g.node[0].metadata_props.add(key="origin", value="line 3")
    result = lifted(model)
    mean = result.graph.node[1].attribute[0].g.node[-1]
    assert (mean.name, len(mean.input), mean.metadata_props[0].value) == ("mean", 2, "line 3")
    assert result.functions[0].opset_import[0].version == 21
    assert checker_accepts(result)
    assert_same_results(model, result)


@pytest.mark.parametrize("name", ["ts_cnn_functions", "ts_control_flow", "ts_encoder", "ts_gpt2", "ts_lstm"])
def test_real_exports(name):
    model = onnx.load(EXPORTED / f"{name}.onnx")
    result, feeds = lifted(model), feeds_for(session(model))
    assert found(result, "error") == []
    assert_identical(session(result).run(None, feeds), session(model).run(None, feeds))


def test_weights_stop_being_inputs_after_ir_version_3():
    text = "g (float[3] x, float[1] w) => (float[3] y) <float[1] w = {2}> { y = Mul(x, w) }"
    assert names(lifted(parse(text, opset=8, ir_version=3)).graph.input) == ["x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("g (float[3] x) => (float[3] y) { y = Frobnicate(x) }", "Frobnicate at .* does not know"),
        ("g (float[3] x) => (float[3] y) { y = ReduceMax(x, x, x) }", "does not fit its schema"),
        (
            """g (float[3] x) => (float[1] y) { y = local.F<a = [0]>(x) }
            <domain: "local", opset_import: ["": 13]> F <a> (p) => (q) { q = ReduceMax<axes: ints = @a>(p) }""",
            r"ReduceMax at function\(local:F\).*come from the calls",
        ),
    ],
)
def test_what_cannot_be_lifted_is_refused_by_name(text, cause):
    with pytest.raises(ValueError, match=cause):
        lifted(parse(text, opset=13))


def test_ml_operators_are_lifted_unless_they_were_redefined():
    model = onnx.load(EXPORTED / "skl_forest_regressor.onnx")
    with pytest.raises(ValueError, match=r"TreeEnsembleRegressor.*redefined"):
        upgrade(index_model(model), {"ai.onnx.ml": 5}, 10)
    result = upgrade(index_model(onnx.load(EXPORTED / "skl_forest_regressor.onnx")), {"ai.onnx.ml": 3}, 10)
    assert result.opsets["ai.onnx.ml"] == 3
    assert_same_results(model, result.proto)


@pytest.mark.parametrize(
    ("element", "body"),
    [
        ("float16", "y = Clip<min = -0.1, max = 1e9>(x)"),
        ("double", "y = Pad<pads = [1, 0], value = 0.1>(x)"),
        ("double", "y = Pad<pads = [1, 0]>(x)"),
        ("float", "y, unread = Dropout(x)"),
    ],
)
def test_new_constants_have_the_type_of_the_data(element, body):
    model = parse(f"g ({element}[3] x) => ({element}[?] y) {{ {body} }}", opset=10, ir_version=6)
    result = lifted(model)
    assert checker_accepts(result)
    assert outputs(result) == outputs(model)


def test_operators_whose_meaning_changed_are_refused():
    with pytest.raises(ValueError, match="its mask is read"):
        lifted(parse("g (float[2] x) => (bool[2] mask) { y, mask = Dropout(x) }", opset=10))
    encoder = "y = ai.onnx.ml.LabelEncoder<keys_floats = [nan, 2.0], values_int64s = [3, 4]>(x)"
    text = f"g (float[2] x) => (int64[2] y) {{ {encoder} }}"
    with pytest.raises(ValueError, match="a key of NaN"):
        upgrade(index_model(parse(text)), {"ai.onnx.ml": 4}, 10)
    plain = text.replace("nan", "1.0")
    assert_same_results(parse(plain), upgrade(index_model(parse(plain)), {"ai.onnx.ml": 4}, 10).proto)


def test_a_resize_that_the_converter_would_change_is_refused():
    body = "s = Constant<value = float[2] {1, 0.6}>()  y = Resize(x, s)"
    with pytest.raises(ValueError, match="picks other elements"):
        lifted(parse(f"g (float[1,5] x) => (float[1,3] y) {{ {body} }}", opset=10))


def test_a_bound_is_not_given_a_type_by_guess():
    model = parse(
        "g (float[3] x) => (float[3] y) { a = custom.Op(x)  b = Clip<min = 0.0>(a)  y = Neg(b) }", 10
    )
    with pytest.raises(ValueError, match="the type of its input is not known"):
        lifted(model)


def test_what_the_converter_refuses_is_a_refusal():
    body = "y, mean, var, a, b = BatchNormalization(x, k, k, k, k)"
    model = parse(f"g (float[2,3] x, float[3] k) => (float[2,3] y) {{ {body} }}", opset=9)
    assert checker_accepts(model)
    with pytest.raises(ValueError, match="converter cannot lift opset 9 to 21"):
        lifted(model)


CUBE = np.arange(-40, 41, dtype="f").reshape(3, 3, 3, 3)
BINARY = {
    "float": {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Pow": np.power}
    | {"Greater": np.greater, "Less": np.less},
    "int32": {"Equal": np.equal},
    "bool": {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor},
}


def lifted_from_6(node, x, s, opset=13, element="float", result="float"):
    ports = f"{element}{list(x.shape)} x, {element}{list(s.shape)} s"
    model = parse(f"g ({ports}) => ({result}{list(x.shape)} y) {{ y = {node}(x, s) }}", 6, ir_version=4)
    model = lifted(model, opset)
    assert checker_accepts(model)
    return run(model, x=x, s=s)["y"]


@pytest.mark.parametrize("opset", [7, 21])
@pytest.mark.parametrize(("element", "op"), [(element, op) for element in BINARY for op in BINARY[element]])
def test_an_operand_stays_on_its_axis(element, op, opset):
    dtype = {"float": "f", "int32": "i", "bool": "?"}[element]
    x, vector = (CUBE % 4).astype(dtype), np.array([1, 2 * (element != "bool"), 3], dtype)
    for axis, s, shape in [
        (", axis = 0", vector, (3, 1, 1, 1)),
        (", axis = 1", vector, (3, 1, 1)),
        (", axis = 1", np.stack([vector, vector[::-1], np.roll(vector, 1)]), (3, 3, 1)),
        (", axis = 3", vector, (3,)),
        (", axis = 1", vector[:1], ()),
        ("", vector, (3,)),
    ]:
        wanted = BINARY[element][op](x, s.reshape(shape))
        result = "bool" if wanted.dtype == bool else "float"
        got = lifted_from_6(f"{op}<broadcast = 1{axis}>", x, s, opset, element, result)
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("x", "shape", "meant"),
    [
        (CUBE, (3,), (3, 1, 1)),
        (CUBE, (3, 1, 1), (3, 1, 1)),
        (CUBE[0], (3,), (3, 1)),
        (CUBE[0, 0], (3,), (3,)),
        (CUBE[:, :2], (3,), (3,)),
    ],
)
def test_slopes_stay_with_their_channels(x, shape, meant):
    s = np.array([1, 2, 3], "f")
    got = lifted_from_6("PRelu", x, s.reshape(shape))
    np.testing.assert_array_equal(got, np.where(x < 0, x * s.reshape(meant), x))


def test_the_bias_of_an_old_gemm_stays_on_the_columns():
    text = "g (float[3,3] x, float[3] s) => (float[3,3] y) { y = Gemm<broadcast = 1>(x, x, s) }"
    x, s = CUBE[0, 0], CUBE[0, 0, 0]
    np.testing.assert_array_equal(run(lifted(parse(text, 6)), x=x, s=s)["y"], x @ x + s)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = custom.Op(x)  y = Add<broadcast = 1, axis = 1>(a, x)", "the rank of 'a' is not known"),
        ("y = Add<broadcast = 1, axis = 1>(x, x)", "does not fit into the first"),
    ],
)
def test_an_operand_is_not_placed_by_guess(body, cause):
    with pytest.raises(ValueError, match=cause):
        lifted(parse(f"g (float[3,3] x) => (float[3,3] y) {{ {body} }}", 6))


@pytest.mark.parametrize(("element", "dtype"), [("float", "f"), ("double", "d")])
def test_groups_of_an_unknown_size_keep_their_scale(element, dtype):
    model = parse(
        f"""g ({element}[1,C,3] x) => ({element}[1,C,3] y) <{element}[2] s = {{1, 2}}> {{
            y = GroupNormalization<num_groups = 2>(x, s, s) }}""",
        18,
    )
    x = (CUBE.ravel()[:18] ** 2).reshape(1, 6, 3).astype(dtype)
    tolerance = 100 * np.finfo(dtype).eps
    groups = x.reshape(2, 9)
    normal = (groups - groups.mean(1, keepdims=True)) / np.sqrt(groups.var(1, keepdims=True) + 1e-5)
    wanted = (normal + 1) * [[1], [2]]
    np.testing.assert_allclose(run(lifted(model), x=x)["y"], wanted.reshape(x.shape), atol=tolerance)
