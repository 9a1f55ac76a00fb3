import pytest


@pytest.fixture
def out(tmp_path):
    """In a folder of its own, which stays empty after a refusal."""
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "out.onnx"
