"""Faults that take editing a proto's fields, against the verdicts of onnx.checker and ONNX Runtime."""

import onnx
import pytest
from onnx import AttributeProto, TensorProto

from onnx_doctor import diagnose
from tests.fixing import assert_mended, fixed, messages, outputs
from tests.models import checker_accepts, found, parse, session


def graph(body="y = Relu(x)", more="", **versions):
    return parse(f"g (float[2] x) => (float[2] y) {{ {body} }} {more}", **versions)


def calling(imported=""):
    function = f'<domain: "local", opset_import: ["{imported}" : 21]> F (a) => (b) {{ b = Relu(a) }}'
    return graph("y = local.F(x)", function)


def edited(model, edit):
    edit(model)
    return model


def with_attribute(body, **fields):
    return edited(graph(body), lambda model: model.graph.node[0].attribute.add(**fields))


def with_default(**fields):
    return edited(calling(), lambda model: model.functions[0].attribute_proto.add(**fields))


def with_input(name, **kind):
    return edited(graph(), lambda model: model.graph.input.add(name=name, type=kind))


def is_refused(model):
    try:
        session(model)
    except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no base class
        return True
    return not checker_accepts(model)


BRANCH = "else_branch = b () => (float[2] q) { q = Neg(x) }"
CHOICE = f"y = If(c) <{BRANCH}> c = Constant<value = bool {{1}}>()"
REFUSED = {
    "That is its input 1": graph("y = Add<B = 1>(x, x)"),
    "it takes none": graph("y = Constant<value = float[2] {1, 2}>(x)"),
    "It gives 5 before opset 14": graph("y, a, b, c, d = BatchNormalization(x, x, x, x, x)"),
    "Only TensorRT runs it": graph("y = EfficientNMS_TRT(x)"),
    "has the type GRAPH, but holds none": with_attribute(CHOICE, name="then_branch", type="GRAPH"),
    "'alpha' of LeakyRelu has no type tag": with_attribute("y = LeakyRelu(x)", name="alpha"),
    "'mode' of Op has no type tag": with_attribute("y = custom.Op(x)", name="mode"),
    "neither inputs nor outputs": edited(
        graph("y = custom.Op(x)"), lambda model: model.graph.node.add(op_type="Op", domain="custom")
    ),
    "no opset at all": parse("<ir_version: 10> g (float[2] x) => (float[2] x) {}"),
    "is opaque and has no name": with_input("o", opaque_type={"domain": "custom"}),
    "Input 1 has no name": with_input("", tensor_type={"elem_type": 1, "shape": {}}),
    "which in a function must be spelled ''": calling("ai.onnx"),
    "has the type TENSOR, but holds none": with_default(name="t", type="TENSOR"),
    "a default without a name": with_default(i=1, type="INT"),
    "has 10,001 functions": edited(
        graph(),
        lambda model: [model.functions.add(name=f"F{at}", domain="local") for at in range(10_001)],
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_refused_is_an_error(words):
    assert is_refused(REFUSED[words])
    assert [each.severity for each in diagnose(REFUSED[words]) if words in each.message] == ["error"]


def test_a_function_that_imports_the_long_spelling_is_mended():
    assert_mended(calling("ai.onnx"), calling())


def test_an_input_without_a_name_gets_one():
    result = fixed(REFUSED["Input 1 has no name"], "empty-value-name", unsafe=True)
    assert checker_accepts(result)
    assert outputs(result) == outputs(graph())


def test_value_info_without_a_name_is_removed():
    model = edited(graph(), lambda model: model.graph.value_info.add())
    assert messages(model, "empty-value-name") == ["Entry 0 of value_info has no name."]
    assert fixed(model, unsafe=True) == graph()


def test_an_attribute_without_tag_or_value_is_mended_only_if_it_is_a_list():
    single = with_attribute("y = LeakyRelu(x)", name="alpha")
    assert fixed(single, unsafe=True) == single
    body = "y = ai.onnx.ml.Imputer<imputed_value_floats = [1.0]>(x)"
    result = fixed(with_attribute(body, name="imputed_value_int64s"), unsafe=True)
    assert result.graph.node[0].attribute[1].type == AttributeProto.INTS


def test_a_model_may_define_a_preview_operator():
    header = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.preview.training" : 1]>'
    model = parse(f"""{header} g (float[2] x) => (float[2] y) {{ y = ai.onnx.preview.training.F(x) }}
        <domain: "ai.onnx.preview.training", opset_import: ["" : 21]> F (a) => (b) {{ b = Relu(a) }}""")
    assert not is_refused(model)
    assert found(model) == []


def test_an_unknown_device_configuration():
    model = graph(ir_version=11)
    model.graph.node[0].device_configurations.add(configuration_id="pair")
    assert found(model) == ["dangling-device-annotation"]
    model.configuration.add(name="pair", num_devices=2)
    assert found(model) == []


def test_an_attribute_name_that_is_not_utf8():
    stored = graph("y = custom.Op<mode = 1>(x)").SerializeToString().replace(b"mode", b"m\xffde")
    assert "attribute name" in messages(onnx.load_from_string(stored), "invalid-utf8")[0]


def test_past_many_missing_names_each_is_still_reported():
    names = ", ".join(f"hiden{at}" for at in range(201))
    first, *_, last = messages(graph(f"hidden = Relu(x) y = Sum({names})"), "unknown-node-input")
    assert first.endswith("Did you mean 'hidden'?")
    assert last.endswith("'hiden200', which is no input, initializer or node output.")


def test_an_undefined_element_type_in_a_function_is_overlooked():
    model = calling()
    model.functions[0].value_info.add(name="b", type={"tensor_type": {"elem_type": TensorProto.UNDEFINED}})
    assert not is_refused(model)
    assert (found(model, "error"), found(model, "warning")) == ([], ["undefined-value-dtype"])


def test_an_incomplete_type_in_value_info_is_overlooked():
    model = graph()
    model.graph.value_info.add(name="gone", type={"sequence_type": {}})
    assert not is_refused(model)
    assert found(model) == []


def test_an_output_of_the_wrong_kind_is_not_given_a_shape():
    model = graph("y = SequenceConstruct(x)")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    assert "graph-output-missing-shape" in found(model)
    assert fixed(model, unsafe=True) == model
