import numpy as np
import pytest

from onnx_doctor import diagnose
from onnx_doctor.lint.fixer import USUAL_ROUNDS
from tests.command_line import codes, save
from tests.models import checker_accepts, parse, session


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reshaped(literal):
    return save(
        "m.onnx", f"g (float[4] x) => (float[2, 2] y) {{ s = Constant<{literal}>() y = Reshape(x, s) }}"
    )


def test_a_literal_is_cast():
    path = reshaped("value_floats = [2.0, 2.0]")
    assert codes(path, "--fix", "--unsafe-fixes") == []
    assert checker_accepts(path)
    assert session(path).run(None, {"x": np.arange(4, dtype=np.float32)})[0].tolist() == [[0, 1], [2, 3]]


def test_a_literal_that_would_lose_its_value_is_left_alone():
    path = reshaped("value_floats = [2.5, 2.0]")
    before = path.read_bytes()
    assert codes(path, "--fix", "--unsafe-fixes") == ["TYPE001"]
    assert path.read_bytes() == before


def test_a_long_chain_of_mistyped_weights_is_repaired():
    layers = USUAL_ROUNDS + 10
    body = " ".join(f"v{i + 1} = Add(v{i}, w)" for i in range(layers))
    path = save("m.onnx", f"g (float16[1] v0) => (float16[1] v{layers}) <float[1] w = {{1}}> {{ {body} }}")
    assert codes(path, "--fix", "--unsafe-fixes") == []
    assert session(path).run(None, {"v0": np.zeros(1, np.float16)})[0] == layers


def test_a_mistyped_constant_is_named():
    [finding] = diagnose(parse("g (float[1] x) => (float[1] y) <double[1] k = {2}> { y = Mul(x, k) }"))
    assert finding.suggestion.startswith("Store 'k' as float32. NumPy")


def test_an_integer_literal_is_cast():
    path = save("m.onnx", "g (float[1] x) => (float[1] y) { k = Constant<value_int = 3>() y = Mul(x, k) }")
    assert codes(path, "--fix", "--unsafe-fixes") == []
    assert session(path).run(None, {"x": np.float32([2])})[0] == 6


@pytest.mark.parametrize("literal", ["value_float = 1e9", "value_float = 1e-12", 'value_string = "1"'])
def test_a_literal_that_float16_cannot_hold_is_left_alone(literal):
    path = save("m.onnx", f"g (float16[1] x) => (float16[1] y) {{ k = Constant<{literal}>() y = Mul(x, k) }}")
    before = path.read_bytes()
    assert codes(path, "--fix", "--unsafe-fixes")[0].startswith("TYPE")
    assert path.read_bytes() == before
