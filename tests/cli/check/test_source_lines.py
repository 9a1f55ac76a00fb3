import json

import pytest

from tests.command_line import check, findings, invoke, save
from tests.models import parse

CODE = "x = x.view(2, -1)"
SHOWN = f"source: net/model.py:42 in forward: {CODE}  (module encoder.head)"


def traced(file, code=CODE):
    model = parse("main (float[3] x) => (float[2,1] y) <int64[2] s = {2, -1}> { [view] y = Reshape(x, s) }")
    trace = f'File "{file}", line 42, in forward\n    {code}\n  File "/v/site-packages/a.py", line 1, in f'
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    model.graph.node[0].metadata_props.add(
        key="pkg.torch.onnx.name_scopes", value="['', 'encoder', 'encoder.head', 'view']"
    )
    return save("m.onnx", model)


@pytest.fixture
def path(project):
    return traced(project / "net/model.py")


def test_text_and_json(path, project):
    lines = check(path, "--select", "SHAPE").stdout.splitlines()
    assert (lines[1].split()[0], lines[2]) == ("suggestion:", f"  {SHOWN}")
    assert {each["rule_name"]: each["source"] for each in findings(path)} == {
        "stack-trace-or-local-path": None,
        "element-count-mismatch": {
            "file": str(project / "net/model.py"),
            "line": 42,
            "function": "forward",
            "code": CODE,
        },
    }
    output = check(path, "--output-format", "json").stdout
    assert output == json.dumps(json.loads(output), indent=2) + "\n"


def test_annotations_and_the_step_summary(path, project):
    assert f"%0A{SHOWN}\n" in check(path, "--output-format", "github", GITHUB_STEP_SUMMARY="s.md").stdout
    assert f"<br>{SHOWN} |" in (project / "s.md").read_text()


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        ("{}/net/my model.py", "net/my%20model.py"),
        ("/elsewhere/model.py", "file:///elsewhere/model.py"),
        ("C:\\net\\model.py", "file:///C:/net/model.py"),
    ],
)
def test_sarif(project, file, uri):
    output = check(traced(file.format(project)), "--select", "SHAPE", "--output-format", "sarif").stdout
    [related] = json.loads(output)["runs"][0]["results"][0]["relatedLocations"]
    assert related["physicalLocation"] == {
        "artifactLocation": {"uri": uri},
        "region": {"startLine": 42, "snippet": {"text": CODE}},
    }


def test_a_line_from_another_machine_stays_text():
    output = check(traced("C:\\net\\model.py", "\x1b[2J")).stdout
    assert "  source: model.py:42 in forward: \\x1b[2J" in output


def test_inspect(path):
    lines = [" ".join(line.split()) for line in invoke("inspect", path, "v*w").stdout.splitlines()]
    assert {" ".join(SHOWN.split()), CODE, 'File "/v/site-packages/a.py", line 1, in f'} <= set(lines)
    assert "s int64[2] = [2,-1] from graph:initializer(s)" in lines
    [match] = json.loads(invoke("inspect", path, "s", "--output-format", "json").stdout)["matches"]
    assert match["elements"] == [2, -1]


def test_a_glob_finds_nodes_by_their_module(path):
    assert invoke("inspect", path, "*.head").stdout.startswith("Node graph:node/0(view)")
