import json

from onnx_doctor import RuleRegistry
from tests.command_line import invoke


def test_explain():
    text = invoke("explain", "onnx001").stdout
    assert text == invoke("explain", "Empty-Graph-Name").stdout
    labels = [line.partition(":")[0] for line in text.splitlines() if line]
    assert labels[:7] == ["ONNX001", "Message", "Severity", "Category", "Target", "Suggestion", "Details"]
    assert text.startswith("ONNX001: empty-graph-name\n")
    assert '"" (float[2] x) => (float[2] y) {' in text


def test_explain_suggests_the_nearest_rule():
    result = invoke("explain", "empty-graph-nme")
    assert (result.exit_code, "Did you mean 'empty-graph-name'?" in result.stderr) == (2, True)


def test_the_table_fits_80_columns_with_whole_names():
    lines = invoke("list-rules", COLUMNS="80").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert [line.split()[:2] for line in lines[1:]] == [[rule.code, rule.name] for rule in RuleRegistry()]


def test_list_as_json():
    rules = {
        rule.pop("code"): rule for rule in json.loads(invoke("list-rules", "--output-format", "json").stdout)
    }
    assert rules["ONNX001"] == {
        "name": "empty-graph-name",
        "severity": "error",
        "fixable": True,
        "default_enabled": True,
        "summary": "A graph has no name.",
    }


def test_a_misspelt_command():
    assert "Did you mean 'list-rules'?" in invoke("list_rules").stderr
