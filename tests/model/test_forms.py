from onnx_doctor.model.build import index_model
from onnx_doctor.model.forms import nodes_where, tensors_where
from tests.models import parse


def test_a_question_about_nodes_is_asked_once_for_each_form():
    model = index_model(
        parse("""g (float[2] x) => (float[2] y) {
            a = Elu <alpha = 1.0> (x)  b = Neg(a)  c = Elu <alpha = 2.0> (b)  d = Elu(c)  e = Neg(lost)  y = Neg(d) }""")
    )
    asked = []
    found = nodes_where(model, lambda node: asked.append(node.index) or node.op_type == "Elu")
    assert (asked, [node.index for node in found]) == ([0, 1, 3, 4], [0, 2, 3])


def test_a_question_about_tensors_is_asked_once_for_each_form():
    header = "<float[2] a = {1, 2}, int64[2] b = {1, 2}, float[2] c = {3, 4}, float[1,2] d = {1, 2}>"
    model = index_model(parse(f"g () => (float[2] y) {header} {{ y = Neg(a) }}"))
    asked = []
    found = tensors_where(model, lambda tensor: asked.append(tensor.name) or tensor.dtype == 1)
    assert (asked, [tensor.name for tensor in found]) == (["a", "b", "d"], ["a", "c", "d"])
