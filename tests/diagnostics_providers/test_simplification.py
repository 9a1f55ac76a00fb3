from pathlib import Path

import onnx
import pytest
from onnx import helper

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import SimplificationProvider
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.model.build import index_model
from tests.fixing import assert_mended, fixed, messages
from tests.models import found, parse

KEEP_INTACT = Path(__file__).parents[1] / "data" / "keep-intact"


def graph(body, declarations="", outputs="float[2] y"):
    return parse(f"main (float[2] x) => ({outputs}) {f'<{declarations}>' * bool(declarations)} {{ {body} }}")


def annotate(model, name, scale):
    annotation = model.graph.quantization_annotation.add(tensor_name=name)
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)


def test_a_dead_chain_is_one_finding_and_goes_in_one_round():
    chain = " ".join(f"t{n + 1} = Neg(t{n})" for n in range(2000))
    model = index_model(graph(f"y = Relu(x) t0 = Abs(y) {chain}"))
    (finding,) = lint(Context(model), [SimplificationProvider()], lambda rule: True)
    assert finding.message == "Nothing reads 't2000' from Neg. 2,000 more nodes would go with it."
    editor = Editor(model)
    finding.fix(editor)
    assert editor.commit().proto == graph("y = Relu(x)")


def test_what_describes_or_feeds_a_dead_node_goes_with_it():
    model = graph("t = Add(x, w) u = Neg(t) y = Relu(x)", "float[2] w = {1, 2}, float s = {1}, float[2] t")
    annotate(model, "t", "s")
    assert fixed(model) == graph("y = Relu(x)")


def test_a_node_stays_while_one_result_or_one_reader_lives():
    live = "a, b = Split<num_outputs = 2>(x) y = Add(a, x)"
    assert diagnose(graph(live)) == []
    assert fixed(graph(f"{live} c = Add(a, b) d = Neg(b)")) == graph(live)


def test_what_only_a_subgraph_reads_is_in_use_until_the_subgraph_is_not():
    branches = "then_branch = a () => (p) { p = Add(t, w) }, else_branch = b () => (q) { q = Neg(x) }"
    body = f"t = Abs(x) c = Constant<value = bool {{1}}>() z = If(c) <{branches}> y = Relu(x)"
    assert diagnose(graph(body, "float[2] w = {1, 2}", "float[2] y, float[2] z")) == []
    assert fixed(graph(body, "float[2] w = {1, 2}")) == graph("y = Relu(x)")


def test_a_node_without_results_is_there_for_its_effect():
    model = graph("t = Abs(x) z = custom.Print(t) y = Relu(x)")
    del model.graph.node[1].output[:]
    assert diagnose(model) == []


@pytest.mark.parametrize(
    ("body", "outputs"),
    [
        ("t = Add(x, w) y = Relu(t)", "float[2] typo"),
        ("t = Add(x, w) y = Relu(typo)", "float[2] y"),
        ("t = Add(x, w) y = Relu(t)", ""),
        ("t = Neg(w) y = Add(x)", "float[2] y"),
        ('t = Neg(w) y = Add(x, "")', "float[2] y"),
        ('t = Neg(w) y = Sum(x, "")', "float[2] y"),
        ("t = Neg(w) t = Abs(x) y = Relu(t)", "float[2] y"),
    ],
)
def test_nothing_is_unused_in_a_broken_graph(body, outputs):
    model = graph(body, "float[2] w = {1, 2}, float[2] spare = {1, 2}", outputs)
    assert len(diagnose(model)) == 1
    assert fixed(model, unsafe=True) == model


def test_what_training_refers_to_stays():
    model = parse("""
        main (float[2] x, float[2] label) => (float[2] y) <float rate = {1}, float[2] m = {0, 0}> {
          y = Relu(x)
          hidden = Neg(x)
        }
        <domain: "local", opset_import: ["" : 21]> Loss (a, b, c) => (d) { d = Sum(a, b, c) }
    """)
    model.opset_import.add(domain="local", version=1)
    training = model.training_info.add()
    step = helper.make_node("Loss", ["hidden", "label", "rate"], ["new_m"], domain="local")
    training.algorithm.CopyFrom(helper.make_graph([step], "step", [], [onnx.ValueInfoProto(name="new_m")]))
    training.update_binding.add(key="m", value="new_m")
    assert diagnose(model) == []
    del model.training_info[:]
    assert set(found(model, "warning", "info")) == {
        "unused-functions",
        "unused-initializer",
        "unused-input",
        "unused-node",
    }


def test_the_scale_of_an_annotation_is_in_use():
    model = graph("y = Relu(x)", "float s = {1}")
    annotate(model, "y", "s")
    assert diagnose(model) == []


def test_a_safe_fix_keeps_an_unused_initializer_that_is_an_input():
    model = parse("main (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Relu(x) }")
    assert messages(model, "unused-initializer") == ["No node reads the initializer 'w' (8 bytes)."]
    assert fixed(model) == model
    assert fixed(model, unsafe=True) == graph("y = Relu(x)")


def test_a_sparse_initializer_goes_only_if_it_is_unused():
    model = onnx.load(KEEP_INTACT / "sparse_initializer" / "model.onnx")
    used = list(model.graph.sparse_initializer)
    model.graph.sparse_initializer.append(used[0])
    model.graph.sparse_initializer[-1].values.name = "spare"
    assert list(fixed(model).graph.sparse_initializer) == used


def test_functions_that_only_unused_ones_call_go_with_their_import():
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    model = parse(f"""
        main (float[2] x) => (float[2] y) {{ y = Relu(x) }}
        {header} Outer (a) => (b) {{ b = local.Inner(a) }}
        {header} Inner (a) => (b) {{ b = Neg(a) }}
    """)
    assert assert_mended(model, model) == graph("y = Relu(x)")


def test_an_import_that_only_a_function_needs_stays():
    model = parse("""
        main (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["ai.onnx.ml" : 3]> F (a) => (b) { b = ai.onnx.ml.Binarizer(a) }
    """)
    assert diagnose(model) == []


@pytest.mark.parametrize(
    ("dead", "rule"),
    [
        ("d = MatMul(x, w)", "disconnected-layer"),
        ("t = Transpose(w)  m = MatMul(x, t)  d = Relu(m)", "disconnected-layer"),
        ("d = Transpose(w)", "unused-node"),
        ("d = MatMul(x, used)", "unused-node"),
        ("two = Constant<value = float {2}>()  d = Mul(x, two)", "unused-node"),
    ],
)
def test_dead_nodes_that_apply_weights_go_only_with_unsafe_fixes(dead, rule):
    weights = ", ".join(["1"] * 16)
    stored = f"<float[4,4] used = {{{weights}}}, float[4,4] w = {{{weights}}}>"
    model = parse(f"g (float[1,4] x) => (float[1,4] y) {stored} {{ y = MatMul(x, used)  {dead} }}")
    assert rule in found(model, "warning", "info")
    assert (fixed(model) == model) == (rule == "disconnected-layer")
    assert len(fixed(model, unsafe=True).graph.initializer) == 1
