import os
import re
from pathlib import Path

import pytest
from onnx import helper

from onnx_doctor import RuleRegistry
from onnx_doctor.lint.checks import CHECKS, Check, graphs
from tests.command_line import BOTH, HEALTHY, NAMELESS, WASTEFUL, check, codes, findings, save, write
from tests.examples import ROOT
from tests.models import parse


def test_text_of_a_nameless_model_with_an_unknown_operator():
    chain = "a = Relu(x) b = Relu(a) c = Relu(b) d = Relu(c) e = Relu(d) f = MyCustomOp(e) y = Relu(f)"
    result = check(save("model.onnx", f'"" (float[2] x) => (float[2] y) {{ {chain} }}'))
    assert re.fullmatch(
        r"model.onnx:graph: ONNX001 .+\n  suggestion: .+\n\n"
        r"model.onnx:graph:node/5\(MyCustomOp\): ONNX019 .+\n  suggestion: .+\n\n"
        r"model.onnx:graph:node/5\(MyCustomOp\): ONNX020 .+\n  suggestion: .+\n\n"
        r"Found 2 errors, 1 warning.\n",
        result.stdout,
    )
    assert (result.exit_code, result.stderr) == (1, "1 finding fixable with --fix.\n")


def test_clean_run():
    save("m.onnx", HEALTHY)
    assert (check("m.onnx").output, check("m.onnx").exit_code) == ("All checks passed.\n", 0)
    assert check("m.onnx", "--quiet").output == ""
    assert findings("m.onnx") == []


@pytest.mark.parametrize(
    ("model", "flags", "status"),
    [
        (NAMELESS, [], 1),
        (NAMELESS, ["--exit-zero"], 0),
        (WASTEFUL, [], 0),
        (WASTEFUL, ["--fail-on", "warning"], 0),
        (WASTEFUL, ["--fail-on", "info"], 1),
    ],
)
def test_exit_status(model, flags, status):
    assert check(save("m.onnx", model), *flags).exit_code == status


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ["ONNX001", "SIM003"]),
        ("--select onnx0", ["ONNX001"]),
        ("--select ONNX1,Unused-Node", ["SIM003"]),
        ("--select ONNX --extend-select SIM", ["ONNX001", "SIM003"]),
        ("--select ONNX001 --ignore ONNX", ["ONNX001"]),
        ("--select ONNX --ignore ONNX001", []),
        ("--select ONNX001 --ignore empty-graph-name", []),
        ("--ignore ALL --extend-select SIM", ["SIM003"]),
        ("--ignore ONNX --ignore SIM", []),
        ("--severity warning", ["ONNX001"]),
    ],
)
def test_selection(flags, expected):
    assert codes(save("m.onnx", BOTH), *flags.split()) == expected


@pytest.mark.parametrize(
    ("typo", "meant"), [("ONX001", "ONNX001"), ("empty-graph", "empty-graph-name"), ("SIMM", "SIM")]
)
def test_unknown_selector(typo, meant):
    result = check(save("m.onnx"), "--ignore", typo)
    assert result.exit_code == 2
    assert f"Did you mean '{meant}'?" in result.stderr


def test_file_rules_are_always_on_and_other_files_are_still_checked():
    found = findings(
        write("empty.onnx", ""), "gone.onnx", save("m.onnx"), "--select", "ONNX001", "--ignore", "FILE"
    )
    assert [each["rule_name"] for each in found] == ["empty-file", "missing-file", "empty-graph-name"]


def test_findings_of_one_rule_fold():
    spares = " ".join(f"z{index} = Neg(x)" for index in range(8))
    save("m.onnx", f"main (float[2] x) => (float[2] y) {{ y = Relu(x) {spares} }}")
    folded = check("m.onnx", "--select", "SIM").stdout
    assert folded.count("suggestion:") == 1
    assert "7 more of unused-node, 8 in all" in folded
    assert folded.endswith("Found 8 infos.\n")
    assert check("m.onnx", "--verbose").stdout.count("suggestion:") == 8
    assert [(row["code"], row["count"]) for row in findings("m.onnx", "--statistics")] == [("SIM003", 8)]


@pytest.mark.parametrize(
    ("flags", "variables", "colored"),
    [
        ([], {}, False),
        (["--color"], {"NO_COLOR": "1"}, True),
        (["--color", "never"], {"FORCE_COLOR": "1"}, False),
        ([], {"FORCE_COLOR": "1", "NO_COLOR": "1"}, True),
        (["--output-format", "json", "--color", "always"], {}, False),
    ],
)
def test_color(flags, variables, colored):
    assert ("\x1b[" in check(save("m.onnx"), *flags, **variables).stdout) == colored


def test_names_cannot_steer_the_terminal():
    model = parse(WASTEFUL)
    model.graph.node[1].name = "[bold]\x1b[2J\nXX"
    write("m.onnx", model.SerializeToString().replace(b"XX", b"\xff\xfe"))
    assert r"node/1([bold]\x1b[2J\n\xff\xfe)" in check("m.onnx").stdout
    assert findings("m.onnx")[0]["location"] == "graph:node/1([bold]\x1b[2J\n\\xff\\xfe)"


