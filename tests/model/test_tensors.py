"""Reading a tensor's elements without NumPy."""

import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.model.build import empty_model
from onnx_doctor.model.tensors import Tensor


@pytest.mark.parametrize(
    ("dtype", "elements"),
    [
        (TensorProto.INT8, [-128, -1, 127]),
        (TensorProto.UINT8, [0, 128, 255]),
        (TensorProto.INT16, [-32768, -1, 32767]),
        (TensorProto.UINT16, [0, 32768, 65535]),
        (TensorProto.BOOL, [True, False, True]),
        (TensorProto.FLOAT16, [-1.5, 65504, float("inf")]),
    ],
)
def test_narrow_elements_in_int32_data_read_as_in_onnx(dtype, elements):
    proto = helper.make_tensor("t", dtype, [3], elements)
    assert proto.int32_data
    assert Tensor.unlisted(proto, empty_model()).values(3) == tuple(numpy_helper.to_array(proto).tolist())
