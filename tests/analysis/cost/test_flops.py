from pathlib import Path

import pytest

from onnx_doctor.analysis.algebra.dims import UNKNOWN, symbol
from onnx_doctor.analysis.cost.amount import INDEFINITE, Amount
from onnx_doctor.stats import model_statistics
from tests.models import parse

DATA = Path(__file__).parents[2] / "data"

LOOP = """g (float[2,2] x, int64 n) => (float[2,2] y) <int64 five = {{5}}, bool yes = {{1}}> {{
    y = Loop({trips}, yes, x) <body = b (int64 i, bool c, float[2,2] s) => (bool d, float[2,2] t) {{
        d = Identity(c)
        t = MatMul(s, x)
    }}>
    z = Relu(x)
}}"""
BRANCHES = """g (float[{shape}] x, bool c) => (float[] y) <bool no = {{0}}> {{
    y = If({condition}) <
        then_branch = t () => (float[] a) {{ a = MatMul(x, x) }},
        else_branch = e () => (float[] b) {{ b = Softmax(x) }}>
}}"""


@pytest.mark.parametrize(
    ("name", "shape", "macs"),
    [
        *((f"{name}.onnx", (2, 3, 64, 64), 3_925_632) for name in ("dynamo_cnn", "ts_cnn_functions")),
        *((f"ort_{name}_cnn.onnx", (2, 3, 64, 64), 3_925_632) for name in ("fused", "qdq")),
        *((f"{name}.onnx", (2, 16), 594_944) for name in ("ts_encoder", "dynamo_encoder_opset23")),
        *((f"ort_{name}_encoder.onnx", (2, 16), 594_944) for name in ("fused", "dynamic", "fp16")),
    ],
)
def test_macs_equal_pytorchs_count(name, shape, macs):
    statistics = model_statistics(DATA / "exported" / name, input_shapes={"x": shape})
    assert statistics["macs"] == macs
    assert sum(statistics["flops_per_op_type"].values()) == statistics["total_estimated_flops"]


def test_the_expression_gives_the_total_at_any_size():
    path, sizes = DATA / "exported/dynamo_encoder.onnx", {"batch": 3, "seq": 11}
    expression = model_statistics(path)["flops_expression"]
    assert eval(expression, dict(sizes)) == model_statistics(path, dims=sizes)["total_estimated_flops"]


def test_a_total_outgrows_a_dimension():
    total = Amount.sum(Amount.of(3 * symbol(f"n{index}") - 1) for index in range(100))
    assert eval(total.expression, {f"n{index}": 2 for index in range(100)}) == 500


def test_a_loop_costs_its_body_per_trip():
    statistics = model_statistics(parse(LOOP.format(trips="five")))
    assert statistics["flops_per_op_type"] == {"Loop": 0, "Identity": 0, "MatMul": 80, "Relu": 4}
    assert [row["estimated_flops"] for row in statistics["node_stats"]] == [80, 0, 16, 4]
    assert (statistics["total_estimated_flops"], statistics["macs"]) == (84, 40)


def test_an_unknown_trip_count_leaves_a_subtotal():
    statistics = model_statistics(parse(LOOP.format(trips="n")))
    assert statistics["flops_per_op_type"] == {"Loop": None, "Identity": 0, "MatMul": None, "Relu": 4}
    assert (statistics["total_estimated_flops"], statistics["known_flops"]) == (None, 4)
    assert [(row["op_type"], row["reason"]) for row in statistics["unestimated_nodes"]] == [
        ("Loop", "its trip count cannot be inferred")
    ]


@pytest.mark.parametrize(("length", "expression"), [("7", "21"), ("seq", "3*seq")])
def test_a_scan_costs_its_body_per_step(length, expression):
    model = parse(f"""g (float[3] s, float[{length},3] x) => (float[3] y) {{
        y = Scan(s, x) <num_scan_inputs = 1, body = b (float[3] a, float[3] e) => (float[3] r) {{
            r = Add(a, e)
        }}>
    }}""")
    assert model_statistics(model)["flops_expression"] == expression


@pytest.mark.parametrize(
    ("shape", "condition", "expression"),
    [("2,2", "c", "20"), ("4,4", "c", "128"), ("4,4", "no", "80"), ("n,n", "c", "max(2*n*n*n, 5*n*n)")],
)
def test_if_costs_the_dearer_of_the_branches_that_may_run(shape, condition, expression):
    model = parse(BRANCHES.format(shape=shape, condition=condition))
    assert model_statistics(model)["flops_expression"] == expression


def test_calls_that_double_are_counted_without_expanding_them():
    functions = "".join(
        f'<domain: "local", opset_import: ["local": 1]> f{n} (x) => (y) {{ t = local.f{n - 1}(x) '
        f"y = local.f{n - 1}(t) }}"
        for n in range(1, 61)
    )
    leaf = '<domain: "local", opset_import: ["": 21]> f0 (x) => (y) { y = Relu(x) }'
    model = parse(f"g (float[3] x) => (float[3] y) {{ y = local.f60(x) }} {leaf} {functions}")
    statistics = model_statistics(model)
    assert statistics["total_estimated_flops"] == statistics["flops_per_op_type"]["f60"] == 3 * 2**60
    assert statistics["profile"]["flops_per_op_type"]["Relu"] == 3 * 2**60


def test_each_gap_has_its_reason():
    model = parse("""g (float[n] a, float[?] b, float[2] c) => (float[] z) {
        w = Relu(a) x = Relu(b) y = custom.Thing(c) z = Relu(y) known = Relu(c)
    }""")
    statistics = model_statistics(model)
    assert [row["reason"] for row in statistics["unestimated_nodes"]] == [
        "it depends on 'n'",
        "it depends on an input's unnamed dimension",
        "the operator has no known cost",
        "its shapes cannot be inferred",
    ]
    assert (statistics["known_flops"], statistics["flops_expression"], statistics["macs"]) == (2, None, None)


def test_nested_loops_whose_count_is_past_any_use_have_no_total():
    body = "y0 = Relu(x)"
    for depth in range(1, 11):
        body = f"""y{depth} = Loop(many, yes, x) <body = b (int64 i, bool c, float[2] s) => (bool d{depth}, y{depth - 1}) {{
            d{depth} = Identity(c)  {body} }}>"""
    model = parse(
        f"g (float[2] x) => (float[2] y10) <int64 many = {{{2**62}}}, bool yes = {{1}}> {{ {body} }}"
    )
    assert model_statistics(model)["total_estimated_flops"] is None


def test_an_unknown_size_is_an_indefinite_amount():
    assert Amount.of(UNKNOWN) is INDEFINITE