def test_a_rule_that_raises_costs_one_finding(monkeypatch):
    check(save("m.onnx", BOTH))  # registers the checks
    monkeypatch.setitem(CHECKS, "empty-graph-name", [Check(graphs, lambda graph: [1 / 0])])
    assert [each["rule_name"] for each in findings("m.onnx")] == ["internal-error", "unused-node"]
    result = check("m.onnx", "--exit-zero")
    assert result.exit_code == 2
    assert "ONNX001 (empty-graph-name) failed with ZeroDivisionError" in result.stdout
    assert check("m.onnx", "--diff").exit_code == 2


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("inference.evaluator.Evaluation._node", "types and shapes"),
        ("ranges.solver.Ranges._work_out", "value ranges"),
        ("sizes.solver.Solver._load", "accepted sizes"),
    ],
)
def test_a_shared_analysis_that_raises_is_named_once(part, name, monkeypatch):
    monkeypatch.setattr(f"onnx_doctor.analysis.{part}", lambda *_: 1 / 0)
    text = """g (float[n] x) => (float[?,2] y) <int64[2] pairs = {-1, 2}> {
        unused = Neg(x)  low = Sigmoid(x)  log = Log(low)  y = Reshape(log, pairs)
    }"""
    found = findings(save("m.onnx", text))
    (crash,) = (each["message"] for each in found if each["rule_name"] == "internal-error")
    assert crash.startswith(f"The analysis of {name} failed with ZeroDivisionError")
    assert "unused-node" in [each["rule_name"] for each in found]
    assert check("m.onnx", "--exit-zero").exit_code == 2


def test_no_fix_is_written_after_the_analysis_has_raised(monkeypatch):
    monkeypatch.setattr("onnx_doctor.analysis.inference.evaluator.Evaluation._node", lambda *_: 1 / 0)
    before = Path(save("m.onnx", WASTEFUL)).read_bytes()
    result = check("m.onnx", "--select", "unused-node", "--fix")
    assert (result.exit_code, result.stdout.count("The analysis of types and shapes failed")) == (2, 1)
    assert Path("m.onnx").read_bytes() == before


def test_a_file_that_shrinks_during_the_check(monkeypatch):
    model = parse("main (float[4096] x) => (float[4096] y) { y = Add(x, w) }")
    model.graph.initializer.append(helper.make_tensor("w", 1, [4096], bytes(16384), raw=True))
    check(save("m.onnx", model))
    monkeypatch.setitem(CHECKS, "unused-input", [Check(graphs, lambda graph: os.truncate("m.onnx", 9) or [])])
    [finding] = findings("m.onnx", "--weights")
    assert finding["code"].startswith("FILE")
    assert "changed while" in finding["message"]


def test_a_binding_must_be_in_some_model():
    save("a.onnx", HEALTHY)
    save("b.onnx", "main (float[n] u) => (float[2] v) <int64[1] s = {2}> { v = Reshape(u, s) }")
    assert [(each["file"], each["severity"]) for each in findings(".", "--dim", "n=3")] == [
        ("b.onnx", "error")
    ]
    assert findings(".", "--input-shape", "u=2", "--dim", "batch=1") == []
    for flags, text in (
        ("--dim m=3", "'batch'"),
        ("--input-shape u=1,2", "b.onnx"),
        ("--dim n", "NAME=SIZES"),
    ):
        result = check(".", *flags.split())
        assert result.exit_code == 2
        assert text in result.stderr


def test_the_runtime_is_named_outside_machine_output():
    save("m.onnx", HEALTHY)
    assert "ONNX Runtime 1.20" in check("m.onnx", "--ort-version", "1.20").stdout
    result = check("m.onnx", "--select", "ORT", "--output-format", "json")
    assert (result.stdout, "ONNX Runtime" in result.stderr) == ("[]\n", True)
    assert check("m.onnx", "--ort-version", "0.1").exit_code == 2


def test_output_file_is_never_a_model(project):
    before = save("m.onnx").read_bytes()
    assert check("m.onnx", "--output-file", "m.onnx").exit_code == 2
    assert (project / "m.onnx").read_bytes() == before
    result = check("m.onnx", "--output-file", "out/report.txt", FORCE_COLOR="1")
    assert (result.exit_code, result.stdout) == (1, "")
    assert (project / "out/report.txt").read_text().startswith("m.onnx:graph: ONNX001")


@pytest.mark.parametrize("weights", [bytes(8), b"\x9a\x99\x99\x3e"])
def test_output_file_replaces_a_report_but_no_data_file(project, weights):
    (project / "w").write_bytes(weights)
    assert check(save("m.onnx"), "--output-file", "w").exit_code == 2
    assert (project / "w").read_bytes() == weights
    (project / "report").write_text("\u540d" * 5000, "utf-8")
    assert check("m.onnx", "--output-file", "report").exit_code == 1


def test_a_check_that_was_cut_short_never_passes():
    costly = ROOT / "tests/data/costly/fn_chain_5000.onnx"
    result = check(costly, "--isolated", "--select", "SHAPE", "--severity", "error", "--ignore", "FILE")
    assert RuleRegistry()["analysis-cut-short"].code in result.stdout
    assert "All checks passed" not in result.stdout


def test_an_error_of_a_rule_that_usually_warns_passes_the_severity_filter():
    save("m.onnx", "g (int64[2] x) => (int64[2] y) <int64 zero = {0}> { y = Div(x, zero) }")
    assert codes("m.onnx", "--severity", "error") == ["NUM002"]
