"""What is an error, what a warning and what nothing, each held against the real tools."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from onnx_doctor import diagnose
from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.model.build import reindex
from onnx_doctor.storage.reader import open_model
from tests.models import checker_accepts, found, parse, session

DATA = Path(__file__).parents[2] / "data"
DTYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": bool}


def runs(model, size):
    try:
        runtime = session(model)
        shapes = {
            port: [dim if isinstance(dim, int) else size for dim in port.shape]
            for port in runtime.get_inputs()
        }
        runtime.run(None, {port.name: np.ones(shape, DTYPES[port.type]) for port, shape in shapes.items()})
    except Exception:  # noqa: BLE001 (the runtime's exceptions share no base class)
        return False
    return True


ERRORS = """
rank-mismatch (float[1,2,4,4] x, float[3,2,1,1] w, float[1,3] b) => (float[?,?,?,?] y) { y = Conv(x, w, b) }
rank-mismatch (float[2,4] x) => (float[?,?] y) { y = GlobalAveragePool(x) }
rank-mismatch (float[2,4] x) => (float[?,?] y) <int64 a = {0}> { y = ReduceSum(x, a) }
dimension-mismatch (float[n,3,8,8] x, float[4,2,1,1] w) => (float[?,?,?,?] y) { y = Conv(x, w) }
dimension-mismatch (float[n,2,2,2] x, float[4,2,3,3] w) => (float[?,?,?,?] y) { y = Conv(x, w) }
dimension-mismatch (float[n,2,1,8] x, float[4,2,3,3] w) => (float[?,?,?,?] y) { p = MaxPool<kernel_shape=[3,3], strides=[2,2]>(x) y = Conv(p, w) }
element-count-mismatch (float[0,4] x) => (float[?,?] y) <int64[2] s = {0, -1}> { t = Identity(s) y = Reshape(x, t) }
dimension-mismatch (float[n,3,8] x, float[4] s) => (float[?,?,?] y) { y = InstanceNormalization(x, s, s) }
dimension-mismatch (float[5,n,3] x, float[1,4,2] w, float[1,4,4] r) => (float[?,?,?,?] y) { y = RNN<hidden_size=4>(x, w, r) }
dimension-mismatch (float[1,6,2,2] x) => (float[?,?,?,?] y) { y = DepthToSpace<blocksize=2>(x) }
broadcast-mismatch (float[n,3,5] x, float[15] s) => (float[?,?,?] y) { y = LayerNormalization<axis=1>(x, s) }
broadcast-mismatch (float[n,3,4,4] x, float[3] s) => (float[?,?,?,?] y) { y = PRelu(x, s) }
broadcast-mismatch (float[2,3] a, float[3,4] b, float[3] c) => (float[?,?] y) { y = Gemm(a, b, c) }
element-count-mismatch (float[n,4] x) => (float[?,?] y) <int64[2] s = {0, 3}> { y = Reshape(x, s) }
element-count-mismatch (float[n,3] x) => (float[?] y) <int64[1] s = {4}> { y = Reshape(x, s) }
element-count-mismatch (float[n] x) => (float[?] y) { c = Concat<axis=0>(x, x) s = Shape(x) y = Reshape(c, s) }
index-out-of-range (float[n,4] x) => (float[?,?] y) <int64[1] k = {5}> { y, i = TopK(x, k) }
index-out-of-range (float[4,2] x) => (float[?,?] y) <int64 i = {4}> { s = SplitToSequence(x) y = SequenceAt(s, i) }
dimension-mismatch (float[4,2] x, float[4,3] z) => (float[?,?] y) { s = SequenceConstruct(x, z) y = ConcatFromSequence<axis=0>(s) }
index-out-of-range (float[2,4] x) => (float[1] y) <int64[1,2] i = {1, 4}> { y = GatherND(x, i) }
axis-out-of-range (float[2,4] x) => (float[?,?] y) <int64 a = {2}> { y = CumSum(x, a) }
invalid-operand-value (float[4] x) => (float[?] y) <int64[1] z = {0}> { y = Slice(x, z, z, z, z) }
invalid-operand-value (float[2,4] x) => (float[?,?] y) <int64[1] r = {2}> { y = Tile(x, r) }
invalid-attribute-value (float[1,2,4] x, float[2,2,3] w) => (float[?,?,?] y) { y = ConvTranspose<output_padding=[1]>(x, w) }
conflicting-arguments (float[1,2,4] x, float[2,2,1] w) => (float[?,?,?] y) { y = Conv<auto_pad="VALID", pads=[0,0]>(x, w) }
"""
PINS = """
1 (float[n,4] x, float[1,4] k) => (float[?,8] y) { y = Concat<axis=1>(x, k) }
8 (float[n,4] x) => (float[?,4] y) <int64[2] s = {8, 4}> { y = Expand(x, s) }
5 (float[n] x) => (float[?] y) <int64[2] s = {2, 3}> { y, z = Split(x, s) }
4 (float[n,3] x) => (float[?,?] y) <int64[2] s = {4, -1}> { y = Reshape(x, s) }
1 (float[n,2,3] x, float[6,4] w) => (float[n,4] y) <int64[2] s = {1, -1}> { f = Reshape(x, s) y = MatMul(f, w) }
2 (float[5,n,3] x, float[1,4,3] w, float[1,4,4] r, float[1,2,4] h) => (float[?,?,?,?] y) { y = RNN<hidden_size=4>(x, w, r, "", "", h) }
"""


def cases(table):
    return [tuple(line.split(" ", 1)) for line in table.strip().splitlines()]


@pytest.mark.parametrize(("rule", "text"), cases(ERRORS))
def test_what_never_runs_is_one_error(rule, text):
    model = parse(f"g {text}")
    assert not any(runs(model, size) for size in (1, 2, 4))
    assert found(model, "error") == [rule]


@pytest.mark.parametrize(("size", "text"), cases(PINS))
def test_a_pinned_axis_names_the_size_that_works(size, text):
    model = parse(f"g {text}")
    assert runs(model, int(size)) and not runs(model, int(size) + 1)
    (message,) = [each for each in diagnose(model) if each.severity != "info"]
    assert (message.rule.name, message.severity) == ("pinned-dynamic-axis", "warning")
    assert f" {size} " in message.message.split(":")[0]


def test_traced_attention_pins_the_sequence():
    (message,) = [each for each in diagnose(DATA / "exported/ts_encoder.onnx") if each.severity != "info"]
    assert "Axis 1 (seq) of input 'x' is declared dynamic, but only size 16 works" in message.message
    assert found(DATA / "exported/dynamo_encoder.onnx") == []


def test_a_stale_declaration_misleads_nothing_downstream():
    model = parse(
        "g (float[2,8] x, float[8,3] w) => (float[2,3] y) <float[2,5] h> { h = Relu(x) y = MatMul(h, w) }"
    )
    assert found(model) == ["declared-shape-mismatch"]


def test_a_stale_shape_that_the_checker_cannot_see_is_a_warning():
    model = parse("g (float[6] x, float[2,3] z) => (float[3,2] y) { s = Shape(z) y = Reshape(x, s) }")
    assert checker_accepts(model) and runs(model, 1)
    assert (found(model, "error"), found(model, "warning")) == ([], ["declared-shape-mismatch"])


def test_checking_goes_on_after_an_error_and_an_unknown_operator():
    model = parse("""g (float[2,3] x, float[4,4] w) => (float[?,?] y, float[?,?] z) <float[2,5] h> {
        y = MatMul(x, w)
        h = custom.Mystery(x)
        z = Add(h, x)
    }""")
    assert found(model) == ["dimension-mismatch", "broadcast-mismatch"]


GUARDED = """g (float[{rows},4] x) => (int64 count) <int64 one = {{1}}, int64 zero = {{0}}, int64[1] four = {{4}}> {{
    shape = Shape(x)
    rows = Gather(shape, zero)
    single = Equal(rows, one)
    y = If(single) <then_branch = t () => (a) {{ a = Reshape(x, four) }}, else_branch = e () => (b) {{ b = Neg(x) }}>
    count = Size(y)
}}"""


@pytest.mark.parametrize("rows", ["n", 1, 3])
def test_a_branch_guarded_by_its_condition_is_silent(rows):
    model = parse(GUARDED.format(rows=rows))
    assert checker_accepts(model) and runs(model, 3)
    assert found(model) == []


def test_a_branch_that_cannot_run_is_a_warning_unless_the_checker_rejects_it():
    text = """g (bool c, float[3,4] x) => (float[?] y) <int64[1] four = {4}, int64[1] all = {12}> {
        y = If(c) <then_branch = t () => (a) { a = Reshape(x, four) }, else_branch = e () => (b) { b = Reshape(x, all) }>
    }"""
    assert found(parse(text), "warning") == ["element-count-mismatch"]
    rejected = parse(text.replace("Reshape(x, four)", "MatMul(x, x)"))
    assert not checker_accepts(rejected)
    assert found(rejected, "error") == ["dimension-mismatch"]


FORKED = """g (bool c, float[3,4] x{more}) => (float[?] y) <int64[1] four = {{4}}, int64[1] five = {{5}}, int64[1] all = {{12}}> {{
    y = If(c) <then_branch = t () => (a) {{ a = Reshape(x, four) }}, else_branch = e () => (b) {{ b = {other} }}>
}}"""
NESTED = "If(c) <then_branch = p () => (u) {{ u = Reshape(x, five) }}, else_branch = q () => (v) {{ v = Reshape(x, {}) }}>"


@pytest.mark.parametrize(
    ("other", "more", "errors"),
    [
        ("Reshape(x, five)", "", 2),
        (NESTED.format("five"), "", 3),
        (NESTED.format("all"), "", 0),
        ("Reshape(x, five)", ", int64[1] five", 0),
    ],
)
def test_faults_that_leave_no_way_through_an_if_are_errors(other, more, errors):
    model = parse(FORKED.format(other=other, more=more))
    assert checker_accepts(model)
    feeds = {"x": np.ones((3, 4), np.float32)} | ({"five": np.array([12])} if more else {})
    working = 0
    for condition in (True, False):
        with contextlib.suppress(Exception):
            working += bool(session(model).run(None, feeds | {"c": np.array(condition)}))
    assert bool(working) != bool(errors)
    assert found(model, "error") == ["element-count-mismatch"] * errors


@pytest.mark.parametrize(
    ("transposed", "rows", "columns"), [(0, 4, 2), (0, 3, 2), (0, 4, 3), (1, 1, 2), (1, 4, 2)]
)
def test_a_vector_that_gemm_takes_for_a_row_must_fit(transposed, rows, columns):
    model = parse(f"""g (float[4] x, float[{rows},{columns}] w, float[2] b) => (float[?,?] y) {{
        s = Shape(x)  a = Abs(s)  lost = Sub(a, a)
        u = Unsqueeze(x, lost)  v = Squeeze(u)
        y = Gemm<transA = {transposed}>(v, w, b)
    }}""")
    assert checker_accepts(model)
    assert bool(found(model, "error")) != runs(model, 1)


def test_a_branch_that_fails_in_the_first_iteration_of_a_loop():
    model = parse("""g (bool go, float[2,4] x) => (float[?,?] y) <int64 n = {3}, int64[2] s = {3, 4}> {
        y = Loop(n, "", x) <body = b (int64 i, bool c, v) => (d, w) {
            d = Identity(c)
            w = If(go) <then_branch = t () => (p) { p = Reshape(v, s) }, else_branch = e () => (q) { q = Concat<axis=0>(v, v) }>
        }>
    }""")
    assert not runs(model, 1)
    assert found(model, "warning") == ["element-count-mismatch"] and found(model, "error") == []


def test_a_default_that_callers_can_override_gives_no_error():
    model = parse("g (float[6] x, int64[1] s) => (float[?] y) <int64[1] s = {4}> { y = Reshape(x, s) }")
    assert session(model).run(None, {"x": np.ones(6, np.float32), "s": np.array([6])})[0].shape == (6,)
    assert "element-count-mismatch" in found(model, "warning")
    assert found(model, "error") == []


def test_a_fault_in_a_function_names_the_call_that_exposes_it():
    model = parse("""g (float[2] x, int64[2] i) => (float[2] y, int64[2] j) {
        [fine] y = local.Down(x)
        [exposing] j = local.Down(i)
    }
    <domain: "local", opset_import: ["": 21]> Down (a) => (b) { b = Floor(a) }""")
    (message,) = [each for each in diagnose(model) if each.severity == "error"]
    assert message.location == "function(local:Down):node/0(Floor)"
    assert "graph:node/1(exposing)" in message.message


def test_a_carried_value_that_grows_loses_only_that_axis():
    model = open_model(
        parse("""g (float[2,4] x) => (float[?,4] y, float[?,?,?] z) <int64 n = {3}> {
        y, z = Loop(n, "", x) <body = b (int64 i, bool c, v) => (d, w, s) {
            d = Identity(c)  w = Concat<axis=0>(v, x)  s = Neg(x)
        }>
    }""")
    )
    assert [str(info) for info in analyse(model).main.outputs] == ["float32[?,4]", "float32[3,2,4]"]


def test_bindings_reach_every_input_that_shares_the_name():
    model = open_model(parse("g (float[n,2] x, float[n,?] k) => (float[?,?] y) { y = Concat<axis=0>(k, k) }"))
    model.graph.inputs[0].proto.name = "in/x:0"
    model = reindex(model)
    assert analyse(model, Bindings.parse([], ["in/x:0=5,2"])).main.outputs[0].shape[0] == 10
    for dims, shapes, words in [
        (["m=1"], [], "It has 'n'"),
        ([], ["x=1,2"], "It has 'in/x:0' and 'k'"),
        ([], ["in/x:0=1,3"], "has the shape 'n,2'"),
        (["n=2"], ["in/x:0=1,2"], "has the shape '2,2'"),
        (["n=-1"], [], "whole number"),
    ]:
        with pytest.raises(BindingError, match=words):
            Bindings.parse(dims, shapes).validate(model)


def test_minus_one_is_an_error_only_where_the_checker_trips_over_it():
    harmless = parse("g (float[-1,4] x) => (float[-1,4] y) { y = Relu(x) }")
    tripping = parse("g (float[-1,4] x) => (float[-1,4] y) { y = Concat<axis=0>(x, x) }")
    for model in (harmless, tripping):
        assert bool(found(model, "error")) != checker_accepts(model)
        assert "negative-dimension" in found(model, "warning")


def test_an_operator_newer_than_the_opset_is_one_finding_and_still_has_a_shape():
    model = parse(
        "g (float[n,4] x, float[4] s) => (float[n,4] y) { h = LayerNormalization(x, s) y = Relu(h) }", 13
    )
    assert found(model) == ["unregistered-op"]
    assert runs(model, 2) and "Only ONNX Runtime runs it" in diagnose(model)[0].message
    assert str(analyse(open_model(model)).main.outputs[0]) == "float32[n,4]"


def test_branches_that_only_declare_different_ranks_are_no_fault():
    model = parse("""g (bool c, float[?] s, int64[?] t) => (int64 n) {
        y = If(c) <then_branch = a () => (float[2] p) { p = Reshape(s, t) }, else_branch = b () => (float[1,2] q) { q = Reshape(s, t) }>
        n = Size(y)
    }""")
    assert found(model, "error", "warning", "info") == []


def test_a_skip_connection_needs_an_even_size():
    model = parse("""g (float[1,2,h,4] x) => (float[?,?,?,?] y) <float[4] scales = {1, 1, 2, 2}> {
        down = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
        up = Resize(down, "", scales)
        y = Concat<axis = 1>(x, up)
    }""")
    assert runs(model, 6) and not runs(model, 7)
    (message,) = diagnose(model)
    assert "Axis 2 (h) of input 'x' is declared dynamic, but only multiples of 2 work" in message.message


LOOP = """g (float[n,2] x) => (float[?,?] y) <int64 trips = {{3}}, int64[2] row = {{1, 2}}> {{
    y = Loop({trips}, "", x) <body = b (int64 i, bool c, {port} v) => (bool d, w) {{ d = Identity(c)  w = {step} }}>
}}"""


@pytest.mark.parametrize(
    ("changes", "warnings"),
    [
        ({}, []),
        ({"step": "Reshape(v, row)"}, ["pinned-dynamic-axis"]),
        ({"port": "float[?,3]"}, ["dimension-mismatch"]),
        ({"trips": '""'}, ["conflicting-arguments"]),
    ],
)
def test_loop_warnings(changes, warnings):
    model = parse(LOOP.format(**{"trips": "trips", "port": "float[?,2]", "step": "Neg(v)"} | changes))
    assert (found(model, "error"), found(model, "warning")) == ([], warnings)


def test_of_two_declarations_the_last_counts_as_for_the_checker():
    for declarations in ("float[4] h, float[5] h", "float[5] h, float[4] h"):
        model = parse(f"g (float[4] x) => (float[4] y) <{declarations}> {{ h = Neg(x)  y = Neg(h) }}")
        assert found(model) == ["declared-shape-mismatch"]
        assert bool(found(model, "error")) != checker_accepts(model)


def test_an_integer_beyond_float16_has_no_folded_value():
    model = parse("g () => (float16 y) <int64 big = {100000}> { y = Cast<to = 10>(big) }")
    assert analyse(open_model(model)).main.outputs[0].data is None


def chain(port, weights, ending="y = Neg(v4)", result="float16"):
    stored = ", ".join(f"{dtype}[1] w{at} = {{1}}" for at, dtype in enumerate(weights))
    steps = " ".join(f"v{at + 1} = Add(v{at}, w{at})" for at in range(len(weights)))
    return parse(f"g ({port}[2] v0) => ({result}[2] y) <{stored}> {{ {steps} {ending} }}")


def test_every_unconverted_constant_is_found_in_one_run():
    assert found(chain("float16", ["float"] * 4)) == ["operand-types-differ"] * 4
    assert found(chain("float16", ["float16", "float", "float", "float16"])) == ["operand-types-differ"] * 2


def test_a_missing_cast_is_one_finding():
    assert found(chain("float", ["float16"] * 4)) == ["operand-types-differ"]
    assert found(chain("float", ["float16"] * 4, "y = Cast<to = 1>(v4)", "float")) == ["operand-types-differ"]


def test_gemm_of_a_vector_is_an_error_only_where_its_rank_is_plain():
    plain = parse("g (float[4] x, float[4,2] w) => (float[?,?] y) { y = Gemm(x, w) }")
    hidden = parse("""g (float[n,4] x, float[4,2] w) => (float[?,?] y) <int64 one = {1}> {
        size = Shape(w)
        rank = Size(size)
        ticks = Range(one, rank, one)
        axes = Sub(ticks, one)
        v = ReduceSum<keepdims = 0>(x, axes)
        y = Gemm(v, w)
    }""")
    assert not checker_accepts(plain) and found(plain, "error") == ["rank-mismatch"]
    assert checker_accepts(hidden)
    assert found(hidden, "warning") == ["rank-mismatch"] and found(hidden, "error") == []


def test_a_scalar_shape_for_center_crop_pad_runs():
    model = parse("g (float[3,4] x) => (float[?,?] y) <int64 s = {2}> { y = CenterCropPad<axes=[1]>(x, s) }")
    assert checker_accepts(model) and runs(model, 1)
    assert found(model, "error") == []


def test_one_name_for_two_sizes_is_a_warning_since_no_runtime_holds_a_model_to_it():
    model = parse("""g (float[n] x, float[n] z) => (float[?] y) {
        twice = Concat<axis=0>(x, x, x)  a = Add(twice, z)  b = Sub(twice, z)  y = Mul(a, b) }""")
    assert session(model).run(None, {"x": np.ones(2, np.float32), "z": np.ones(6, np.float32)})
    (message,) = [each for each in diagnose(model) if each.severity != "info"]
    assert message.severity == "warning" and "if 'n' means one size" in message.message


def test_onnx_has_the_word_on_an_operator_without_inference_of_our_own():
    model = parse("g (float[2] x) => (bool y) { empty = Optional()  y = OptionalHasElement(empty) }")
    assert not checker_accepts(model)
    assert found(model, "error") == ["inference-failure"]


def test_the_checker_sees_through_an_operator_that_is_defined_by_its_body():
    model = parse("""g (float[1,3,2,2] x) => (float[1,3,2,2] y) <float[1,3,2,5] h> {
        n = MeanVarianceNormalization(x)  h = Neg(n)  y = Neg(h) }""")
    assert not checker_accepts(model)
    assert found(model, "error") == ["declared-shape-mismatch"]


def test_every_integer_constant_of_the_wrong_width_is_found_in_one_run():
    assert found(chain("int64", ["int32"] * 4, result="int64")) == ["operand-types-differ"] * 4


def test_a_condition_of_several_elements_from_a_loop_body_is_a_warning():
    model = parse(
        LOOP.format(trips="trips", port="float[?,2]", step="Neg(v)").replace(
            "(bool d, w) { d = Identity(c)", "(d, w) { d = Equal(row, row)"
        )
    )
    assert runs(model, 2)
    assert (found(model, "error"), found(model, "warning")) == ([], ["element-count-mismatch"])


def test_an_attribute_that_has_a_type_but_no_value_is_missing():
    model = parse("g (int64[1] s) => (float[?] y) { y = ConstantOfShape<value = float[1] {1}>(s) }")
    model.graph.node[0].attribute[0].ClearField("t")
    assert not checker_accepts(model)
    assert found(model, "error") == ["missing-attribute"]


def test_a_size_that_outgrows_its_own_axis_is_a_conflict_of_names():
    model = parse("""g (float[n] x, float[n] z) => (float[?,?] y) <int64[1] zero = {0}, float[1] w = {1}> {
        longer = Concat<axis=0>(x, x, w)  a = Unsqueeze(longer, zero)  b = Unsqueeze(z, zero)  y = Concat<axis=0>(a, b) }""")
    assert session(model).run(None, {"x": np.ones(2, np.float32), "z": np.ones(5, np.float32)})
    assert (found(model, "error"), found(model, "warning")) == ([], ["dimension-name-conflict"])


@pytest.mark.parametrize(
    ("node", "loads"),
    [
        ("p = Reshape(x, twice)", False),
        ("p = Pad(x, twice)", False),
        ('p = Resize(x, "", nothing)', False),
        ("p = ai.onnx.ml.Scaler<offset = [1.0, 2.0], scale = [1.0, 2.0, 3.0]>(x)", False),
        ("p = Gather(x, far)", True),
    ],
)
def test_a_fault_in_one_branch_is_an_error_if_the_model_does_not_load(node, loads):
    model = parse(f"""g (float[2,3] x, bool c) => (float[?,?] y)
        <int64[2] twice = {{-1, -1}}, int64[1] far = {{7}}, float[2] nothing = {{1, 0}}> {{
        y = If(c) <then_branch = a () => (float[?,?] p) {{ {node} }}, else_branch = b () => (float[2,3] q) {{ q = Neg(x) }}> }}""")
    with contextlib.nullcontext() if loads else pytest.raises(Exception, match="ONNXRuntimeError"):
        session(model)
    assert bool(found(model, "error")) != loads
    assert found(model)


@pytest.mark.parametrize(("pads", "works"), [("1,4", True), ("2,2", False), ("4,1", False)])
def test_pads_are_a_list_or_one_row(pads, works):
    model = parse(f"g (float[2,3] x, int64[{pads}] pads) => (float[?,?] y) {{ y = Pad(x, pads) }}")
    assert runs(model, 1) == works == (not found(model, "error"))


@pytest.mark.parametrize(("target", "conflicts"), [("2, 2", False), ("-1, 2", True)])
def test_a_name_stands_for_two_sizes_only_if_they_differ_at_sizes_that_run(target, conflicts):
    model = parse(f"""g (float[a,b] x) => (float[?] y, float[?,?] z, float[?] w)
        <float[k] flat, float[k] four, int64[1] all = {{-1}}, int64[2] to = {{{target}}}, int64[1] count = {{4}}> {{
        flat = Reshape(x, all)  z = Reshape(flat, to)  four = ConstantOfShape(count)  y = Neg(flat)  w = Neg(four) }}""")
    assert ("dimension-name-conflict" in found(model)) == conflicts
