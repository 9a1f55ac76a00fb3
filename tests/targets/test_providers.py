"""The providers that could not be run. What is expected here was read from their source."""

import onnx
import onnxruntime
import pytest

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter
from tests.command_line import invoke
from tests.models import parse
from tests.targets.cases import COREML, DIRECTML, QNN

PROVIDERS = (COREML, DIRECTML, QNN)
NO_OPERATOR, DYNAMIC = "is not among the operators", "depends on a dynamic axis"
TWO_CUTS = """g (float[2,2,2] x) => (float[2,2,2] y) {
    a = Relu(x) b = Det(a) c = Add(a, b) d = Det(c) side = Det(a) e = Mul(d, side) y = Add(c, e)
}"""
BRANCHES = "If<then_branch = a () => (float[2] u) { u = Relu(x) }, else_branch = b () => (float[2] v) { v = Tanh(x) }>(c)"


def said(graph, target, opset=17):
    return [each.message for each in diagnose(parse(graph, opset, ir_version=9), [], targets=[target])]


@pytest.mark.parametrize(
    ("graph", "causes"),
    [
        ("(float[1,2,4,4] x, float[2,2,1,1] w) => (float[1,2,4,4] y) { a = Conv(x, w) y = Relu(a) }", {}),
        ("(float[n,4] x) => (float[n,4] y) { a = Relu(x) y = Tanh(a) }", {QNN: DYNAMIC}),
        (
            "(float[n,4] x) => (float[m] y) <int64[1] s = {-1}> { y = Reshape(x, s) }",
            {COREML: DYNAMIC, QNN: DYNAMIC},
        ),
        (
            "(float[2,4] x, int64[2] s) => (float[a,b] y) { y = Tile(x, s) }",
            {COREML: NO_OPERATOR, QNN: "gets its repeats at run time"},
        ),
        ("(double[2] x) => (double[2] y) { y = Sqrt(x) }", dict.fromkeys(PROVIDERS, "has float64")),
        (
            "(float[1,1,1,1,1,2] x) => (float[1,1,1,1,1,2] y) { y = Relu(x) }",
            {COREML: "more than the 5 axes"},
        ),
        (
            "(float[1,1,20000] x, float[1,1,1] w) => (float[1,1,20000] y) { y = Conv(x, w) }",
            {COREML: "longer than the 16,384"},
        ),
        ("(float[3,2] x) => (float[2] y) <int64 i = {1}> { y = Gather(x, i) }", {COREML: "a scalar index"}),
        (
            "(float[2,2] x, float[2,2] w) => (float[2,2] y) { y = Gemm<alpha = 2.0>(x, w) }",
            {COREML: "gets its B at run time", QNN: "has alpha=2, but"},
        ),
        (
            """(float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] s = {1,1,2,2}> {
                y = Resize<mode = "cubic">(x, , s)
            }""",
            dict.fromkeys(PROVIDERS, "has mode='cubic'"),
        ),
        (
            "(float[4] x) => (float[4] y) { q, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(q, s, z) }",
            {COREML: "has quantized operands", QNN: "takes only the QDQ format"},
        ),
        (
            """(float[4] x) => (float[4] y) <float s = {0.1}, uint8 z = {3}> {
                q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) y = Tanh(d)
            }""",
            {COREML: "has quantized operands"},
        ),
        (
            f"(bool c, float[2] x) => (float[2] y) {{ y = {BRANCHES} }}",
            dict.fromkeys((COREML, QNN), "as one of 3 such nodes"),
        ),
        # The runtime replaces it by its body, whose HardSigmoid only CoreML lacks.
        ("(float[2,2] x) => (float[2,2] y) { y = HardSwish(x) }", {COREML: NO_OPERATOR}),
    ],
)
@pytest.mark.parametrize("target", PROVIDERS)
def test_each_cause_is_one_warning_that_says_it_is_untested(target, graph, causes):
    found = diagnose(parse(f"g {graph}", 17, ir_version=9), [], targets=[target])
    assert [(each.severity, each.rule.name) for each in found] == [("warning", "cpu-fallback")] * (
        target in causes
    )
    assert all(causes[target] in each.message and "Not tested against" in each.message for each in found)


@pytest.mark.parametrize(
    "body",
    [
        "<float[1,1] m = {2}> { d = Det(m) y = Add(x, d) }",
        "{ a = Identity(x) b = Dropout(a) y = Relu(b) }",
        "<int64[1] s = {2}> { a = Relu(x) b = Expand(a, s) y = Add(b, x) }",
        "{ s = Shape(x) a = ConstantOfShape<value = float[1] {3}>(s) y = Add(x, a) }",
        f"<bool c = {{1}}> {{ y = {BRANCHES} }}",
    ],
)
def test_what_the_basic_optimizations_remove_does_not_fall_back(body, tmp_path):
    graph = f"g (float[2] x) => (float[2] y) {body}"
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "basic.onnx")
    onnxruntime.InferenceSession(parse(graph, 17, ir_version=9).SerializeToString(), options)
    assert {node.op_type for node in onnx.load(tmp_path / "basic.onnx").graph.node} <= {"Add", "Relu"}
    assert [said(graph, target) for target in PROVIDERS] == [[], [], []]


def test_coreml_held_every_operand_to_the_longest_axis_until_1_23():
    graph = "g (float[17000,1] table, int64[2] ids) => (float[2,1] y) { y = Gather(table, ids) }"
    assert ["16,384" in each for each in said(graph, f"{COREML}@1.22")] == [True]
    assert said(graph, f"{COREML}@1.24") == []


def test_directml_names_the_opsets_that_have_a_kernel():
    graph = "g (float[1,1,4,4] x, float[1,1,1,1] w) => (float[1,1,4,4] y) { y = Conv(x, w) }"
    assert ["only for the opsets 1 to 21" in each for each in said(graph, DIRECTML, 22)] == [True]


@pytest.mark.parametrize("target", PROVIDERS)
def test_partitions_are_counted_along_the_path_with_most_cuts(target, tmp_path):
    partitions, cause = said(TWO_CUTS, target)
    assert "about 3 partitions" in partitions
    assert "as one of 3 such nodes" in cause
    onnx.save(parse(TWO_CUTS, 17, ir_version=9), tmp_path / "m.onnx")
    line = "should run with 3 nodes on the CPU, in about 3 partitions (not tested)"
    assert line in invoke("stats", tmp_path / "m.onnx", "--target", target).stdout


def test_a_model_that_the_release_would_not_load_is_only_a_warning():
    model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }", 17, ir_version=13)
    found = diagnose(model, [], targets=[f"{COREML}@1.22"])
    assert [(each.severity, each.rule.name) for each in found] == [
        ("warning", "runtime-ir-version-unsupported")
    ]


@pytest.mark.parametrize(
    ("provider", "target"), [("CoreMLExecutionProvider", COREML), ("dml", DIRECTML), ("qnn", QNN)]
)
def test_the_provider_option_uses_the_table(provider, target):
    model = parse(TWO_CUTS, 17, ir_version=9)
    found = diagnose(model, [OnnxRuntimeCompatibilityLinter(execution_provider=provider)])
    assert [each.message for each in found] == [
        each.partition(" Target:")[0] for each in said(TWO_CUTS, target)
    ]
