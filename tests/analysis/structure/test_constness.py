from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.model.build import index_model
from tests.models import parse


def tagged(text, tag, **versions):
    return {
        value.name
        for value, found in value_tags(index_model(parse(text, **versions))).items()
        if found == tag
    }


def test_shape_arithmetic_ends_where_data_begins():
    text = """g (float[] x) => (float[] y) <int64[1] zero = {0}, float[2,1] table = {1, 2}> {
        s = Shape(x)  n = Gather(s, zero)  t = Concat<axis = 0>(n, zero)
        rank = Shape(t)  ones = ConstantOfShape(rank)  real = Cast<to = 1>(n)
        y = Reshape(x, t)  filled = ConstantOfShape(t)  row = Gather(table, n)  scaled = Mul(table, real)
    }"""
    assert tagged(text, "shape") == {"s", "n", "t", "rank", "ones", "real"}
    assert tagged(text, "constant") == {"zero", "table"}


def test_chance_and_unknown_operators_are_not_constant():
    text = """g () => (float[] a) <float[1] w = {1}> {
        a = Neg(w)  b = RandomUniformLike(w)  c = custom.Op(w)  d = local.Noise(w)  e = local.Pure(w)
        f = Add(w, missing)
    }
    <domain: "local", opset_import: ["": 21]> Noise (p) => (q) { q = RandomNormalLike(p) }
    <domain: "local", opset_import: ["": 21]> Pure (p) => (q) { q = Neg(p) }"""
    assert tagged(text, "constant") == {"w", "a", "e"}


def test_a_weight_that_the_caller_may_replace_is_not_constant():
    text = "g (float[1] w) => (float[1] y) <float[1] w = {1}> { y = Neg(w) }"
    assert tagged(text, "constant") == set()
    assert tagged(text, "constant", opset=8, ir_version=3) == {"w", "y"}
