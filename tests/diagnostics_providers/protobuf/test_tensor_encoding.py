"""The PB rules on tensors, held against onnx.checker and ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from onnx_doctor import diagnose
from onnx_doctor.model.dtypes import DTYPES
from tests.models import checker_accepts, found, parse, session

FLOAT, INT64, INT4, HALF = TensorProto.FLOAT, TensorProto.INT64, TensorProto.INT4, TensorProto.FLOAT16


def holding(*tensors, ir_version=onnx.IR_VERSION):
    model = parse("g (float[1] x) => (float[1] y) { y = Relu(x) }", ir_version=ir_version)
    for tensor in tensors:
        is_sparse = isinstance(tensor, SparseTensorProto)
        (model.graph.sparse_initializer if is_sparse else model.graph.initializer).append(tensor)
    return model


def on_disk(model, folder):
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def sparse(indices, dims, raw=False):
    indices = np.array(indices, np.int64)
    stored = (
        numpy_helper.from_array(indices) if raw else helper.make_tensor("", INT64, indices.shape, indices)
    )
    values = numpy_helper.from_array(np.ones(len(indices), np.float32), "s")
    return helper.make_sparse_tensor(values, stored, dims)


@pytest.mark.parametrize("dtype", sorted(set(DTYPES) - {TensorProto.STRING}), ids=TensorProto.DataType.Name)
def test_each_type_needs_exactly_what_onnx_writes(dtype, tmp_path):
    for count in (5, 4099):
        array = np.ones(count).astype(helper.tensor_dtype_to_np_dtype(dtype))
        raw, typed = numpy_helper.from_array(array, "raw"), helper.make_tensor("typed", dtype, [count], array)
        assert found(on_disk(holding(raw, typed), tmp_path)) == []
        raw.raw_data = raw.raw_data[:-1]
        getattr(typed, DTYPES[dtype].field).append(0)
        assert found(on_disk(holding(raw, typed), tmp_path)) == ["tensor-data-size-mismatch"] * 2


@pytest.mark.parametrize(
    ("rule", "fields"),
    [
        ("tensor-data-size-mismatch", {"data_type": FLOAT, "raw_data": bytes(12)}),
        ("tensor-data-size-mismatch", {"data_type": INT64, "int64_data": [1, 2, 3]}),
        ("multi-value-field-tensor", {"data_type": FLOAT, "float_data": [1, 2], "raw_data": b""}),
        ("invalid-element-bits", {"data_type": HALF, "int32_data": [0, 70000]}),
        ("invalid-element-bits", {"data_type": TensorProto.BFLOAT16, "int32_data": [0, -1]}),
    ],
)
def test_what_only_the_runtime_refuses(rule, fields):
    model = parse("g () => (float[2] y) { y = Cast<to = 1>(w) }")
    model.graph.initializer.add(name="w", dims=[2], **fields)
    assert (found(model, "error"), checker_accepts(model)) == ([rule], True)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        session(model)


def random_tensor(rng):
    dtype = rng.choice([FLOAT, FLOAT, INT64, INT4, TensorProto.STRING, TensorProto.FLOAT6E2M3, 0, 99])
    dims = [rng.choice([1, 1, 2, 2, 3, 0, -1, 2**62]) for _ in range(rng.randint(0, 3))]
    tensor = TensorProto(name="w", data_type=dtype, dims=dims)
    fields = [DTYPES.get(dtype, DTYPES[FLOAT]).field, "raw_data"] * 4 + ["double_data"]
    for field in rng.sample(fields, rng.choice([0, 1, 1, 1, 1, 2])):
        count = rng.choice([1, 2, 4, 8])
        if field == "raw_data":
            tensor.raw_data = rng.choice([b"\0", b"\xff"]) * count
        else:
            getattr(tensor, field).extend([b"a" if field == "string_data" else rng.choice([1, 64])] * count)
    if rng.random() < 0.15:
        tensor.segment.begin, tensor.segment.end = rng.randint(-1, 1), rng.randint(0, 3)
    return tensor


def test_a_tensor_has_one_error_if_the_checker_or_numpy_helper_refuses_it():
    rng = random.Random(0)
    for tensor in (random_tensor(rng) for _ in range(500)):
        model = holding(tensor)
        errors = found(model, "error")
        if not checker_accepts(model):
            assert len(errors) == 1, tensor
        elif errors:
            assert errors == ["tensor-data-size-mismatch"], tensor
        elif not tensor.HasField("segment") and all(dim < 9 for dim in tensor.dims):
            assert numpy_helper.to_array(tensor).shape == tuple(tensor.dims)


def test_sparse_tensors_get_the_checkers_verdict():
    rng = random.Random(0)
    for _ in range(400):
        dims = [rng.choice([3, 3, 3, 3, 3, 0, 2**62]) for _ in range(rng.choice([0, 1, 2, 2, 2]))]
        shape = rng.choice([[2], [2], [0], [2, 2], [2, 2], [2, 1], [2, 1, 1]])
        indices = [rng.choice([0, 1, 2, 0, 1, 2, 9, -1]) for _ in range(np.prod(shape))]
        tensor = sparse(np.reshape(indices, shape), dims, raw=rng.random() < 0.5)
        if rng.random() < 0.1:
            tensor.ClearField(rng.choice(["values", "indices"]))
        elif rng.random() < 0.05:
            tensor.values.dims.append(1)
        model = holding(tensor)
        assert checker_accepts(model) == (not found(model, "error")), tensor


@pytest.mark.parametrize("raw", [True, False])
def test_long_indices_are_followed_across_chunks(raw, tmp_path):
    rows = np.stack(np.unravel_index(np.arange(90_000), (9, 100, 100)), axis=1)
    assert found(on_disk(holding(sparse(rows, [9, 100, 100], raw)), tmp_path)) == []
    rows[-1, 0], rows[80_000] = 9, rows[79_999]
    messages = [
        each.message for each in diagnose(on_disk(holding(sparse(rows, [9, 100, 100], raw)), tmp_path))
    ]
    assert "index 9, which is out of range on axis 0" in messages[0]
    assert "[7,99,99] twice, at position 80,000" in messages[1]


def test_tensors_in_attributes_subgraphs_and_functions_are_checked():
    model = parse("""
        g (bool c) => (float[2] y) {
          y = If(c) <then_branch = a () => (float[2] t) <float[2] w = {1}> { t = Identity(w) },
                     else_branch = b () => (float[2] e) { e = local.F() }>
        }
        <domain: "local", opset_import: ["" : 21]>
        F () => (k) { k = Constant<value = float[2] {1}>() }""")
    errors = [each.location for each in diagnose(model) if each.rule.name == "tensor-data-size-mismatch"]
    assert errors == ["graph:node/0(If):then_branch:initializer(w)", "function(local:F):node/0(Constant)"]


def test_an_unknown_type_in_a_newer_model_is_no_error():
    tensor = TensorProto(name="w", data_type=99, dims=[1], raw_data=b"\0")
    assert found(holding(tensor), "error") == ["undefined-tensor-dtype"]
    assert found(holding(tensor, ir_version=onnx.IR_VERSION + 1), "error") == []


def test_sparse_indices_cannot_be_external(tmp_path):
    tensor = sparse([0, 2], [3], raw=True)
    (tmp_path / "at.bin").write_bytes(tensor.indices.raw_data)
    onnx.external_data_helper.set_external_data(tensor.indices, "at.bin")
    tensor.indices.ClearField("raw_data")
    path = on_disk(holding(tensor), tmp_path)
    assert (found(path), checker_accepts(path)) == (["invalid-sparse-tensor"], False)


@pytest.mark.parametrize(("byte", "expected"), [(b"\x3f", []), (b"\x7f", ["invalid-element-bits"])])
def test_the_padding_after_six_bits(byte, expected):
    model = holding(TensorProto(name="w", data_type=TensorProto.FLOAT6E2M3, dims=[1], raw_data=byte))
    assert (found(model), checker_accepts(model)) == (expected, not expected)
