import pytest

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.model.build import index_model
from tests.models import parse


@pytest.mark.parametrize(
    ("shape", "call", "guessed", "sure"),
    [
        ("seq, batch, 8", "Relu(x)", {"seq", "batch"}, {"batch"}),
        ("7, bsz, 8", "Relu(x)", {"bsz"}, {"bsz"}),
        ("N, 8", "Relu(x)", {"N"}, {"N"}),
        ("N, 8", "Transpose(x)", {"N"}, set()),
        ("N", "Relu(x)", {"N"}, set()),
        ("s0, 3, s1, s2", "Transpose(x)", {"s0"}, {"s0"}),
    ],
)
def test_an_axis_that_is_surely_a_batch_is_also_guessed_to_be_one(shape, call, guessed, sure):
    analysis = analyse(index_model(parse(f"g (float[{shape}] x) => (y) {{ y = {call} }}")))
    assert {name for name, axis in analysis.axes.items() if axis.is_batch} == guessed
    assert analysis.batches == sure
