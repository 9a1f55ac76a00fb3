"""Matching the nodes of real exports, whatever they are called and however they are listed."""

from random import Random

import onnx
import pytest

from onnx_doctor import diff
from tests.command_line import invoke
from tests.examples import ROOT

EXPORTED = ROOT / "tests/data/exported"
NAMES = ["dynamo_cnn_external", "dynamo_llama", "ort_qdq_cnn", "ts_cnn_functions", "ts_control_flow"]


def inner_changes(old, new, **options):
    return [each for each in diff(old, new, **options)["changes"] if each["kind"] in ("structure", "weight")]


def scrambled(model):
    """With the main graph's nodes in a random order, and without their names."""
    model.graph.node.sort(key=lambda node: Random(node.output[0]).random())
    for node in model.graph.node:
        node.ClearField("name")
    return model


@pytest.mark.parametrize("name", [*NAMES, "skl_forest_zipmap"])
def test_a_prefixed_copy_differs_only_in_names(name, tmp_path):
    path, copy = EXPORTED / f"{name}.onnx", tmp_path / "copy.onnx"
    assert invoke("prefix", path, "p_", "-o", copy).exit_code == 0
    found = diff(path, copy, weights=True)["changes"]
    assert {each["kind"] for each in found} == {"interface", "metadata"}
    assert inner_changes(path, scrambled(onnx.load(copy)), weights=True) == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["ts_encoder", "ort_qdq_cnn"])
def test_one_edit_is_one_change_even_with_no_name_in_common(name, seed, tmp_path):
    path, copy = EXPORTED / f"{name}.onnx", tmp_path / "copy.onnx"
    invoke("prefix", path, "p_", "-o", copy)
    model = scrambled(onnx.load(copy))
    node = Random(seed).choice([each for each in model.graph.node if len(set(each.input)) > 1])
    node.input[0], node.input[1] = node.input[1], node.input[0]
    [change] = inner_changes(path, model)
    assert f"node/{list(model.graph.node).index(node)}(" in change["location"]
