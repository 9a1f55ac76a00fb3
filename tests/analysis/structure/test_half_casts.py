import numpy as np
import pytest

from tests.fixing import fixed
from tests.models import found, parse, session

LEFT_CAST = """g (float16[2] x) => (float16[2] y)
    <float16[2] c, float16[2] r, float16[2] p, float16[2] s, float16 w = {15360}> {
    c = Cast<to = 1>(x)  r = Relu(c)  p = Mul(r, w)  s = Add(p, x)  y = Neg(s)
}"""
READ_OUTPUT = """g (float16[2] x) => (float16[2] y, float[2] kept) <float16[2] t, float16[2] u> {
    t = Relu(x)  kept = Cast<to = 1>(t)  u = Neg(kept)  y = Sub(u, x)
}"""


@pytest.mark.parametrize("text", [LEFT_CAST, READ_OUTPUT])
def test_the_cast_alone_is_blamed_and_an_unsafe_fix_makes_the_model_run(text):
    model = parse(text)
    assert found(model) == ["half-converted-cast"]
    assert fixed(model) == model
    result = fixed(model, unsafe=True)
    assert found(result) == []
    assert session(result).run(["y"], {"x": np.array([1, -2], np.float16)})[0].tolist() == [-2, 2]


def test_declarations_that_are_merely_stale_are_corrected():
    model = parse("g (float16[2] x) => (float[2] y) <float16[2] c> { c = Cast<to = 1>(x)  y = Relu(c) }")
    assert (found(model), found(fixed(model))) == (["declared-type-mismatch"], [])


def test_an_unknown_reader_does_not_hide_the_cast():
    model = parse(LEFT_CAST.replace("r = Relu(c)", "r = Relu(c)  seen = custom.Log(c)"))
    assert "half-converted-cast" in found(model)
