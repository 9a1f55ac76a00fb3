"""A fault that shows at a later node or in a declaration is reported once, where it starts."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.command_line import check, findings, save
from tests.models import checker_accepts, found, parse, session

pytestmark = pytest.mark.usefixtures("in_tmp_path")

WINDOWS = """g (float[batch,4,2] x) => (float[batch,4,1] y)
<int64[2] split = {-1, 2}, int64[3] merge = {1, 4, -1}, float[2,1] w = {1, 1}> {
  windows = Reshape(x, split)
  [merge_windows] merged = Reshape(windows, merge)
  active = Relu(merged)
  y = MatMul(active, w)
}"""
SQUEEZE = """g (float[batch,samples] x) => (float[batch,samples] y)
<int64[1] axes = {1}, float[batch,samples] active> {
  [needless] squeezed = Squeeze(x, axes)
  active = Relu(squeezed)
  y = Neg(active)
}"""


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def places(text, *flags):
    found = findings(save("m.onnx", parse(text)), "--select", "SHAPE", *flags)
    return [(each["code"], each["location"], each["fixable"]) for each in found]


def test_a_reshape_that_moves_the_batch_is_blamed_for_the_node_that_fails():
    assert places(WINDOWS) == [("SHAPE008", "graph:node/1(merge_windows)", True)]
    assert places(WINDOWS, "--ignore", "SHAPE008") == [("SHAPE021", "graph:node/1(merge_windows)", False)]
    check("m.onnx", "--fix", "--unsafe-fixes")
    x = np.arange(24, dtype="f").reshape(3, 4, 2)
    assert session("m.onnx").run(None, {"x": x})[0].tolist() == x.sum(-1, keepdims=True).tolist()


def test_a_squeeze_is_blamed_for_the_axis_that_declarations_still_have():
    assert not checker_accepts(parse(SQUEEZE))
    assert places(SQUEEZE) == [("SHAPE011", "graph:node/0(needless)", False)]
    assert places(SQUEEZE, "--ignore", "SHAPE011") == [("SHAPE008", "graph:node/0(needless)", False)]


def test_no_target_tolerates_the_squeeze():
    path = save("m.onnx", parse(SQUEEZE))
    with pytest.raises(Exception, match="Squeeze"):
        session(path).run(None, {"x": np.ones((1, 2), np.float32)})
    assert "tolerates" not in check(path).output
    assert check(path, "--target", "onnxruntime").exit_code == 1


def test_no_fix_hides_the_lost_axis():
    path = Path(save("m.onnx", parse(SQUEEZE)))
    before = path.read_bytes()
    assert check("m.onnx", "--fix", "--unsafe-fixes").exit_code == 1
    assert path.read_bytes() == before


def test_a_declaration_that_is_wrong_for_another_reason_is_still_blamed():
    text = "g (float[n,4] x) => (float[1,4] y) <int64[1] axes = {0}> { y = Squeeze(x, axes) }"
    assert ("SHAPE011", "graph:output/0(y)", True) in places(text)


def test_of_two_tables_the_one_that_ends_first_for_real_tokens_is_blamed():
    text = """g (int64[1,seq] ids, float[6,2] table, float[1,6,2] buffer) => (float[1,seq,2] y)
    <int64 one = {1}, int64[1] start = {0}, int64[1] axis = {1}> {
      padding = Equal(ids, one)
      real = Not(padding)
      mask = Cast <to = 7> (real)
      counts = CumSum(mask, one)
      positions = Add(counts, one)
      [lookup] rows = Gather(table, positions)
      length = Shape <start = 1> (ids)
      cut = Slice(buffer, start, length, axis)
      y = Add(rows, cut)
    }"""
    path = save("m.onnx", parse(text))
    [finding] = findings(path, "--select", "SHAPE")
    assert finding["location"].endswith("(lookup)")
    assert finding["suggestion"].endswith("--dim seq=1..4.")
    tables = {"table": np.ones((6, 2), np.float32), "buffer": np.ones((1, 6, 2), np.float32)}
    session(path).run(None, {"ids": np.full((1, 4), 9), **tables})
    with pytest.raises(Exception, match="Gather"):
        session(path).run(None, {"ids": np.full((1, 5), 9), **tables})


def test_numbers_stand_in_for_long_formulas():
    text = """g (float[batch,1,height,width] x) => (float[?,?,?,?] y) <float[4] twice = {1, 1, 2, 2}> {
      a = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (x)
      b = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (a)
      up = Resize(b, , twice)
      shape = Shape(a)
      y = Reshape(up, shape)
    }"""
    [first] = findings(save("m.onnx", parse(text)), "--select", "SHAPE008")
    assert "width=" in first["message"]
    assert "//" not in first["message"]


def test_an_input_that_is_returned_under_the_name_of_another_size():
    model = parse("g (float[n] x, float[3] k) => (float[n] y, float[n] k) { y = Relu(x) }")
    assert found(model) == ["dimension-name-conflict"]


def test_an_axis_name_with_the_bytes_of_a_negative_number_is_no_negative_size():
    stored = parse("g (float[abcdefghijk] x) => (float[?] y) { y = Relu(x) }").SerializeToString()
    model = onnx.load_from_string(stored.replace(b"abcdefghijk", b"\x08" + b"\xff" * 9 + b"\x01"))
    assert found(model) == ["invalid-utf8"]


def test_one_name_for_two_sizes_is_reported_at_the_node_where_they_meet():
    body = "longer = Concat<axis = 0>(a, k)  [meet] y = MatMul(longer, b)"
    text = f"g (float[n] a, float[n] b) => (float y) <float[1] k = {{1}}> {{ {body} }}"
    assert places(text) == [("SHAPE009", "graph:node/1(meet)", False)]
    assert session("m.onnx").run(None, {"a": np.ones(2, "f"), "b": np.ones(3, "f")})[0] == 3
