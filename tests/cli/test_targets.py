"""`--target`, its setting, and the `targets` command."""

import json
import subprocess
import sys

import pytest

from onnx_doctor import diagnose, diagnostics_providers
from onnx_doctor.targets.names import TARGETS
from tests.command_line import HEALTHY, check, codes, findings, invoke, save, write
from tests.models import parse
from tests.targets.cases import CASES

UNSORTED = "main (float[batch] x) => (float[batch] y) { y = Neg(a) a = Relu(x) }"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_list_has_versions_and_how_each_was_verified():
    rows = {row["name"]: row for row in json.loads(invoke("targets", "--output-format", "json").stdout)}
    assert list(rows) == list(TARGETS)
    assert (rows["onnxruntime"]["versions"][0], rows["onnxruntime-cuda"]["versions"][0]) == ("1.17", "1.23")
    assert "tensorrt  8.6, 10.0, 10.15\n  Not tested against TensorRT." in invoke("targets").stdout


def test_the_output_names_the_version():
    result = check(save("m.onnx", HEALTHY), "--target", "openvino", "--target", "onnxruntime@1.20.1")
    assert result.exit_code == 0
    assert "Checking against openvino@2026.5 (the newest on record)." in result.output
    assert "Checking against onnxruntime@1.20." in result.output


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("cuda", "Did you mean 'onnxruntime-cuda'?"),
        ("tflite", "The targets are onnxruntime, "),
        ("onnxruntime-cuda@1.20", "onnxruntime-cuda 1.20 is not on record, only 1.23 to "),
        ("openvino@new", "Write it as X.Y"),
    ],
)
def test_an_unknown_target_is_a_usage_error(target, reason):
    path = save("m.onnx", HEALTHY)
    by_flag = check(path, "--target", target)
    write("pyproject.toml", f'[tool.onnx-doctor]\ntargets = ["{target}"]')
    for result in (by_flag, check(path)):
        assert (result.exit_code, reason in result.stderr) == (2, True)
    with pytest.raises(ValueError, match=r"target|record|version"):
        diagnose(path, targets=[target])


def test_the_flag_replaces_the_setting():
    path = save("m.onnx", CASES["wrapping-pad"].model())
    write("pyproject.toml", '[tool.onnx-doctor]\ntargets = ["openvino"]')
    assert codes(path) == ["ORT011"]
    assert codes(path, "--target", "onnxruntime") == []


def test_a_shared_fault_is_reported_once_and_names_its_targets():
    path = save("m.onnx", CASES["machine-learning"].model())
    (finding,) = findings(path, "--target", "onnxruntime-webgpu@1.31,onnxruntime,openvino")
    assert finding["targets"] == ["onnxruntime-webgpu@1.31", "openvino@2026.5"]
    assert finding["message"].endswith("Target: onnxruntime-webgpu@1.31, and likewise openvino@2026.5.")


def test_a_shared_finding_still_says_which_target_is_untested():
    path = save("m.onnx", CASES["map-output"].model())
    (finding,) = findings(path, "--target", "tensorrt,onnxruntime-web", "--ignore", "ORT001")
    assert finding["message"].endswith("likewise tensorrt@10.15 (not tested).")


@pytest.mark.parametrize("flags", [(), ("--ort",)])
def test_without_a_target_a_tolerated_breach_fails_with_a_hint(flags):
    result = check(save("m.onnx", UNSORTED), *flags)
    assert (result.exit_code, "would pass with --target onnxruntime" in result.stdout) == (1, True)
    assert check("m.onnx", "--target", "onnxruntime").exit_code == 0


def test_there_is_no_hint_where_the_runtime_refuses_something_else():
    model = parse(UNSORTED.replace("float", "bfloat16"))
    assert "--target" not in check(save("m.onnx", model)).stdout


def test_stats_has_a_line_for_each_target():
    path = save("m.onnx", CASES["machine-learning"].model())
    lines = (
        invoke("stats", path, "--target", "all").stdout.split("Targets\n")[1].split("\n\n")[0].splitlines()
    )
    said = {label.split("@")[0]: text for label, text in (line.split(None, 1) for line in lines)}
    assert list(said) == list(TARGETS)
    assert (said["onnxruntime"], said["onnxruntime-cuda"]) == ("runs", "runs with 1 node on the CPU")
    assert said["openvino"].startswith("refused: Binarizer ")
    assert said["tensorrt"].startswith("may fail: Binarizer ")
    result = invoke("stats", path, "--target", "onnxruntime-cuda", "--output-format", "json")
    assert json.loads(result.stdout)["targets"][0]["nodes_on_cpu"] == {"Binarizer": 1}


@pytest.mark.parametrize(
    ("provider", "target"),
    [
        ("OnnxRuntimeCudaLinter", "onnxruntime-cuda"),
        ("OnnxRuntimeWebLinter", "onnxruntime-web"),
        ("OnnxRuntimeWebGpuLinter", "onnxruntime-webgpu"),
        ("OpenVinoLinter", "openvino"),
        ("TensorRtLinter", "tensorrt"),
    ],
)
def test_each_has_a_provider_class(provider, target):
    model, linter = CASES["map-output"].model(), getattr(diagnostics_providers, provider)
    texts = [each.message for each in diagnose(model, [linter()])]
    assert texts == [each.message for each in diagnose(model, [], targets=[target])] != []
    with pytest.raises(ValueError, match="not on record"):
        linter(version="0.1")


@pytest.mark.parametrize(("flags", "tables"), [([], []), (["--target", "openvino"], ["openvino"])])
def test_only_the_tables_that_are_asked_for_are_read(flags, tables):
    script = """
import pathlib, sys
def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith("table.json"):
        print(pathlib.Path(arguments[0]).parent.name)
sys.addaudithook(note)
from onnx_doctor.cli import run
run()
"""
    command = [sys.executable, "-c", script, "check", "--quiet", save("m.onnx", HEALTHY), *flags]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == tables
