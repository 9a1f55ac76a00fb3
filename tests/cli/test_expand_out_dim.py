import numpy as np
import pytest

from tests.compose.running import EXPORTED, feeds_for, invoke, run
from tests.models import session


@pytest.mark.parametrize("axis", [0, -1, -2])
def test_an_axis_is_typed_as_it_is_and_data_comes_along(axis, tmp_path):
    path = EXPORTED / "dynamo_cnn_external.onnx"
    invoke("expand-out-dim", path, axis, "-o", tmp_path / "out.onnx")
    feeds = feeds_for(session(path))
    assert np.array_equal(
        run(tmp_path / "out.onnx", **feeds)["y"], np.expand_dims(run(path, **feeds)["y"], axis)
    )


@pytest.mark.parametrize(
    ("name", "rest", "cause"),
    [
        ("dynamo_cond", ["-4"], "out of range"),
        ("skl_forest_zipmap", ["0"], "'output_probability' is a sequence"),
        ("dynamo_cond", ["0", "--frob"], "No such option"),
    ],
)
def test_a_refusal_writes_nothing(name, rest, cause, tmp_path):
    assert cause in invoke(
        "expand-out-dim", EXPORTED / f"{name}.onnx", *rest, "-o", tmp_path / "out.onnx", code=2
    )
    assert not list(tmp_path.iterdir())
