"""What the evaluation does at its edges."""

from onnx import TensorProto, helper

from onnx_doctor.analysis.inference import evaluator, node
from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.inference.policy import AS_CHECKER
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.value_facts import tensor
from onnx_doctor.storage.reader import open_model
from tests.models import parse

BODY = "b (float[2] a) => (float[2] o) { o = Neg(a) }"


def test_the_body_of_an_unknown_operator_counts_toward_the_nesting(monkeypatch):
    monkeypatch.setattr(evaluator, "DEEPEST_NESTING", 1)
    assert (
        "analysis-cut-short"
        in analyse(
            open_model(parse(f"g (float[2] x) => (float[2] y) {{ y = custom.Own<body = {BODY}>(x) }}"))
        ).faults
    )


def test_the_checker_does_not_see_our_faults_in_a_node_with_a_body():
    model = open_model(
        parse(f"""<ir_version: 10, opset_import: ["": 21, "ai.onnx.preview": 1]> g (float[2] x) => (float[2] y) {{
            y = ai.onnx.preview.FlexAttention<score_mod = {BODY}>(x, x, x) }}""")
    )
    assert list(evaluator.reading(model).faults())
    assert not list(evaluator.reading(model, AS_CHECKER).faults())


def test_a_sparse_initializer_may_be_declared_as_sparse():
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    values, indices = (
        helper.make_tensor("w", TensorProto.FLOAT, [1], [2]),
        helper.make_tensor("at", TensorProto.INT64, [1], [0]),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    model.graph.value_info.append(helper.make_sparse_tensor_value_info("w", TensorProto.FLOAT, [4]))
    assert not analyse(open_model(model)).faults


def test_an_edit_relies_only_on_what_onnx_and_the_runtime_agree_on():
    model = open_model(parse("g (float[2,1] x, float[3] slope) => (float[?,?] y) { y = PRelu(x, slope) }"))
    result = model.graph.values["y"]
    assert str(analyse(model).info(result)) == "float32[2,3]"
    assert str(InvariantFacts(model).info(result)) == "float32[2,?]"


def test_elements_that_do_not_fill_their_shape_are_dropped(monkeypatch):
    monkeypatch.setattr(node, "inferences", lambda *_: [lambda op: tensor((2,), TensorProto.INT64, [1])])
    (result,) = analyse(open_model(parse("g (int64[2] x) => (int64[2] y) { y = Neg(x) }"))).main.outputs
    assert result == tensor((2,), TensorProto.INT64)
