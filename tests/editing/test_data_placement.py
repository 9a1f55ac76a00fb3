import onnx
import onnx_ir
import pytest

from onnx_doctor import edit
from tests.benchmarks.models import external_weights
from tests.compose.running import BRANCHING, DATA, EXPORTED
from tests.editing.comparing import assert_refused, assert_same
from tests.models import parse


@pytest.mark.parametrize("read", [str, onnx.load, onnx_ir.load])
@pytest.mark.parametrize("name", ["dynamo_cnn", "dynamo_cnn_external"])
def test_weights_move_out_and_back_in(name, read, out, tmp_path):
    path = EXPORTED / f"{name}.onnx"
    edit(read(path), out, external_data=True)
    assert out.with_suffix(".onnx.data").stat().st_size > 70_000
    assert_same(path, out)
    edit(out, tmp_path / "inline.onnx", external_data=False)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["inline.onnx", "out"]
    assert_same(path, tmp_path / "inline.onnx")


def test_more_than_fits_in_a_file_is_not_inlined(out, tmp_path):
    external_weights(tmp_path / "large.onnx", 5300)
    assert_refused(edit, tmp_path / "large.onnx", out, "past the 2 GiB", external_data=False)


@pytest.mark.parametrize("path", sorted(DATA.glob("keep-intact/*/*.onnx")), ids=lambda path: path.parent.name)
def test_all_that_is_not_touched_is_kept(path, out):
    original = onnx.load(path, load_external_data=False)
    name = original.graph.output[0].name
    edit(path, out, rename={name: "renamed"})
    edit(out, out, rename={"renamed": name})
    assert onnx.load(out, load_external_data=False).SerializeToString() == original.SerializeToString()


def test_a_model_with_only_small_tensors_gets_no_data_file(out):
    assert edit(parse(BRANCHING), out, external_data=True) == [
        "No tensor is large enough to go to a data file."
    ]
    assert list(out.parent.iterdir()) == [out]
