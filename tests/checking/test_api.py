import onnx_ir as ir
import pytest

import onnx_doctor
from onnx_doctor import DiagnosticsMessage, DiagnosticsProvider, Rule, RuleRegistry, diagnose
from onnx_doctor.diagnostics_providers import (
    OnnxRuntimeCompatibilityLinter,
    OnnxSpecProvider,
    SimplificationProvider,
    default_providers,
)
from tests.command_line import BOTH, save
from tests.models import parse

NESTED = """<ir_version: 10, opset_import: ["": 21, "local": 1]>
main (float[2] x, bool c) => (float[2] y) <float[2] w = {1, 2}> {
  y = If(c) <then_branch = a () => (float[2] t) { t = Add(x, w) }, else_branch = b () => (float[2] e) { e = local.F(x) }>
}
<domain: "local", opset_import: ["": 21]>
F (u) => (v) { v = Neg(u) }"""


@pytest.mark.parametrize("given", [None, b"model", parse(NESTED).graph])
def test_what_is_no_model_is_a_type_error(given):
    with pytest.raises(TypeError, match="a path, a ModelProto, an ir"):
        diagnose(given)


def test_public_names():
    assert onnx_doctor.__all__ == [
        "DiagnosticsMessage",
        "DiagnosticsProvider",
        "Rule",
        "RuleRegistry",
        "compare",
        "contract",
        "diagnose",
        "diff",
        "edit",
        "extract",
    ]


def test_every_form_of_a_model_gives_the_same_findings(tmp_path):
    proto, path = parse(BOTH), save(tmp_path / "m.onnx", BOTH)
    for source in (proto, path, str(path), ir.load(path)):
        found = [(m.severity, m.error_code, m.location) for m in diagnose(source)]
        assert found == [("error", "ONNX001", "graph"), ("info", "SIM003", "graph:node/1(spare)")]
    assert proto == parse(BOTH)


def test_targets_are_the_callers_objects():
    model = ir.from_proto(parse(BOTH))
    assert [m.target for m in diagnose(model)] == [model.graph, model.graph[1]]
    assert [m.error_code for m in SimplificationProvider().diagnose(model)] == ["SIM003"]
    assert diagnose(model, []) == []


def test_a_file_that_is_no_model_is_a_finding(tmp_path):
    assert [m.rule.name for m in diagnose(tmp_path / "gone.onnx")] == ["missing-file"]


@pytest.mark.parametrize("form", [lambda proto: proto, ir.from_proto])
def test_locations_are_filled_in(form):
    class Everything(DiagnosticsProvider):
        def diagnose(self, model):
            [function] = model.functions.values()
            branch = model.graph[0].attributes["then_branch"].value
            graph = model.graph
            for target in (
                model,
                graph,
                graph.inputs[1],
                graph.initializers["w"],
                graph.outputs[0],
                branch[0],
                function,
                function[0],
            ):
                yield DiagnosticsMessage("node", target, "Here.", "info", "Everything", "ALL001")

    assert [m.location for m in diagnose(form(parse(NESTED)), [Everything()])] == [
        "model",
        "graph",
        "graph:input/1(c)",
        "graph:initializer(w)",
        "graph:node/0(If)",
        "graph:node/0(If):then_branch:node/0(Add)",
        "function(local:F)",
        "function(local:F):node/0(Neg)",
    ]


def test_a_built_in_provider_can_be_extended():
    class Stricter(OnnxSpecProvider):
        def diagnose(self, model):
            yield from super().diagnose(model)
            yield DiagnosticsMessage("model", model, "And more.", "info", "Stricter", "MORE001")

    assert [m.error_code for m in diagnose(parse(BOTH), [Stricter()])] == ["MORE001", "ONNX001"]


def test_registry_refuses_a_taken_name():
    with pytest.raises(ValueError, match="taken by ONNX001"):
        RuleRegistry().register(Rule("MINE001", "Empty-Graph-Name", ""))


MATMUL = "g (float[batch, 3] x, float[4, 5] w) => (float[batch, 5] y) { y = MatMul(x, w) }"
RESHAPE = (
    "g (float[batch, 6] x) => (float[?, ?, ?] y) <int64[3] s = {-1, 4, 1}> { t = Reshape(x, s) y = Relu(t) }"
)


class Recorder(DiagnosticsProvider):
    def diagnose(self, model, context):
        self.types = {value.name: context.type_of(value) for node in model.graph for value in node.inputs}
        self.omitted = context.type_of(None)
        return []

    def check(self):
        raise AssertionError("A plugin's own method is not the engine's to call.")


def test_the_default_providers_and_one_more():
    alone = diagnose(parse(MATMUL))
    assert [each.rule.name for each in alone] == ["dimension-mismatch"]
    assert [each.message for each in diagnose(parse(MATMUL), [*default_providers(), Recorder()])] == [
        alone[0].message
    ]


@pytest.mark.parametrize("convert", [lambda proto: proto, ir.from_proto])
def test_a_plugin_asks_for_inferred_types(convert):
    recorder = Recorder()
    assert diagnose(convert(parse(RESHAPE)), [recorder], dims={"batch": 2}) == []
    assert recorder.types["t"] == (ir.DataType.FLOAT, (3, 4, 1), None)
    assert recorder.types["s"].constant.tolist() == [-1, 4, 1]
    assert recorder.omitted == (None, None, None)
    diagnose(parse(RESHAPE), [recorder])
    assert recorder.types["x"].shape == ("batch", 6)


def test_sizes_are_keywords():
    def errors(**sizes):
        return [each.rule.name for each in diagnose(parse(RESHAPE), **sizes) if each.severity == "error"]

    assert errors(dims={"batch": 2}) == []
    assert errors(dims={"batch": 3}) == errors(input_shapes={"x": [3, 6]}) == ["element-count-mismatch"]
    with pytest.raises(ValueError, match="no dimension named 'bach'"):
        errors(dims={"bach": 3})


def test_each_runtime_linter_reports():
    model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=23, ir_version=11)
    old, older = (OnnxRuntimeCompatibilityLinter(version=version) for version in ("1.18", "1.17"))
    texts = " ".join(each.message for each in diagnose(model, [old, older]))
    assert "1.17" in texts
    assert "1.18" in texts
