import shutil
from textwrap import indent

import onnx
import pytest

from onnx_doctor.analysis.inference.result import Analysis
from tests.command_line import HEALTHY, check, codes, findings, invoke, save, write
from tests.examples import ROOT

DATA = ROOT / "tests/data"
TEAM = ("--plugin", "team:Team")


def plugin(body, rules="()"):
    write(
        "team.py",
        f"""
import os
import onnx_ir as ir
from onnx_doctor import DiagnosticsMessage, DiagnosticsProvider, Rule

def message(target, code="TEAM001", severity="warning", **more):
    return DiagnosticsMessage("node", target, "Not here.", severity, "Team", code, **more)

class Team(DiagnosticsProvider):
    rules = {rules}

    def diagnose(self, model):
{indent(body, " " * 8)}
""",
    )


def test_undeclared_codes_obey_the_settings():
    plugin("print('noise')\nyield message(model.graph[0])")
    [finding] = findings(save("m.onnx", HEALTHY), *TEAM)
    assert (finding["code"], finding["location"]) == ("TEAM001", "graph:node/0(Relu)")
    assert codes("m.onnx", *TEAM, "--select", "TEAM") == ["TEAM001"]
    assert codes("m.onnx", *TEAM, "--ignore", "TEAM001") == codes("m.onnx", *TEAM, "--select", "ONNX") == []
    write("onnx-doctor.toml", "severity-overrides = { TEAM001 = 'error' }")
    assert check("m.onnx", *TEAM).exit_code == 1
    write("onnx-doctor.toml", "suppress = [{ rule = 'TEAM001', location = '*(Relu)', reason = 'Known.' }]")
    assert codes("m.onnx", *TEAM) == []


def test_declared_rules_are_listed_and_can_be_off():
    plugin("yield message(model)", "[Rule('TEAM001', 'no-relu', 'A Relu.', default_enabled=False)]")
    assert "no-relu" in invoke("list-rules", *TEAM).stdout
    assert invoke("explain", "No-Relu", *TEAM).stdout.startswith("TEAM001: no-relu\n")
    assert codes(save("m.onnx", HEALTHY), *TEAM) == []
    assert codes("m.onnx", *TEAM, "--extend-select", "no-relu") == ["TEAM001"]


