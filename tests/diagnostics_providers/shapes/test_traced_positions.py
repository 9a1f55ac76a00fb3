import numpy as np
import pytest

from tests.command_line import findings, invoke, save
from tests.contracts import weighted
from tests.models import session

MODEL = """g (float[1,seq,4] x) => (float[?,?,?] y)
<int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] four = {{4}}, int64[1] at = {{15}}, int64[1] n = {{16}},
 int64[1] again = {{16}}, int64[1] back = {{-1}}, int64[1] open = {{9223372036854775807}}, float[1,16,4] prompt,
 float[1,64,4] table> {{ {} }}"""
TRUNCATED = "y = Slice(x, zero, n, one)"
LAST = "[last] y = Gather<axis = 1>(x, at)"
POSITIONED = """size = Shape<start = 1, end = 2>(x)  rows = Slice(table, zero, size, one)  [add] sum = Add(x, rows)
    [last] y = Gather<axis = 1>(sum, at)"""


@pytest.fixture
def check(tmp_path):
    def run(body, *flags, rules="traced-position"):
        return findings(save(tmp_path / "m.onnx", weighted(MODEL.format(body))), "--select", rules, *flags)

    return run


@pytest.mark.parametrize(
    "body",
    [
        TRUNCATED,
        LAST,
        POSITIONED,
        "y = Slice(x, at, n, one)",
        "y = Slice(x, one, n, one, four)",
        "a = Slice(x, zero, n, one)  b = Slice(x, zero, again, one)  y = Add(a, b)",
        "turned = Transpose<perm = [0, 2, 1]>(x)  y = Slice(turned, zero, n, back)",
    ],
)
def test_a_fixed_position_that_ignores_the_end_of_the_input_is_reported(check, body):
    runtime, short = session(weighted(MODEL.format(body))), np.ones((1, 20, 4), np.float32)
    changed = np.concatenate([short[:, :16], 2 * short[:, 16:]], 1)
    assert np.array_equal(*(runtime.run(None, {"x": each})[0] for each in (short, changed)))
    assert check(body)


@pytest.mark.parametrize(
    "body",
    [
        "y = Gather<axis = 1>(x, back)",
        "y = Gather<axis = 1>(x, one)",
        "y = Slice(x, zero, four, one)",
        "y = Slice(x, n, open, one)",
        "y = Slice(table, zero, n, one)",
        "head = Slice(x, zero, n, one)  rest = Slice(x, n, open, one)  y = Concat<axis = 1>(rest, head)",
        "both = Concat<axis = 1>(prompt, x)  mixed = Softmax<axis = 1>(both)  y = Slice(mixed, zero, n, one)",
        "size = Shape<start = 1, end = 2>(x)  best, places = TopK<axis = 1>(x, size)  y = Slice(best, zero, n, one)",
        "size = Shape<start = 1, end = 2>(x)  rows = Slice(prompt, zero, size, one)  sum = Add(x, rows)"
        "  y = Slice(sum, zero, n, one)",
    ],
)
def test_a_position_that_loses_nothing_or_is_meant_is_not(check, body):
    assert check(body) == []


@pytest.mark.parametrize("body", [TRUNCATED, LAST])
@pytest.mark.parametrize(
    ("flags", "count"),
    [("--dim=seq=16..64", 1), ("--dim=seq=64", 1), ("--input-shape=x=1,17,4", 1), ("--dim=seq=16", 0)],
)
def test_declaring_longer_sizes_does_not_hide_it(check, body, flags, count):
    assert len(check(body, flags)) == count


def test_each_end_of_a_range_has_its_own_cause_and_neither_is_declared_away(check, tmp_path):
    table, last = check(POSITIONED, rules="SHAPE")
    assert (table["code"], last["code"]) == ("SHAPE015", "SHAPE030")
    assert "(add)" in table["location"] and "longer table" in table["suggestion"]
    assert "--dim" not in table["suggestion"] + last["suggestion"]
    assert "at 65, Add 'add'" in table["message"] and "at 15, Gather 'last'" in table["message"]
    first, second = invoke("contract", tmp_path / "m.onnx").stdout.splitlines()[:2]
    assert "16..64" in first and first.endswith("at add")
    assert second.split() == ["not", "15", "Gather", "takes", "entry", "15,", "at", "last"]
