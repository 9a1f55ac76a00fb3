"""The right answer for each sample model."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command_line import findings
from tests.models import checker_accepts

DATA = Path(__file__).parent / "data"
CASES = json.loads((DATA / "faults/cases.json").read_text())
COSTLY = {
    "conv_stride0": ["invalid-attribute-value"],
    "fn_chain_5000": ["function-limit-exceeded"],
    "mutual_fn": ["recursive-function"],
    "recursive_fn": ["recursive-function"],
    "recursive_fn_in_if": ["recursive-function"],
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["slug"])
def test_the_fault_is_found_and_its_twin_is_quiet(case):
    flags = ["--weights", *["--ort"] * case["needs_ort"]]
    bad, good = (
        findings(DATA / "faults" / case["slug"] / name, *flags) for name in ("bad.onnx", "good.onnx")
    )
    assert list(dict.fromkeys(finding["rule_name"] for finding in bad)) == case["rules"]
    text = " ".join(
        f"{each['location']} {each['message']}" for each in bad if each["severity"] == case["severity"]
    )
    assert text and any(word.lower() in text.lower() for word in case["mentions"] or [""])
    assert [finding["message"] for finding in good if finding["severity"] != "info"] == []


@pytest.mark.parametrize("path", sorted((DATA / "exported").glob("*.onnx")), ids=lambda path: path.stem)
def test_a_real_export_has_an_error_only_if_the_checker_rejects_it(path):
    assert (findings(path, "--ort", "--severity", "error") == []) == checker_accepts(path)


@pytest.mark.parametrize("path", sorted((DATA / "costly").glob("*.onnx")), ids=lambda path: path.stem)
def test_a_costly_model_is_answered_under_a_cap(path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "onnx_doctor", "check", path, "--output-format", "json"]
    result = subprocess.run(command, capture_output=True, preexec_fn=cap)
    errors = [each["rule_name"] for each in json.loads(result.stdout) if each["severity"] == "error"]
    assert errors == COSTLY.get(path.stem, [])
