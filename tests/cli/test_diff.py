import json
from pathlib import Path

import pytest

import onnx_doctor
from tests.command_line import HEALTHY, invoke, save, write
from tests.models import parse

HARMLESS = HEALTHY.replace("Relu", "Tanh")
BREAKING = HEALTHY.replace("x", "z")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("old.onnx", HEALTHY)


def diff(new, *options, **variables):
    return invoke("diff", "old.onnx", save("new.onnx", new), *options, **variables)


@pytest.mark.parametrize(
    ("options", "statuses"),
    [([], [0, 0, 1]), (["--fail-on", "any"], [0, 1, 1]), (["--fail-on", "never"], [0, 0, 0])],
)
def test_exit_status(options, statuses):
    assert [diff(new, *options).exit_code for new in (HEALTHY, HARMLESS, BREAKING)] == statuses


def test_json_is_what_the_function_returns():
    printed = json.loads(diff(BREAKING, "--output-format", "json").stdout)
    assert printed == onnx_doctor.diff("old.onnx", "new.onnx")
    assert list(printed["changes"][0]) == ["kind", "breaking", "location", "message"]
    assert json.loads(diff(HEALTHY, "--output-format", "json").stdout)["changes"] == []


def test_github_gets_annotations_and_a_summary():
    result = diff(BREAKING, "--output-format", "github", GITHUB_STEP_SUMMARY="summary.md")
    assert result.stdout.startswith("::error file=new.onnx,title=Breaking change (interface)::")
    assert (
        Path("summary.md").read_text().strip() == diff(BREAKING, "--output-format", "markdown").stdout.strip()
    )


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_text_from_a_model_stays_text(form):
    model = parse(HARMLESS)
    model.graph.node[0].name = "\n::error::\x1b[2J/|<img src=x>"
    output = diff(model, "--output-format", form).stdout
    assert "img" in output
    assert "\x1b" not in output
    assert "\n::error" not in output
    assert form != "markdown" or "|<img" not in output


def test_a_long_list_is_cut_short_and_says_so():
    steps = " ".join(f"v{at + 1} = Neg(v{at})" for at in range(100))
    longer = HEALTHY.replace("y = Relu(x)", f"v0 = Relu(x) {steps} y = Abs(v100)")
    assert "more (" in diff(longer).stdout
    assert diff(longer, "--verbose").stdout.count("Added Neg") == 100


def test_the_settings_say_which_findings_count():
    nameless = HEALTHY.replace("main", '""')
    assert diff(nameless).exit_code == 1
    write("onnx-doctor.toml", 'ignore = ["ONNX001"]')
    assert diff(nameless).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["old.onnx"], "Name two models"),
        (["old.onnx", "missing.onnx"], "missing.onnx"),
        (["old.onnx", "old.onnx", "--dim", "nothing=1"], "nothing"),
        (["old.onnx", "old.onnx", "--target", "nothing"], "nothing"),
    ],
)
def test_bad_input_is_named(arguments, words):
    result = invoke("diff", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
