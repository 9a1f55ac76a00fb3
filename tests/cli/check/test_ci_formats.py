import json
import re

from onnx import helper

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.reporters import sarif as sarif_reporter
from onnx_doctor.reporters import step_summary
from tests.command_line import BOTH, WASTEFUL, check, save, write
from tests.models import parse


def named(name):
    model = parse(WASTEFUL)
    model.graph.node[1].name = name
    return model


def test_github_commands_come_errors_first_and_escaped():
    save("a,b:100%.onnx", named("x\n::error::y\r%0A"))
    save("z.onnx")
    first, second = check(".", "--output-format", "github").stdout.splitlines()
    assert first.startswith("::error file=z.onnx,title=ONNX001::graph: ")
    assert second.startswith(
        r"::notice file=a%2Cb%3A100%25.onnx,title=SIM003::graph:node/1(x\n::error::y\r%250A)"
    )


def test_github_paths_are_relative_to_the_workspace(project, monkeypatch):
    save("models/m.onnx")
    monkeypatch.chdir("models")
    assert (
        "file=models/m.onnx,"
        in check("m.onnx", "--output-format", "github", GITHUB_WORKSPACE=str(project)).stdout
    )


def test_step_summary_is_appended_and_keeps_names_as_text():
    summary = write("summary.md", "Earlier.\n")
    save("m.onnx", named("a|b <img> [c](d) `e`"))
    write("lfs.onnx", f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    check(".", "--output-format", "github", GITHUB_STEP_SUMMARY="summary.md")
    lines = summary.read_text().splitlines()
    assert lines[0] == "Earlier."
    assert "lfs: true" in lines[-2]
    assert r"a\|b &lt;img&gt; \[c\](d) \`e\`" in lines[-1]
    assert len(re.findall(r"(?<!\\)\|", lines[-1])) == 7


def test_step_summary_stays_within_its_limit():
    summary = write("summary.md", "." * 900_000)
    diagnostics = [Diagnostic.about_file("m.onnx", "empty-file", "é" * 500)] * 1000
    step_summary.append(summary, diagnostics, "Found 1,000 errors.")
    assert 1_040_000 < summary.stat().st_size <= 1 << 20
    assert "more findings did not fit" in summary.read_text("utf-8")


def sarif(*arguments):
    [run] = json.loads(check(*arguments, "--output-format", "sarif").stdout)["runs"]
    return run


def test_sarif(project, monkeypatch):
    write(".git/HEAD", "")
    path = save(project / "sub/my model.onnx", BOTH)
    monkeypatch.chdir("sub")
    run = sarif(path)
    result = run["results"][1]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (result["ruleId"], rule["id"], result["level"]) == ("SIM003", "SIM003", "note")
    assert "How to mend it" in rule["help"]["markdown"]
    assert result["message"]["text"].startswith("graph:node/1(spare): ")
    [location] = result["locations"]
    assert location["physicalLocation"] == {"artifactLocation": {"uri": "sub/my%20model.onnx"}}
    assert location["logicalLocations"][0]["fullyQualifiedName"] == "graph:node/1(spare)"


def test_sarif_keeps_to_the_limit_errors_first(monkeypatch):
    monkeypatch.setattr(sarif_reporter, "MOST_RESULTS", 2)
    assert not sarif(save("a.onnx", BOTH))["invocations"][0]["toolExecutionNotifications"]
    result = check("a.onnx", save("b.onnx", BOTH), "--output-format", "sarif", "--quiet")
    [run] = json.loads(result.stdout)["runs"]
    assert [each["level"] for each in run["results"]] == ["error", "error"]
    [notice] = run["invocations"][0]["toolExecutionNotifications"]
    assert "only 2 of 4 findings" in notice["message"]["text"]
    assert result.stderr == f"warning: {notice['message']['text']}\n"


def test_fingerprints_are_distinct_and_survive_renumbering():
    def fingerprints(model):
        return [
            each["partialFingerprints"]["primaryLocationLineHash"]
            for each in sarif(save("m.onnx", model))["results"]
        ]

    model = parse("main (float[2] x) => (float[2] y) { y = Relu(x) a = Neg(x) b = Neg(x) [n] c = Neg(x) }")
    before = fingerprints(model)
    model.graph.node.insert(0, helper.make_node("Neg", ["x"], ["d"]))
    after = fingerprints(model)
    assert len(set(after)) == 4
    assert after[1:] == before
