"""What an input is for, with names that say nothing, and that the generated values suit it."""

import numpy as np
import pytest

from onnx_doctor.running.inputs.roles import Kind
from tests.contracts import DECODER, weighted
from tests.models import generator, session


def roles_of(text, **bindings):
    """Of a model that runs on all its samples, and gives finite results."""
    model = weighted(text)
    inputs, loaded = generator(model, **bindings), session(model)
    for sample in inputs.samples():
        assert all(np.isfinite(result).all() for result in loaded.run(None, sample.feed)), sample.label
    return inputs.roles, inputs.samples()[0].feed


@pytest.mark.parametrize(
    ("lookup", "rows"),
    [
        ("y = Gather(table, a)", 50),
        ("shifted = Add(a, two)  y = Gather(table, shifted)", 48),
        ("padded = Pad(a, pads)  y = Gather(table, padded)", 50),
        ("low = Less(a, zero)  up = Add(a, all)  at = Where(low, up, a)  y = Gather(table, at)", 50),
        ("y = OneHot(a, all, values)", 50),
    ],
)
def test_indices_span_their_table(lookup, rows):
    roles, feed = roles_of(f"""g (int64[b,n] a) => (float[?,?,?] y) <float[50,4] table, int64 zero = {{0}},
        int64 two = {{2}}, int64 all = {{50}}, int64[4] pads = {{0, 0, 0, 1}}, float[2] values = {{0, 1}}> {{ {lookup} }}""")
    assert (roles["a"].kind, roles["a"].rows) == (Kind.INDICES, rows)
    assert (feed["a"].min(), feed["a"].max()) == (0, rows - 1)


def test_indices_are_followed_into_a_function():
    roles, _ = roles_of("""g (int64[b,n] a) => (float[b,n,4] y) <float[50,4] table> { y = local.F(table, a) }
        <domain: "local", opset_import: ["": 21]> F (t, i) => (r) { r = Gather(t, i) }""")
    assert roles["a"].rows == 50


def test_indices_into_another_input_follow_its_size():
    _, feed = roles_of("g (float[n,4] x, int64[2,e] a) => (float[2,e,4] y) { y = Gather(x, a) }")
    assert feed["a"].max() == len(feed["x"]) - 1


@pytest.mark.parametrize(
    ("port", "body", "kept"),
    [
        ("bool[b,n] m", "s = Where(m, x, low)", 1),
        ("bool[b,n] m", "s = Where(m, low, x)", 0),
        ("bool[b,n] m", "not = Not(m)  s = Where(not, low, x)", 1),
        ("int64[b,n] m", "off = Equal(m, zero)  s = Where(off, low, x)", 1),
        ("float[b,n] m", "off = Sub(one, m)  bias = Mul(off, low)  s = Add(x, bias)", 1),
        ("float[b,n] mask", "s = Add(x, mask)", 0),
    ],
)
def test_a_mask_hides_the_end_of_the_later_rows(port, body, kept):
    text = f"""g (float[b,n] x, {port}) => (float[b,n] y)
        <float low = {{-1e9}}, float one = {{1}}, int64 zero = {{0}}> {{ {body}  y = Softmax(s) }}"""
    roles, feed = roles_of(text)
    role = roles[port.split()[1]]
    assert (role.kind, role.along, role.covers, role.kept) == (Kind.MASK, 1, {"x": 1}, kept)
    (weights,) = session(weighted(text)).run(None, feed)
    assert weights[0].all() and weights[1, 0] and not weights[1, -1]


def test_data_that_is_taken_from_one_is_no_mask():
    roles, _ = roles_of("""g (float[b,n] x, float[b,n] z) => (float[b,n] y) <float one = {1}> {
        rest = Sub(one, z)  y = Mul(x, rest) }""")
    assert roles["z"].kind == Kind.DATA


def test_lengths_and_a_state_of_a_recurrent_layer():
    roles, feed = (
        roles_of("""g (float[t,b,3] x, int32[b] a, float[1,b,2] c) => (float[t,1,b,2] y, float[1,b,2] z)
        <float[1,6,3] w, float[1,6,2] r> { y, z = GRU<hidden_size = 2>(x, w, r, "", a, c) }""")
    )
    assert (roles["a"].kind, roles["a"].covers) == (Kind.LENGTHS, {"x": 0})
    assert (roles["c"].kind, roles["c"].output) == (Kind.STATE, "z")
    assert feed["a"][0] == len(feed["x"]) > feed["a"][1] > 1


@pytest.mark.parametrize("dims", [[], ["past=3", "seq=2"]])
def test_a_mask_and_positions_continue_a_cache(dims):
    roles, feed = roles_of(DECODER, dims=dims)
    assert roles["past_key"][:2] == (Kind.CACHE, 1) and roles["past_key"].output == "present_key"
    assert (roles["mask"].covers, roles["mask"].past) == ({"x": 1}, {"past_key": 1})
    assert feed["mask"].shape[2] == feed["x"].shape[1] + feed["past_key"].shape[1]
    _, feed = roles_of(
        """g (float[b,seq] x, int64[b,seq] p, float[b,past,1] k) => (float[b,seq] y, float[b,?,1] l)
        <int64[1] last = {2}> { angle = Cast<to = 1>(p)  turn = Cos(angle)  y = Mul(x, turn)
        new = Unsqueeze(y, last)  l = Concat<axis = 1>(k, new) }""",
        dims=dims,
    )
    past, tokens = feed["k"].shape[1], feed["x"].shape[1]
    assert past and feed["p"].tolist() == [list(range(past, past + tokens))] * 2


def test_sizes_factors_and_the_domain_of_a_logarithm():
    roles, feed = roles_of("""g (float[b,n] x, int64[2] a, float f) => (float[?,?] y) {
        log = Log(x)  scaled = Div(log, f)  y = Reshape(scaled, a) }""")
    assert [role.kind for role in roles.values()] == [Kind.DATA, Kind.SIZES, Kind.SWITCH]
    assert tuple(feed["a"]) == feed["x"].shape
