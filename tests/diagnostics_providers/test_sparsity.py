import ml_dtypes
import numpy as np
import onnx
import pytest

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import SparsityAnalyzer
from tests.models import parse


def messages(array):
    model = parse("g (float x) => (float y) { y = Relu(x) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, "w"))
    return [each.message for each in diagnose(model, [SparsityAnalyzer()])]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, ml_dtypes.bfloat16, ml_dtypes.int4])
def test_the_share_of_zeros(dtype):
    assert messages(np.eye(5).astype(dtype)) == ["The initializer 'w' is 80.0% zeros (20 of 25)."]


@pytest.mark.parametrize("array", [np.float32([0, 1, 2]), np.float32(0), np.zeros(8, np.int64), np.zeros(0)])
def test_dense_tensors_scalars_and_shape_operands_are_left_out(array):
    assert messages(array) == []
