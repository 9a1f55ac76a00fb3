"""Limits that are no plain range of one axis, against runs in ONNX Runtime."""

import numpy as np
import pytest

from tests.command_line import findings, save
from tests.models import parse, session

ODD_AND_EVEN = """g (float[n] x) => (float[?,?] y, float[?,?] z) <int64[2] pairs = {-1, 2}, float[1] one = {1}>
{ y = Reshape(x, pairs) longer = Concat<axis = 0>(x, one) z = Reshape(longer, pairs) }"""
POSITIONS = """g (float[1,1,n] x, bool[1,1,n] mask) => (float[1,1,?] y, float[1,1,n] z)
<float[8] table = {1, 2, 3, 4, 5, 6, 7, 8}, float[1,1,3] kernel = {1, 1, 1}, int64 last = {2}> {
  y = Conv(x, kernel) flags = Cast<to = 7>(mask) at = CumSum(flags, last) z = Gather(table, at)
}"""
DECODER = """g (float[batch,seq,32] x, float[batch,4,past_sequence_length,8] past, int32[batch] lengths)
=> (float[batch,seq,32] y) {
  new = Shape<start = 1, end = 2>(x) old = Shape<start = 2, end = 3>(past) sum = Add(new, old)
  total = Cast<to = 6>(sum)
  y, k, v = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 4>(x, x, x, past, past, lengths, total)
}"""


@pytest.fixture
def check(tmp_path):
    return lambda text, *flags: findings(save(tmp_path / "m.onnx", text), "--select", "SHAPE", *flags)


def runs(text, **feeds):
    runtime = session(parse(text))
    try:
        runtime.run(None, feeds)
    except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no base class
        return False
    return True


def test_no_flag_is_suggested_where_no_size_works(check):
    [finding] = check(ODD_AND_EVEN)
    assert "no size works" in finding["message"]
    assert "--dim" not in finding["suggestion"]
    assert not any(runs(ODD_AND_EVEN, x=np.ones(size, np.float32)) for size in range(1, 5))


def test_a_table_of_counted_positions_matters_more_than_a_window(check):
    [finding] = check(POSITIONS)
    assert "up to 7 work" in finding["message"]
    feeds = ({"x": np.ones((1, 1, n), np.float32), "mask": np.ones((1, 1, n), bool)} for n in (7, 8))
    assert [runs(POSITIONS, **feed) for feed in feeds] == [True, False]
    assert [each["code"] for each in check(POSITIONS, "--dim", "n=3..7")] == ["SHAPE028"]


def test_a_limit_with_several_ways_out(check):
    def decodes(batch, seq, past):
        x, cache = np.ones((batch, seq, 32), np.float32), np.ones((batch, 4, past, 8), np.float32)
        return runs(DECODER, x=x, past=cache, lengths=np.full(batch, seq + past - 1, np.int32))

    [finding] = check(DECODER)
    assert finding["suggestion"].startswith("Split other inputs into several runs.")
    assert [decodes(*sizes) for sizes in ((1, 2, 2), (2, 1, 2), (2, 2, 0), (2, 2, 2))] == [True] * 3 + [False]


def test_two_ways_out_are_no_limit_on_one_axis(check):
    [finding] = check(DECODER.replace("past_sequence_length", "p").replace("past", "old_keys"))
    assert "batch at most 1 or seq at most 1" in finding["message"]


def test_too_many_combinations_are_left_undecided(check):
    text = """g (float[a,b] x) => (float[?,?] y) <int64[2] pairs = {-1, 2}, int64[2] ones = {1, 1}> {
      shape = Shape(x) next = Add(shape, ones) even = Mul(shape, next)
      zeros = ConstantOfShape(even) y = Reshape(zeros, pairs)
    }"""
    assert [each["code"] for each in check(text, "--dim", "a=1..100000", "--dim", "b=1..100000")] == [
        "SHAPE028"
    ]
