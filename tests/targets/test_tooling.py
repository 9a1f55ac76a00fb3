"""The scripts that write the tables install whole runtimes, so this holds only that they are in working order."""

import importlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner

from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.release import CPU
from tests.models import parse
from tests.targets.tooling import sessions
from tests.targets.tooling.judges import JUDGES
from tests.targets.tooling.regenerate import providers, tensorrt
from tests.targets.tooling.rulings import ask
from tests.targets.tooling.trials import deviation, save_trial


def test_each_target_that_claims_to_be_tested_has_a_judge():
    assert set(JUDGES) == {name for name, target in TARGETS.items() if target.is_tested}


@pytest.mark.parametrize(
    "name", ["onnxruntime", "cuda", "webgpu", "openvino", "opencv", "providers", "tensorrt"]
)
def test_a_script_says_how_to_run_it(name):
    script = importlib.import_module(f"tests.targets.tooling.regenerate.{name}")
    assert script.__name__ in CliRunner().invoke(script.main, ["--help"]).output


def test_the_installed_runtime_rules_on_each_model(tmp_path):
    paths = [tmp_path / f"{op_type}.onnx" for op_type in ("Unheard", "Relu")]
    for path in paths:
        onnx.save(parse(f"g (float[2] x) => (float[2] y) {{ y = {path.stem}(x) }}"), path)
    refused, loaded = ask(Path(sessions.__file__), [Path(onnxruntime.__file__).parents[1], CPU], paths, {})
    assert "Unheard" in refused.refusal
    assert loaded.refusal is None


def test_a_run_is_compared_with_its_trial(tmp_path):
    x = np.array([-1, 2], np.float32)
    paths = [tmp_path / f"{name}.onnx" for name in ("right", "wrong", "failing")]
    for path, fed, expected in zip(paths, (x, x, x[:1]), (-x, x, x), strict=True):
        onnx.save(parse("g (float[2] x) => (float[2] y) { y = Neg(x) }"), path)
        save_trial(path, {"x": fed}, {"y": expected})
    right, wrong, failing = ask(
        Path(sessions.__file__), [Path(onnxruntime.__file__).parents[1], CPU], paths, {}
    )
    assert deviation(paths[0], right.outputs) is None
    assert deviation(paths[1], wrong.outputs) == "y is at -6 dB"
    assert (failing.refusal, "invalid dimensions" in failing.failure) == (None, True)


def test_the_table_of_tensorrt_has_the_rows_marked_as_supported():
    page = (
        "TensorRT 10.1 supports operators from opset 9 to opset 20.\n| Abs | Y | FP32, INT32 |\n| Det | N |\n"
    )
    assert tensorrt.releases(page)["10.1"]["operators"] == {"Abs": "float int32"}


def test_the_table_of_a_provider_has_the_operators_with_a_builder():
    factory = '  CreateUnaryOpBuilder("Erf", all);\n  // CreateUnaryOpBuilder("Sin", all);\n'
    assert providers.operators(factory) == ["Erf"]


def test_the_table_of_directml_has_a_kernel_for_each_version():
    page = """|Det|x|11+|**T** = tensor(float)|
## Operators implemented by DmlExecutionProvider
|**Operator Domain:** *ai.onnx*||||
|Abs|*in* X:**T**|13+|**T** = tensor(float), seq(tensor(int8))<br/> **U** = tensor(bool)|
|||6+|**T** = tensor(float)|
"""
    assert list(providers.directml_kernels(page)) == [
        ["", "Abs", 13, None, {"T": "float seq(tensor(int8))", "U": "bool"}],
        ["", "Abs", 6, None, {"T": "float"}],
    ]
