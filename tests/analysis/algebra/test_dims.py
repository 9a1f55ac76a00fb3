import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import ANONYMOUS, UNKNOWN, plain, substitute, symbol

h, seq, batch = symbol("h"), symbol("seq"), symbol("batch")


def test_equal_expressions_are_identical():
    assert batch * seq is seq * batch
    assert (h - 1) // 2 + 1 is (h + 1) // 2
    assert ((h + 1) // 2 + 1) // 2 is (h + 3) // 4
    assert (batch * seq * 64) // (batch * 16) is seq * 4
    assert (seq + 1) - seq == 1


def test_text():
    assert [plain(dim) for dim in (batch * seq, seq + 1, (h + 1) // 2, 3 * (h // 2) - 1)] == [
        "batch*seq",
        "seq+1",
        "(h+1)//2",
        "3*(h//2)-1",
    ]
    assert plain(symbol("past + 1")) == "past + 1"
    assert plain(symbol("past + 1") * 2) == "2*(past + 1)"
    assert plain(symbol(f"{ANONYMOUS}x.0") + 1) is None


def test_growth_ends_in_unknown():
    dim = h + seq + batch
    for _ in range(10):
        dim = dim * dim
    assert dim is UNKNOWN


def test_a_clamped_slice_broadcasts_to_the_full_length():
    assert dims.broadcast(dims.minimum(seq, 512), seq) is seq


OPERATIONS = [
    (each, each) for each in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)
]
OPERATIONS += [(dims.minimum, min), (dims.maximum, max)]
TREES = st.recursive(
    st.sampled_from(["a", "b"]) | st.integers(-6, 12),
    lambda inner: st.tuples(st.sampled_from(OPERATIONS), inner, inner),
    max_leaves=7,
)


def evaluate(tree, sizes=None):
    if isinstance(tree, tuple):
        return tree[0][sizes is not None](evaluate(tree[1], sizes), evaluate(tree[2], sizes))
    return tree if isinstance(tree, int) else sizes[tree] if sizes else symbol(tree)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(TREES, st.integers(1, 40), st.integers(1, 40))
def test_simplification_keeps_the_value_within_its_bounds(tree, a, b):
    try:
        real = evaluate(tree, {"a": a, "b": b})
    except ZeroDivisionError:
        return
    dim = evaluate(tree)
    assert substitute(dim, {"a": a, "b": b}) in (real, UNKNOWN)
    assert dims.bounds(dim)[0] <= real <= dims.bounds(dim)[1]


def test_a_product_beyond_any_tensor_is_unknown():
    assert dims.product([2**62] * 2) == 2**124
    assert dims.product([2**62] * 9) is UNKNOWN
