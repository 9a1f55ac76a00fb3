"""Sizes and values that the user gives to inputs."""

import pytest

from onnx_doctor import contract
from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.models import parse

MODEL = parse("""g (float[n] x, float["n + 1"] longer, float["n +"] odd, float[2] pair, uint8 byte) => (float[?] y) {
    y = Concat<axis = 0>(x, longer) }""")


def test_values_are_read_as_truths_whole_numbers_or_floats():
    assert Bindings.parse(input_values=["a=True", "b=c=7", "d=0.5"]).values == {"a": 1, "b=c": 7, "d": 0.5}


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ({"input_values": ["a=maybe"]}, "a number, true or false"),
        ({"input_values": ["1"]}, "NAME=V"),
        ({"input_shapes": ["x=1,-1"]}, "whole numbers of 0 or more"),
        ({"dims": [f"n={2**63}"]}, "fits in 64 bits"),
    ],
)
def test_malformed_text_is_refused(texts, words):
    with pytest.raises(BindingError, match=words):
        Bindings.parse(**texts)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"dims": {"n": "8..1"}}, "from the smaller size"),
        ({"input_values": {"pair": 1}}, "only an input of one element"),
        ({"input_values": {"byte": 256}}, "cannot hold 256"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        contract(MODEL, **keywords)


def test_a_name_that_is_a_formula_follows_the_size_that_is_given():
    analysis = analyse(open_model(MODEL), Bindings(dims={"n": 3}))
    assert analysis.main.outputs[0].shape == (7,)
    assert list(analysis.axes) == ["n +"]