@pytest.mark.parametrize(
    ("body", "rules", "expected"),
    [
        ("raise KeyError('oops')", "()", "Team raised KeyError: 'oops' (team.py:"),
        ("raise SystemExit(0)", "()", "Team raised SystemExit"),
        ("yield 'text'", "()", "not a DiagnosticsMessage"),
        ("yield message(model, severity='fatal')", "()", "severity is 'fatal'"),
        ("yield message(model, 'ONNX004')", "()", "Team reports ONNX004, which is taken"),
        ("return []", "[Rule('ONNX004', 'mine', '')]", "team:Team is left out: ONNX004 is already taken"),
        ("return []", "1 / 0", "team:Team failed to load: ZeroDivisionError"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_goes_on(body, rules, expected):
    plugin(body, rules)
    result = check(save("m.onnx"), *TEAM)
    assert expected in result.output
    assert (result.exit_code, "ONNX001" in result.stdout) == (2, True)
    assert "All checks passed" not in check(save("m.onnx", HEALTHY), *TEAM).stdout


def test_plugins_see_a_zipmap_classifier():
    plugin("yield message(model.graph[-1])")
    assert codes(DATA / "exported/skl_forest_zipmap.onnx", *TEAM, "--isolated", "--select", "TEAM") == [
        "TEAM001"
    ]


def test_a_dead_worker_costs_one_finding():
    plugin("if model.graph.name:\n    os.kill(os.getpid(), 9)\nreturn []")
    for index in range(6):
        save(f"{index}.onnx", *[HEALTHY] * (index in (1, 2)))
    found = findings(".", *TEAM, "--jobs", "2")
    assert [each["file"] for each in found] == [f"{index}.onnx" for index in range(6)]
    assert [each["file"] for each in found if "signal 9" in each["message"]] == ["1.onnx", "2.onnx"]


def fixing(condition, action):
    plugin(f"def fix():\n{indent(action, '    ')}\nif {condition}:\n    yield message(model, fix=fix)")


@pytest.mark.parametrize("name", ["dynamo_cnn", "dynamo_cnn_external", "ts_control_flow", "ts_cnn_functions"])
def test_a_fix_changes_what_it_touches_and_nothing_else(name):
    for path in DATA.glob(f"exported/{name}.onnx*"):
        shutil.copy(path, ".")
    expected = onnx.load(f"{name}.onnx", load_external_data=False)
    expected.graph.node[0].doc_string = "Seen."
    fixing("model.graph[0].doc_string != 'Seen.'", "model.graph[0].doc_string = 'Seen.'")
    assert codes(f"{name}.onnx", *TEAM, "--select", "TEAM", "--fix") == []
    assert onnx.load(f"{name}.onnx", load_external_data=False) == expected


def test_a_fix_may_add_nodes_and_weights():
    action = """weight = ir.val("w", const_value=ir.tensor([2.0], name="w"))
model.graph.register_initializer(weight)
node = ir.node("Mul", [model.graph.inputs[0], weight])
model.graph.insert_before(model.graph[0], node)
model.graph[1].replace_input_with(0, node.outputs[0])"""
    fixing("len(model.graph) == 1", action)
    assert codes(save("m.onnx", HEALTHY), *TEAM, "--fix") == []
    model = onnx.load("m.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [node.op_type for node in model.graph.node] == ["Mul", "Relu"]
    assert onnx.numpy_helper.to_array(model.graph.initializer[0]).tolist() == [2.0]


@pytest.mark.parametrize(
    ("case", "lost"),
    [
        ("sparse_initializer", "graph.sparse_initializer"),
        ("unknown_fields", "unknown fields"),
        ("zipmap_output", "map type"),
        ("external_data_checksum", "external_data"),
        ("non_utf8_doc_string", "doc_string"),
    ],
)
def test_a_fix_is_skipped_where_onnx_ir_would_lose_something(case, lost, project):
    path = shutil.copytree(DATA / "keep-intact" / case, project / "case") / "model.onnx"
    before = path.read_bytes()
    fixing("not model.producer_version", "model.producer_version = '1'")
    assert lost in check(path, *TEAM, "--select", "TEAM", "--fix").stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("action", ["1 / 0", "model.graph[0].op_type = 'Nope'"])
def test_a_harmful_fix_writes_nothing(action):
    fixing("model.graph[0].op_type == 'Relu'", action)
    path = save("m.onnx", HEALTHY)
    before = path.read_bytes()
    result = check(path, *TEAM, "--fix")
    assert (result.exit_code, "Nothing was written" in result.stderr, path.read_bytes()) == (2, True, before)


@pytest.mark.parametrize(
    ("body", "more"),
    [
        ("pass", []),
        (
            "def diagnose(self, model):\n        yield from super().diagnose(model)\n"
            "        yield DiagnosticsMessage('model', model, 'No.', 'info', 'Team', 'TEAM001')",
            ["TEAM001"],
        ),
    ],
)
def test_a_subclass_of_a_builtin_provider(body, more):
    imports = "from onnx_doctor import DiagnosticsMessage\nfrom onnx_doctor.diagnostics_providers import OnnxSpecProvider"
    write("team.py", f"{imports}\nclass Team(OnnxSpecProvider):\n    {body}")
    save("m.onnx", '"" (float[2] x) => (float[2] y) { y = Relu(x) }')
    assert sorted(codes("m.onnx", *TEAM)) == ["ONNX001", *more]
    assert check("m.onnx", *TEAM, "--fix").exit_code == 0
    assert codes("m.onnx", *TEAM) == more


@pytest.mark.parametrize(
    "arguments",
    [("dot", "m.onnx", "--findings"), ("inspect", "m.onnx", "y"), ("view", "m.onnx", "-o", "m.html")],
)
def test_commands_that_show_findings_analyse_once(arguments, monkeypatch):
    made, real = [], Analysis.__init__
    monkeypatch.setattr(Analysis, "__init__", lambda *given: made.append(real(*given)))
    save("m.onnx", HEALTHY)
    assert invoke(*arguments).exit_code == 0
    assert len(made) == 1
