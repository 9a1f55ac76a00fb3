import tomllib

import pytest

from tests.command_line import check, codes, files, invoke, save, write

NEEDS_TWO = "main (float[n] u) => (float[2] v) <int64[1] s = {2}> { v = Reshape(u, s) }"
NO_KERNEL = "main (double[2] x) => (double[2] y) { y = Softsign(x) }"


def shown(*arguments):
    return tomllib.loads(check(*arguments, "--show-settings").stdout)


@pytest.mark.parametrize(
    ("settings", "flags", "runs"),
    [
        ("", "", False),
        ("ort-version = '1.22'", "", True),
        ("ort-provider = 'CPUExecutionProvider'", "", True),
        ("ort-version = '1.22'\nort = false", "", False),
        ("ort-version = '1.22'", "--no-ort", False),
        ("ort = false", "--ort-version 1.22", True),
        ("overrides = [{ files = 'm.onnx', ort-version = '1.22' }]", "", True),
        ("overrides = [{ files = 'm.onnx', ort-version = '1.22' }]", "--no-ort", False),
        ("overrides = [{ files = 'other.onnx', ort-version = '1.22' }]", "", False),
        ("ort-version = '1.22'\noverrides = [{ files = 'm.onnx', ort = false }]", "", False),
    ],
)
def test_naming_a_runtime_asks_for_its_rules(settings, flags, runs):
    write("onnx-doctor.toml", settings)
    assert any(code.startswith("ORT") for code in codes(save("m.onnx", NO_KERNEL), *flags.split())) == runs


def test_an_override_applies_to_its_files_only():
    write(
        "pyproject.toml",
        "[tool.onnx-doctor]\nseverity = 'error'\ndims = { n = 2 }\n"
        "[[tool.onnx-doctor.overrides]]\nfiles = ['edge/*', 'big.onnx']\ndims = { n = 3 }",
    )
    for name in ("a.onnx", "deep/big.onnx", "edge/a.onnx"):
        save(name, NEEDS_TWO)
    assert files(".") == files(".", "--jobs", "2") == ["deep/big.onnx", "edge/a.onnx"]
    assert files(".", "--dim", "n=2") == []
    assert "SHAPE" in invoke("inspect", "edge/a.onnx", "graph:node/0(Reshape)").stdout


def test_later_overrides_win_and_tables_merge():
    write(
        "onnx-doctor.toml",
        """
        dims = { a = 1, b = 1, c = 1 }
        overrides = [
            { files = "*.onnx", dims = { b = 2, c = 2 }, weights = true },
            { files = "m.onnx", dims = { c = 3 }, weights = false },
        ]
        """,
    )
    assert (shown("m.onnx")["dims"], shown("m.onnx")["weights"]) == ({"a": 1, "b": 2, "c": 3}, False)
    assert (shown("n.onnx")["dims"], shown("n.onnx")["weights"]) == ({"a": 1, "b": 2, "c": 2}, True)
    assert shown("m.onnx", "--weights")["weights"]

    write("shown.toml", check("--show-settings").stdout)
    assert shown("m.onnx", "--config", "shown.toml") == shown("m.onnx")
