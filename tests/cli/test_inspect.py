import json
import re

import onnx
import pytest

from onnx_doctor import diagnose
from tests.command_line import WASTEFUL
from tests.compose.running import BRANCHING, DATA, EXPORTED, invoke, save, unary
from tests.models import parse


@pytest.fixture
def path(tmp_path):
    model = parse(BRANCHING)
    model.metadata_props.add(key="license", value="MIT")
    model.graph.node[1].metadata_props.add(key="origin", value="line 3")
    return save(model, tmp_path / "model.onnx")


def as_json(*arguments):
    return json.loads(invoke("inspect", *arguments, "--output-format", "json"))


def rows(*arguments):
    return [re.split(" {2,}", line.strip()) for line in invoke("inspect", *arguments).splitlines()]


def test_overview(path):
    shown = rows(path)
    for row in (["opsets", "ai.onnx 21"], ["x", "float32[N,3]"], ["c", "bool[]"], ["license", "MIT"]):
        assert row in shown
    assert ["w", "float32[3]", "12 bytes", "embedded"] in shown
    assert ["two", "float32[1]", "4 bytes", "embedded", "in graph:node/1(pick):else_branch"] in shown
    assert ["y", "float32[N,3], inferred float32[5,3]"] in rows(path, "--dim", "N=5")
    assert as_json(path, "--input-shape", "x=4,3")["graph"]["outputs"][0]["inferred"]["shape"] == [4, 3]


def test_storage_and_functions():
    storages = {
        each["storage"]["file"] for each in as_json(EXPORTED / "dynamo_cnn_external.onnx")["initializers"]
    }
    assert storages == {None, "dynamo_cnn_external.onnx.data"}
    assert "bad.onnx.data (missing or unreadable)" in invoke(
        "inspect", DATA / "faults/data-file-missing/bad.onnx"
    )
    assert "sparse float32" in invoke("inspect", DATA / "keep-intact/sparse_initializer/model.onnx")
    assert "function(__main__:Block)" in invoke("inspect", EXPORTED / "ts_cnn_functions.onnx")
    assert as_json(EXPORTED / "ts_cnn_functions.onnx", "Block")["matches"][0]["kind"] == "function"


@pytest.mark.parametrize(
    "name", ["pick", "If", "graph:node/1(pick)", "graph:node/1", "a/model.onnx:graph:node/1(pick):"]
)
def test_a_node(path, name):
    shown = rows(path, name)
    for row in (["domain", "ai.onnx"], ["opset", "21"], ["origin", "line 3"]):
        assert row in shown
    assert ["c", "bool[]", "from graph:input/1(c)"] in shown
    assert ["y", "float32[N,3]", "to graph:output/0(y)"] in shown
    assert ["t", "float32[N,3] (inferred)", "from graph:node/0(Relu)"] in shown


@pytest.mark.parametrize("name", ["w", "graph:initializer(w)"])
def test_a_value(path, name):
    (value,) = as_json(path, name)["matches"]
    assert (value["origin"], value["declared"]["text"]) == ("initializer", "float32[3]")
    assert value["consumers"] == ["graph:node/1(pick):then_branch:node/0(add)"]


def test_a_name_of_a_node_and_a_value_shows_both(tmp_path):
    path = save(parse("g (float[1] x) => (float[1] y) { [y] y = Neg(x) }"), tmp_path / "m.onnx")
    assert [match["kind"] for match in as_json(path, "y")["matches"]] == ["node", "value"]


def test_an_unknown_name_gets_a_suggestion(path):
    assert "Did you mean 'pick'?" in invoke("inspect", path, "pock", code=2)
    assert "--doc needs" in invoke("inspect", path, "--doc", code=2)


def test_defaults_and_schema(tmp_path):
    path = save(unary("LeakyRelu", "x", "y"), tmp_path / "m.onnx")
    assert ["alpha", "float", "0.01 [default]"] in rows(path, "LeakyRelu")
    assert "Schema" not in invoke("inspect", path, "LeakyRelu")
    shown = rows(path, "LeakyRelu", "--doc")
    for row in ("Schema of LeakyRelu, since opset 16", "X: T (single)", "alpha: float (default 0.01)", "T"):
        assert [row] in shown
    assert ["onnx has none"] in rows(save(unary("custom.Op", "x", "y"), path), "Op", "--doc")


@pytest.mark.parametrize(
    "case",
    [
        "branch-broadcast-conflict",
        "branch-output-unproduced",
        "dependency-cycle",
        "function-called-with-integers",
        "initializer-unused",
        "ir-version-unset",
        "output-rank-misdeclared",
        "value-assigned-twice",
        "value-info-stale",
    ],
)
def test_a_location_from_check_leads_to_its_finding(case):
    path = DATA / "faults" / case / "bad.onnx"
    messages = diagnose(path)
    assert messages
    for message in messages:
        assert message.message in invoke("inspect", path, message.location)


def test_lifetimes(path):
    shown = rows(path, "--lifetimes")
    assert ["node/1(pick)", "release: t; last input: x, c; last weight: w"] in shown
    assert ["outputs, never released", "y"] in shown
    assert as_json(path, "--lifetimes")["lifetimes"][0]["tags"] == {"w": "constant"}
    assert as_json(path, "pick", "--lifetimes")["matches"][0]["lifetime"]["released"] == ["t"]
    assert ["last use", "graph:node/1(pick)"] in rows(path, "t", "--lifetimes")
    assert "last weight" in invoke("inspect", DATA / "faults/data-file-missing/bad.onnx", "--lifetimes")


def test_text_from_a_model_stays_text(tmp_path):
    stored = unary("Neg", "QQQQQQ", "y").SerializeToString().replace(b"QQQQQQ", b"\x1b[2J\n\xff")
    path = save(onnx.load_from_string(stored), tmp_path / "m.onnx")
    for name in ([], ["Neg"], ["--lifetimes"], [r"\x1b[2J\n\xff"]):
        assert r"\x1b[2J\n\xff" in invoke("inspect", path, *name)


def test_findings_follow_the_settings_file(tmp_path):
    path = save(parse(WASTEFUL), tmp_path / "m.onnx")
    assert [each["code"] for each in as_json(path, "spare")["matches"][0]["findings"]] == ["SIM003"]
    (tmp_path / "onnx-doctor.toml").write_text('ignore = ["SIM003"]')
    assert as_json(path, "spare")["matches"][0]["findings"] == []
