"""When `check` runs a model, and what comes of that."""

import json
from pathlib import Path

import numpy as np
import pytest

from onnx_doctor import diagnose
from onnx_doctor.running.runner import Runner
from tests.command_line import HEALTHY, NAMELESS, check, codes, files, findings, invoke, save, write

CENTRED = "main (float[batch,4] x) => (float[batch,4] y) { [mean] m = ReduceMean(x) y = Sub(x, m) }"


@pytest.fixture(autouse=True)
def model(project):
    return save("m.onnx", CENTRED)


@pytest.fixture
def starts(monkeypatch):
    """One entry for each process that a runtime got."""
    seen, start = [], Runner._start
    monkeypatch.setattr(Runner, "_start", lambda runner: seen.append(runner) or start(runner))
    return seen


@pytest.mark.parametrize(
    ("settings", "flags", "runs"),
    [
        ("", ["--run"], True),
        ("", ["--select", "RUN004"], True),
        ("", ["--select", "ALL"], False),
        ("run = true", [], True),
        ("run = true", ["--no-run", "--extend-select", "RUN"], False),
        ("run = true", ["--ignore", "RUN"], False),
        ("run = true\n[[overrides]]\nfiles = ['m.onnx']\nrun = false", [], False),
        ("[[overrides]]\nfiles = ['m.onnx']\nrun = true", [], True),
    ],
)
def test_what_turns_it_on(settings, flags, runs, starts):
    write("onnx-doctor.toml", settings)
    assert ("RUN004" in codes("m.onnx", *flags), len(starts)) == (runs, int(runs))


def test_no_other_command_runs_a_model_for_the_setting(starts):
    write("onnx-doctor.toml", "run = true")
    for arguments in (["dot"], ["inspect"], ["diff", "m.onnx"], ["check", "--diff"]):
        assert invoke(*arguments, "m.onnx").exit_code == 0
    assert not starts


def test_a_fix_runs_the_result_once(starts):
    save("m.onnx", CENTRED.replace("main", '""').replace("y = Sub", "[spare] z = Neg(x) y = Sub"))
    assert [
        (each["file"], each["code"]) for each in findings("m.onnx", "--run", "--fix", "-o", "n.onnx")
    ] == [("n.onnx", "RUN004")]
    assert len(starts) == 1


def test_workers_run_models_too():
    save("n.onnx", CENTRED)
    assert files(".", "--run", "--jobs", "2") == ["m.onnx", "n.onnx"]


def test_a_baseline_holds_whatever_the_amount():
    check("m.onnx", "--run", "--write-baseline", "known.json")
    text = Path("known.json").read_text()
    assert "% of" in text
    write("known.json", text.replace("% of", "1% of"))
    assert codes("m.onnx", "--run", "--baseline", "known.json") == []


def test_a_suppression_is_unused_only_after_a_run():
    save("m.onnx", HEALTHY)
    write("onnx-doctor.toml", "[[suppress]]\nrule = 'RUN004'\nreason = 'meant'")
    assert codes("m.onnx", "--select", "ALL", "--ignore", "META") == []
    assert codes("m.onnx", "--run") == ["FILE024"]


def test_verbose_says_what_was_tested():
    said = check("m.onnx", "--run", "--verbose").stdout
    assert "\n  finite: holds\n" in said
    assert "\n  batch: broken\n  padding: not tested, since no input is a mask" in said


def test_a_model_that_was_not_run_does_not_pass():
    save("m.onnx", "main (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }")
    assert codes("m.onnx", "--run") == ["SHAPE003"]
    write("onnx-doctor.toml", "[[suppress]]\nrule = 'SHAPE003'\nreason = 'later'")
    assert codes("m.onnx", "--run") == ["FILE025"]


def test_a_limit_is_reported():
    (found,) = findings("m.onnx", "--run", "--timeout", "0.001")
    assert (found["code"], "--timeout" in found["message"]) == ("FILE025", True)


def test_inputs_imply_a_run_and_must_fit():
    np.savez("good.npz", x=np.ones((2, 4), np.float32))
    np.savez("bad.npz", z=np.ones((2, 4), np.float32))
    assert codes("m.onnx", "--inputs", "good.npz") == ["RUN004"]
    result = check("m.onnx", "--inputs", "bad.npz")
    assert (result.exit_code, "bad.npz" in result.stderr) == (2, True)


def test_the_block_list_is_a_field():
    save("m.onnx", "main (float[2] x) => (float[2] y) <float e = {1e6}> { [mul] s = Mul(x, e) y = Tanh(s) }")
    (found,) = json.loads(check("m.onnx", "--select", "NUM014", "--output-format", "json").stdout)
    assert (found["node_block_list"], found["op_block_list"]) == (["mul"], ["Tanh"])


@pytest.mark.parametrize("text", [CENTRED, NAMELESS, None])
def test_a_message_reads_as_the_command_s_line(text):
    _ = save("m.onnx", text) if text else write("m.onnx", "")
    (message,) = messages = diagnose("m.onnx", run=True)
    assert str(message) == check("m.onnx", "--run").stdout.splitlines()[0]
    assert repr(messages) == f"[{message}]"


def test_diagnose_selects_as_the_command_does():
    save("m.onnx", CENTRED.replace("main", '""'))
    for keywords, expected in [
        ({}, ["ONNX001"]),
        ({"select": "RUN"}, ["RUN004"]),
        ({"extend_select": ["samples-interact"]}, ["ONNX001", "RUN004"]),
        ({"ignore": "ONNX001,SIM"}, []),
    ]:
        assert [each.error_code for each in diagnose("m.onnx", **keywords)] == expected
    with pytest.raises(ValueError, match="names no rule"):
        diagnose("m.onnx", select=["RUM"])
