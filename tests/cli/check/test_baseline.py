import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from filelock import SoftFileLock
from onnx import helper

from onnx_doctor.checking import baseline, batch
from onnx_doctor.checking.report import FileReport
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import builtin_rules
from tests.command_line import BOTH, HEALTHY, WASTEFUL, check, codes, findings, save, write
from tests.models import parse

BASELINE = ("--baseline", "old.json")


def record(*arguments):
    result = check(*arguments, "--write-baseline", "old.json")
    assert result.exit_code == 0, result.output
    return stored()


def stored():
    return json.loads(Path("old.json").read_bytes())["files"]


def test_old_findings_are_counted_and_the_same_fault_elsewhere_is_new():
    record(save("a.onnx", BOTH))
    result = check(".", *BASELINE, "--fail-on", "info")
    assert (result.exit_code, result.stdout) == (0, "All checks passed. 2 findings are in the baseline.\n")
    save("b.onnx")
    result = check(".", *BASELINE, "--jobs", "2", "--output-format", "json")
    assert (result.exit_code, [each["file"] for each in json.loads(result.stdout)]) == (1, ["b.onnx"])
    assert "2 findings are in the baseline." in result.stderr


def test_it_survives_renumbered_nodes_and_reworded_messages():
    model = parse("main (float[2] x) => (float[2] y) { y = Relu(x) a = Neg(x) [n] b = Neg(x) }")
    files = record(save("m.onnx", model))
    reworded = [entry | {"message": "Other words."} for entry in files["m.onnx"]]
    write("old.json", json.dumps({"version": 1, "files": {"m.onnx": reworded}}))
    model.graph.node.insert(0, helper.make_node("Neg", ["x"], ["c"]))
    assert [each["location"] for each in findings(save("m.onnx", model), *BASELINE)] == ["graph:node/0(Neg)"]


def test_one_more_in_the_same_place_is_new_and_only_that_is_fixed():
    model = parse(HEALTHY)
    model.opset_import.add(domain="old.domain", version=1)
    record(save("m.onnx", model))
    model.opset_import.insert(0, helper.make_opsetid("new.domain", 1))
    [finding] = findings(save("m.onnx", model), *BASELINE)
    assert "new.domain" in finding["message"]
    assert codes("m.onnx", *BASELINE, "--fix") == []
    assert [each.domain for each in onnx.load("m.onnx").opset_import] == ["", "old.domain"]


def test_old_findings_are_fixed_only_without_the_baseline():
    before = save("m.onnx", BOTH).read_bytes()
    write("onnx-doctor.toml", 'baseline = "old.json"')
    record("m.onnx")
    assert check("m.onnx", "--diff").exit_code == check("m.onnx", "--fix").exit_code == 0
    assert Path("m.onnx").read_bytes() == before
    assert "Fixed 2 findings" in check("m.onnx", "--fix", "--no-baseline").stdout


def test_it_holds_while_fixes_rename_the_nodes():
    record(save("m.onnx", "main (float[2] x) => (float[2] y) { y = Relu(x) [tap] b = Abs(x) }"))
    save("m.onnx", "main (float[2] x) => (float[2] y) { a = Neg(x) [tap] y = Relu(x) [tap] b = Abs(x) }")
    assert codes("m.onnx", *BASELINE, "--fix") == []
    nodes = onnx.load("m.onnx").graph.node
    assert ([node.op_type for node in nodes], nodes[1].name != "tap") == (["Relu", "Abs"], True)


def test_paths_count_from_the_files_that_hold_them(project, monkeypatch):
    save("models/größer.onnx")
    check(project, "--write-baseline", "ci/old.json")
    assert '"../models/größer.onnx"' in Path("ci/old.json").read_text("utf-8")
    write("pyproject.toml", '[tool.onnx-doctor]\nbaseline = "ci/old.json"')
    monkeypatch.chdir("models")
    assert codes(".") == codes(project) == []
    assert Path(tomllib.loads(check("--show-settings").stdout)["baseline"]) == project / "ci/old.json"
    assert "baseline" not in tomllib.loads(check("--show-settings", "--no-baseline").stdout)


def test_the_order_of_the_paths_does_not_show():
    record(save("b.onnx", BOTH), save("a.onnx", WASTEFUL))
    first = Path("old.json").read_bytes()
    assert list(record(".")) == ["a.onnx", "b.onnx"]
    assert Path("old.json").read_bytes() == first


