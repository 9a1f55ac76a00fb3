import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from onnx_doctor.cli import main
from tests.models import parse

EXPORTED = Path(__file__).parents[1] / "data/exported"


def stats(*arguments, charset="utf-8"):
    return CliRunner(charset=charset).invoke(main, ["stats", *map(str, arguments)])


def named(tmp_path, name):
    model = parse("g (float[batch] x) => (float[batch] y) { y = Relu(x) }")
    model.graph.node[0].name = "#" * len(name)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString().replace(b"#" * len(name), name))
    return path


def test_text_says_which_sizes_it_assumes():
    open_sizes = stats(EXPORTED / "dynamo_cnn.onnx").stdout
    assert all(
        part in open_sizes for part in ("[batch,3,64,64]", "assume batch=1", "*batch", "█", "ONNX Runtime")
    )
    bound = stats(EXPORTED / "dynamo_cnn.onnx", "--dim", "batch=2").stdout
    assert "3,925,632" in bound
    assert "assume" not in bound


def test_trees_and_weights_have_sections():
    assert "BRANCH_LEQ" in stats(EXPORTED / "skl_forest_zipmap.onnx").stdout
    path = EXPORTED / "dynamo_cnn_external.onnx"
    assert "Histogram" in stats(path, "--weights").stdout
    tensors = json.loads(stats(path, "--weights", "--output-format=json").stdout)["tensors"]
    assert tensors
    assert all(sum(row["hist_y"]) == row["size"] for row in tensors)


def test_bars_fall_back_to_ascii():
    assert "####" in stats(EXPORTED / "dynamo_cnn.onnx", charset="latin-1").stdout


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@x", " =1"])
def test_a_name_is_no_spreadsheet_formula(tmp_path, name):
    output = stats(named(tmp_path, name.encode()), "--dim=batch=3", "--output-format=csv").stdout
    (row,) = csv.DictReader(output.splitlines())
    assert (row["name"], row["output_shapes"], row["estimated_flops"]) == (f"'{name}", "[[3]]", "3")


def test_a_name_stays_text(tmp_path):
    path = named(tmp_path, b"[b]\x1b|<i>\xff")
    assert r"[b]\x1b|<i>\xff" in stats(path).stdout
    assert r"\[b\]\\x1b\|&lt;i&gt;\\xff" in stats(path, "--output-format=markdown").stdout
    assert (
        json.loads(stats(path, "--output-format=json").stdout)["node_stats"][0]["name"] == "[b]\x1b|<i>\\xff"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.onnx"], "missing.onnx"),
        ([EXPORTED / "dynamo_cnn.onnx", "--dim=n=1"], "'batch'"),
        ([EXPORTED / "dynamo_cnn.onnx", "--weights", "--output-format=csv"], "row per node"),
    ],
)
def test_bad_input_is_a_clear_error(arguments, message):
    result = stats(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_shares_of_a_subtotal_say_so(tmp_path):
    model = parse("g (float[2] x) => (float[] y) { t = Relu(x)  y = custom.Thing(t) }")
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    assert "Shares leave out the 1 node that could not be estimated." in stats(path).stdout
