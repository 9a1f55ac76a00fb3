import pytest
from onnx import TensorProto, TypeProto, helper

from onnx_doctor.analysis.value_facts import from_proto
from onnx_doctor.checking.diff.model_text import listing
from onnx_doctor.dot.labels import type_label
from onnx_doctor.inspection.value_types import declared_type
from onnx_doctor.model.types import declared_dims, read_type, type_string, type_text
from onnx_doctor.storage.reader import open_model

ODD = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 0, -1, None, 3])
SCORES = helper.make_map_type_proto(
    TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.DOUBLE, ["n"])
)


def test_a_type_is_read_as_it_is_written():
    assert read_type(ODD)[:4] == ("tensor", TensorProto.FLOAT, ["n", 0, -1, None, 3], None)
    assert declared_dims(ODD) == ["n", 0, None, None, 3]


def test_the_dimensions_inside_containers_can_be_edited():
    proto = helper.make_sequence_type_proto(SCORES)
    assert [layer.kind for layer in read_type(proto).layers()] == ["sequence", "map", "tensor"]
    assert declared_dims(proto) is None
    read_type(proto).innermost.dimensions[0].dim_value = 7
    assert read_type(proto).innermost.shape == [7]


@pytest.mark.parametrize(
    ("proto", "spellings"),
    [
        (ODD, "float32 | tensor(float) | float32[n,0,-1,?,3] | FLOAT(n,0,?,?,3) | float32[n,0,-1,?,3]"),
        (
            helper.make_tensor_type_proto(TensorProto.INT64, []),
            "int64 | tensor(int64) | int64[] | INT64() | int64[]",
        ),
        (
            helper.make_tensor_type_proto(TensorProto.BOOL, None),
            "bool | tensor(bool) | bool | BOOL(?...) | bool",
        ),
        (helper.make_tensor_type_proto(0, None), "? | None | ? | ? | undefined"),
        (
            helper.make_sparse_tensor_type_proto(TensorProto.INT8, [2]),
            "sparse int8 | sparse_tensor(int8) | sparse int8[2] | INT8(2) | sparse int8[2]",
        ),
        (
            SCORES,
            "map(string, float64) | map(string,tensor(double)) | map(string, float64[n]) | MAP(STRING,DOUBLE(n)) | map(string, float64[n])",
        ),
        (
            helper.make_sequence_type_proto(TypeProto()),
            "sequence(unknown) | None | sequence(?) | SEQUENCE(?) | sequence(untyped)",
        ),
        (
            TypeProto(opaque_type=TypeProto.Opaque(domain="d", name="t")),
            "opaque | None | opaque | ? | opaque(d, t)",
        ),
    ],
    ids=["odd", "scalar", "no rank", "no dtype", "sparse", "map", "empty sequence", "opaque"],
)
def test_each_style(proto, spellings):
    message, schema, inspected, dot, diff = spellings.split(" | ")
    assert type_text(read_type(proto)) == from_proto(proto).type_text == message
    assert str(type_string(read_type(proto))) == schema
    assert declared_type(proto)["text"] == inspected
    assert type_label(from_proto(proto)) == dot
    graph = helper.make_graph([], "main", [helper.make_value_info("x", proto)], [])
    assert f"  input: {diff} x" in listing(open_model(helper.make_model(graph)))
