"""The flags of `extract` and `edit`. What they do is tested in tests/editing."""

import os
import sys

import onnx
import pytest

from tests.benchmarks.models import external_weights
from tests.command_line import peak_mebibytes
from tests.compose.running import BRANCHING, dims, invoke, names, save
from tests.models import parse


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(parse(BRANCHING), tmp_path / "in.onnx")


@pytest.mark.parametrize("flags", ["--inputs t x c", "--inputs t,x,c", "--inputs t --inputs x,c"])
def test_names_may_be_listed_in_any_way(flags):
    invoke("extract", "in.onnx", *flags.split(), "-o", "out.onnx")
    assert names(onnx.load("out.onnx").graph.input) == ["t", "x", "c"]


def test_changes_combine_and_use_the_old_names():
    flags = (
        "--input-shape x=N,3 --input-shape c= --rename x=image --rename-dim N=batch --opset 13 --ir-version 7"
    )
    invoke("edit", "in.onnx", "-o", "in.onnx", *flags.split())
    edited = onnx.load("in.onnx")
    assert (edited.graph.input[0].name, dims(edited.graph.input[0])) == ("image", ["batch", 3])
    assert (edited.ir_version, edited.opset_import[0].version) == (7, 13)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("extract", "Give --inputs"),
        ("extract --depth 1", "needs --around"),
        ("extract --inputs t", "Nothing was written"),
        ("edit", "No change"),
        ("edit --dim N", "takes NAME=N"),
        ("edit --dim N=1..8", "one whole number"),
        ("edit --dim N=1 --dim N=2", "twice"),
        ("edit --input-shape x=1.5,3", "whole numbers, names"),
        ("edit --input-shape x=,3", "whole numbers, names"),
        ("edit --external-data --inline-data", "not both"),
    ],
)
def test_bad_flags_write_nothing(arguments, said, tmp_path):
    command, *flags = arguments.split()
    assert said in invoke(command, "in.onnx", "-o", "out.onnx", *flags, code=2)
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("flags", ["extract --random-weights", "edit --dim batch=1 --external-data"])
def test_memory_does_not_grow_with_the_weights(flags, tmp_path):
    """With 80 MB of weights, or with 2.2 GB if `ONNX_DOCTOR_BIG` is set."""
    width = 5300 if "ONNX_DOCTOR_BIG" in os.environ else 1024
    external_weights(tmp_path / "large.onnx", width)
    try:
        assert peak_mebibytes(*flags.split(), "large.onnx", "-o", "out.onnx") < 110
        assert (tmp_path / "out.onnx.data").stat().st_size >= 20 * 4 * width * width
    finally:
        for path in tmp_path.iterdir():
            path.unlink()


def test_a_model_that_the_runtime_would_no_longer_take_stays_unless_another_is_the_target(tmp_path):
    save(parse("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }", 15, 8), tmp_path / "in.onnx")
    before = (tmp_path / "in.onnx").read_bytes()
    assert "--target" in invoke("edit", "in.onnx", "--opset", "23", "-o", "in.onnx", code=2)
    older = ["--opset", "21", "--target", "onnxruntime@1.17"]
    assert "1.17 takes the original" in invoke("edit", "in.onnx", *older, "-o", "in.onnx", code=2)
    assert (tmp_path / "in.onnx").read_bytes() == before
    invoke("edit", "in.onnx", "--opset", "23", "--target", "tensorrt", "-o", "in.onnx")
    invoke(
        "edit", "in.onnx", "--opset", "24", "-o", "in.onnx"
    )  # which the runtime did not take before either
