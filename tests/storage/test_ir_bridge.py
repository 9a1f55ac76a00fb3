import numpy as np
import onnx
import onnx_ir as ir
import pytest

from onnx_doctor import diagnose
from onnx_doctor.storage.ir_bridge import from_ir, to_ir
from onnx_doctor.storage.ir_bridge.round_trip import carry_over, losses
from onnx_doctor.storage.reader import read_model
from tests.examples import ROOT
from tests.models import found, parse

EXPORTED = ROOT / "tests/data/exported"
ADD = "main (float[4096] x) => (float[4096] y) { y = Add(x, w) }"
WEIGHT = np.arange(4096, dtype=np.float32)


def with_weight():
    model = parse(ADD)
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHT, "w"))
    return model


@pytest.mark.parametrize("name", ["dynamo_cnn_external", "dynamo_cond", "ts_cnn_functions", "ort_qdq_cnn"])
def test_a_loaded_model_has_the_errors_and_warnings_of_its_file(name, monkeypatch):
    monkeypatch.chdir(EXPORTED)
    assert found(ir.load(f"{name}.onnx")) == found(f"{name}.onnx")


def test_weights_are_neither_read_nor_renamed():
    model = ir.from_proto(with_weight())
    tensor = ir.LazyTensor(lambda: pytest.fail("read"), ir.DataType.FLOAT, ir.Shape([4096]), name="other")
    model.graph.initializers["w"].const_value = tensor
    assert (diagnose(model), tensor.name) == ([], "other")


@pytest.mark.parametrize("tensor", [None, ir.tensor(WEIGHT), ir.tensor(WEIGHT[::-1].copy()[::-1])])
def test_weights_stay_out_of_the_proto_and_can_be_streamed(tensor):
    source = ir.from_proto(with_weight())
    if tensor is not None:
        source.graph.initializers["w"].const_value = tensor
    model = from_ir(source)
    assert model.proto.ByteSize() < 1000
    assert b"".join(model.tensors[0].encoded_chunks()) == WEIGHT.tobytes()


def test_a_short_payload_is_still_seen():
    proto = with_weight()
    proto.graph.initializer[0].raw_data = bytes(9000)
    assert found(ir.from_proto(proto)) == found(proto) != []


@pytest.mark.parametrize("is_typed", [True, False])
def test_an_initializer_without_a_value_is_one_finding(is_typed):
    model = ir.from_proto(with_weight())
    value = model.graph.initializers["w"]
    value.const_value = None
    if not is_typed:
        value.type = value.shape = None
    assert [(m.error_code, m.target) for m in diagnose(model)] == [("ONNX104", value)]


def test_data_in_a_hub_cache_is_not_outside_the_folder(tmp_path):
    snapshot, blobs = tmp_path / "snapshots/1", tmp_path / "blobs"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    onnx.save(with_weight(), blobs / "m.onnx", save_as_external_data=True, location="m.data")
    for name in ("m.onnx", "m.data"):
        (snapshot / name).symlink_to(blobs / name)
    assert found(ir.load(snapshot / "m.onnx")) == []


@pytest.mark.parametrize("is_external", [True, False])
def test_lazy_tensors_give_their_data(is_external, tmp_path):
    onnx.save(with_weight(), tmp_path / "m.onnx", save_as_external_data=is_external)
    tensor = to_ir(read_model(tmp_path / "m.onnx")).graph.initializers["w"].const_value
    np.testing.assert_array_equal(tensor.numpy(), WEIGHT)


def test_training_info_would_be_lost():
    proto = with_weight()
    returned = from_ir(ir.from_proto(parse(ADD))).proto
    proto.training_info.add()
    assert losses(proto, returned) == ["graph.initializer", "training_info"]


@pytest.mark.parametrize(
    "edited",
    [
        "main (float[n] x) => (float[n] y) <float[n] a> { a = Neg(x) y = Relu(a) }",
        "main (float[2] x) => (float[2] y) { y = Relu(x) }",
        "main (float[2] x) => (float[2] y) <float[2] b> { b = Elu<alpha = 0.0>(x) y = Relu(b) }",
    ],
)
def test_carrying_changes_over_gives_the_edited_model(edited):
    text = "main (float[2] x) => (float[2] y) <float[2] a> { a = Neg(x) y = Relu(a) }"
    target = parse(text)
    carry_over(target, parse(text), parse(edited))
    assert target == parse(edited)
