"""What the table and the findings recommend, and how they word a limit."""

import re
import shlex

import pytest

from onnx_doctor import contract
from tests.command_line import findings, invoke, save
from tests.contracts import weighted

WINDOW = "g (float[1,1,h,w] x) => (float[?,?,?,?] y) <float[1,1,{},{}] kernel> {{ y = Conv(x, kernel) }}"
DETECTOR = """g (float[1,1,image_height,image_width] x) => (float[?,?] y)
    <float[4] scales = {1, 1, 8, 8}, int64[1] k = {100}> {
    small = MaxPool<kernel_shape = [8, 8], strides = [8, 8]>(x)  up = Resize(small, "", scales)
    both = Concat<axis = 1>(x, up)  coarse = MaxPool<kernel_shape = [1, 1], strides = [8, 8]>(both)
    scores = Flatten(coarse)  y, at = TopK(scores, k) }"""
COUNTED = """g (bool[1,n] mask) => (float[1,n] y) <float[12] table, int64 last = {1}> {
    flags = Cast<to = 7>(mask)  at = CumSum(flags, last)  y = Gather(table, at) }"""
TRACED = "pkg.torch.export.ExportedProgram.range_constraints"


@pytest.fixture
def saved(tmp_path):
    return lambda model: save(tmp_path / "m.onnx", weighted(model) if isinstance(model, str) else model)


def suggested(finding):
    return shlex.split(re.search(r"--dim .*(?=\.$)", finding["suggestion"])[0])


def test_an_example_has_round_sizes():
    assert contract(weighted(WINDOW.format(17, 40)))["example"] == {"x": [1, 1, 32, 64]}
    assert contract(weighted(DETECTOR))["example"] == {"x": [1, 1, 64, 64]}


def test_an_example_is_among_the_declared_sizes():
    found = contract(weighted(WINDOW.format(3, 3)), dims={"h": "100..200"})
    assert found["example"] == {"x": [1, 1, 100, 16]}


def test_a_height_and_a_width_share_a_finding_only_if_they_share_a_limit(saved):
    [finding] = findings(saved(WINDOW.format(5, 5)))
    assert (
        finding["message"].startswith("Axes 2 (h) and 3 (w) of input 'x'") and "at h=4," in finding["message"]
    )
    assert suggested(finding) == ["--dim", "h=5..1024", "--dim", "w=5..1024"]
    assert len(findings(saved(WINDOW.format(5, 7)))) == 2


@pytest.mark.parametrize("text", [DETECTOR, COUNTED, WINDOW.format(5, 5)])
def test_the_suggested_sizes_pass(saved, text):
    path = saved(text)
    found = findings(path)
    assert found
    for finding in found:
        assert findings(path, "--severity", "warning", *suggested(finding)) == []


def test_suggestions_and_examples_keep_to_the_traced_range(saved):
    model = weighted(WINDOW.format(5, 5))
    model.graph.metadata_props.add(key=TRACED, value="{s53: VR[20, 200], s0: VR[0, 12]}")
    [finding] = findings(saved(model))
    assert suggested(finding) == ["--dim", "h=20..200", "--dim", "w=5..12"]
    assert contract(model)["example"] == {"x": [1, 1, 32, 12]}


def test_a_limit_on_several_axes_is_given_as_its_condition(saved):
    condition = "2*((image_height+7)//8)*((image_width+7)//8) at least 100"
    assert condition in invoke("contract", saved(DETECTOR)).stdout
    assert condition in findings(saved(DETECTOR))[-1]["message"]


def test_a_limit_that_depends_on_the_data_is_in_the_table_and_no_condition(saved):
    assert "1..11 for any data" in invoke("contract", saved(COUNTED)).stdout
    found = contract(weighted(COUNTED))
    assert (found["axes"][0]["max"], found["example"]) == (None, {"mask": [1, 11]})