def test_an_update_keeps_what_it_did_not_check():
    record(*(save(f"{name}.onnx") for name in ("gone", "mended", "other", "pointer")))
    Path("gone.onnx").unlink()
    result = check(save("mended.onnx", HEALTHY), write("pointer.onnx", ""), "--write-baseline", "old.json")
    assert (result.exit_code, "FILE findings never go into a baseline" in result.stderr) == (1, True)
    assert list(stored()) == ["other.onnx", "pointer.onnx"]
    assert check("pointer.onnx", *BASELINE).exit_code == 1


def test_an_incomplete_check_writes_nothing():
    write(
        "team.py",
        "from onnx_doctor import DiagnosticsProvider\nclass P(DiagnosticsProvider):\n"
        "    def diagnose(self, model): raise KeyError",
    )
    result = check(save("m.onnx"), "--plugin", "team:P", "--write-baseline", "old.json")
    assert (result.exit_code, "not written" in result.stderr, Path("old.json").exists()) == (2, True, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    record(save("m.onnx"))
    write("old.json", Path("old.json").read_text().replace("\n", "\r\n").encode(encoding))
    assert codes("m.onnx", *BASELINE) == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        ("[]", "'version'"),
        ('{"version": 2, "files": {}}', "has version 2"),
        ('{"version": 1}', "'files'"),
        ('{"version": 1, "files": {"m.onnx": [{"code": "ONNX001"}]}}', "'m.onnx' needs a list of findings"),
    ],
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_another_file_is_refused_and_kept(flag, content, expected):
    result = check(save("m.onnx"), flag, write("old.json", content))
    assert (result.exit_code, expected in result.stderr) == (2, True)
    assert Path("old.json").read_text() == content


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--baseline none.json", "--write-baseline makes one"),
        ("--baseline old.json --no-baseline", "exclude each other"),
        ("--baseline old.json --output-file old.json", "would overwrite the baseline"),
        ("--write-baseline old.json --output-file old.json", "would overwrite the baseline"),
        ("--write-baseline old.json --fix", "Fix first"),
        ("--write-baseline new.onnx", "names a model"),
        ("--write-baseline m.onnx/new.json", "cannot be written"),
    ],
)
def test_mistakes(flags, expected):
    before = record(save("m.onnx"))
    result = check("m.onnx", *flags.split())
    assert (result.exit_code, expected in result.stderr, stored()) == (2, True, before)


def test_what_another_run_wrote_during_the_check_is_kept(monkeypatch):
    theirs, perform_all = record(save("a.onnx")), batch.perform_all
    Path("old.json").rename("theirs.json")

    def overtaken(*arguments):
        Path("theirs.json").rename("old.json")
        return perform_all(*arguments)

    monkeypatch.setattr(batch, "perform_all", overtaken)
    assert record(save("b.onnx")) == theirs | {"b.onnx": theirs["a.onnx"]}


def test_writers_take_turns_and_leave_no_lock():
    names = [str(save(f"m{number}.onnx")) for number in range(8)]
    diagnostic = Diagnostic("", builtin_rules()["empty-graph-name"], "error", "No name.")
    with ThreadPoolExecutor(len(names)) as pool:
        reports = [[FileReport(name, [diagnostic])] for name in names]
        list(pool.map(baseline.Baseline.record, [Path("old.json")] * len(names), reports))
    assert list(stored()) == names
    assert sorted(map(str, Path().iterdir())) == [*names, "old.json"]


def test_a_lock_that_stays_is_named(monkeypatch):
    monkeypatch.setattr(baseline, "_LONGEST_WAIT", 0)
    with SoftFileLock(".old.json.onnx-doctor-lock"):
        result = check(save("m.onnx"), "--write-baseline", "old.json")
    assert (result.exit_code, ".old.json.onnx-doctor-lock" in result.stderr) == (2, True)
    assert not Path("old.json").exists()


def test_a_baseline_with_an_entry_for_each_orphan_covers_their_one_finding():
    path = save("m.onnx", "main (float[2] x) => (float[2] y) <float a, float b, float c> { y = Relu(x) }")
    [finding] = findings(path)
    assert finding["message"].endswith("The same goes for 2 more entries.")
    message = "value_info describes '{}', but no value has that name."
    entries = [
        {"code": "META005", "place": f"graph:value_info({name})", "message": message.format(name)}
        for name in "abc"
    ]
    write("old.json", json.dumps({"version": 1, "files": {"m.onnx": entries}}))
    assert findings(path, *BASELINE) == []
    check(path, "--fix")
    assert not onnx.load(path).graph.value_info
