"""A chain of Reshapes that all hold the batch size of the traced example."""

from unittest import mock

import numpy as np
import onnx
import pytest

from onnx_doctor.analysis.inference import result as analysis
from tests.command_line import check, codes, save, write
from tests.models import parse, session

CONSTANTS = (
    "<int64[2] row = {1, 4}, int64[2] flat = {1, -1}, int64[3] square = {1, -1, 2}, float[4,4] w = {%s}>"
)
CONSTANTS %= ", ".join(["0, 1, 0, 0", "0, 0, 1, 0", "0, 0, 0, 1", "1, 0, 0, 0"])
PLAIN = "[r{0}] v{1} = Reshape(v{0}, row)"


def chain(link, count):
    nodes = "\n".join(link.format(at, at + 1) for at in range(count))
    return parse(f"g (float[N,4] v0) => (float[N,4] v{count}) {CONSTANTS} {{ {nodes} }}")


@pytest.mark.parametrize("link", [PLAIN, "t{0} = Reshape(v{0}, flat)  v{1} = MatMul(t{0}, w)"])
def test_a_longer_chain_takes_no_more_analyses(link):
    analyses = []
    for count in (3, 30):
        with mock.patch.object(analysis, "analyse", wraps=analysis.analyse) as analyse:
            result = check(save("m.onnx", chain(link, count)), "--fix", "--unsafe-fixes")
        assert f"{count} x SHAPE008" in result.stdout
        analyses.append(analyse.call_count)
    x, before = np.arange(12, dtype="f").reshape(3, 4), session(chain(link, 30))
    rows = [before.run(None, {"v0": row[None]})[0][0].tolist() for row in x]
    assert session("m.onnx").run(None, {"v0": x})[0].tolist() == rows
    assert analyses[0] == analyses[1]


def test_a_later_reshape_that_takes_any_size_stays():
    body = "a = Reshape(x, row)  y = Reshape(a, square)"
    save("m.onnx", f"g (float[N,4] x) => (float[1,?,2] y) {CONSTANTS} {{ {body} }}")
    check("m.onnx", "--fix", "--unsafe-fixes", "--select", "SHAPE008")
    reshapes = [node for node in onnx.load("m.onnx").graph.node if node.op_type == "Reshape"]
    assert [node.input[1] for node in reshapes] == ["a_shape", "square"]


def test_a_suppressed_reshape_in_a_chain_stays():
    suppression = 'rule = "SHAPE008"\nlocation = "*(r2)"\nreason = "One sample at a time."'
    write("pyproject.toml", f"[[tool.onnx-doctor.suppress]]\n{suppression}")
    assert "SHAPE008" not in codes(save("m.onnx", chain(PLAIN, 4)), "--fix", "--unsafe-fixes")
    assert [node.name for node in onnx.load("m.onnx").graph.node if "row" in node.input] == ["r2", "r3"]


@pytest.mark.parametrize(
    ("declared", "target", "fed", "result"),
    [("N,4,6", "8, 6", (3, 4, 6), (12, 6)), ("1,N,6", "1, 5, 2, 3", (1, 7, 6), (1, 7, 2, 3))],
)
def test_the_fix_frees_what_edit_frees(declared, target, fed, result):
    ranks = ",".join("?" * len(result))
    body = f"<int64[{len(result)}] t = {{{target}}}> {{ r = Reshape(x, t)  y = Neg(r) }}"
    check(save("m.onnx", f"g (float[{declared}] x) => (float[{ranks}] y) {body}"), "--fix", "--unsafe-fixes")
    x = np.arange(np.prod(fed), dtype="f").reshape(fed)
    assert session("m.onnx").run(None, {"x": x})[0].tolist() == (-x).reshape(result).tolist()


def test_no_fix_turns_a_failure_into_a_resized_batch():
    constants = "<int64[4] t = {1, 1, 2, 2}, int64[4] sizes = {1, 1, 4, 4}>"
    body = 'r = Reshape(x, t)  y = Resize(r, "", "", sizes)'
    path = save("m.onnx", f"g (float[N,4] x) => (float[1,1,4,4] y) {constants} {{ {body} }}")
    x, before = np.arange(12, dtype="f").reshape(3, 4), session(path)
    assert "SHAPE008" not in codes(path, "--fix", "--unsafe-fixes")
    rows = [before.run(None, {"x": row[None]})[0][0].tolist() for row in x]
    assert session(path).run(None, {"x": x})[0].tolist() == rows


def test_no_fix_turns_a_failure_into_a_mean_over_the_batch():
    body = "r = Reshape(x, row)  m = ReduceMean(r)  y = Sub(r, m)"
    path = save("m.onnx", f"g (float[N,4] x) => (float[?,4] y) {CONSTANTS} {{ {body} }}")
    assert "SHAPE008" in codes(path, "--fix", "--unsafe-fixes")


@pytest.mark.parametrize(
    "settings", ["", '[[tool.onnx-doctor.suppress]]\nrule = "SHAPE008"\nlocation = "*(no)"\nreason = "None."']
)
def test_the_fix_frees_baked_indices_too_also_where_it_goes_step_by_step(settings):
    write("pyproject.toml", settings)
    body = "<int64[2] row = {1, 4}, int64[1,1,2] at = {0, 3}> { r = Reshape(x, row)  m = GatherND(r, at)  y = Mul(r, m) }"
    check(save("m.onnx", f"g (float[N,4] x) => (float[?,4] y) {body}"), "--fix", "--unsafe-fixes")
    x = np.arange(12, dtype="f").reshape(3, 4)
    assert session("m.onnx").run(None, {"x": x})[0].tolist() == (x * x[:, 3:]).tolist()
