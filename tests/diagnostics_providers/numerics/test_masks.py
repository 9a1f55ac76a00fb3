import numpy as np
import pytest

from tests.models import found, parse, session

MODEL = """g (float[n,n] x, bool[1,n] pad) => (float[?,?] y)
<float low = {{-inf}}, float big = {{-1e9}}, float one = {{1}}, float nought = {{0}}, int64 k = {{{k}}},
 int64 down = {{{down}}}, int64[2] origin = {{0, 0}}, float[3,3] seen = {{{seen}}}> {{
  size = Shape(x)  {body}  y = Softmax(masked) }}"""
STORED = "cut = Slice(seen, origin, size)"
MASKS = [
    f"{STORED}  keep = Cast<to = 9>(cut)  masked = Where(keep, x, low)",
    f"{STORED}  hide = Equal(cut, nought)  both = Or(pad, hide)  masked = Where(both, big, x)",
    f"{STORED}  hide = Sub(one, cut)  mask = Mul(hide, big)  masked = Add(mask, x)",
    f"{STORED}  keep = Cast<to = 9>(cut)  hide = Not(keep)  first = Where(hide, low, x)  masked = Where(pad, big, first)",
    "full = Expand(low, size)  mask = Trilu(full, k)  sum = Add(x, mask)  masked = Div(sum, one)",
    "full = ConstantOfShape<value = bool[1] {1}>(size)  keep = Trilu<upper = 0>(full, down)  masked = Where(keep, x, low)",
]


def masked(body, hides_diagonal):
    down = -int(hides_diagonal)
    seen = ", ".join(map(str, np.tril(np.ones((3, 3), int), down).flat))
    return MODEL.format(body=body, k=down + 1, down=down, seen=seen)


@pytest.mark.parametrize("hides_diagonal", [True, False])
@pytest.mark.parametrize("body", MASKS)
def test_a_finding_means_that_the_first_row_is_nan_or_sees_ahead(body, hides_diagonal):
    model = parse(masked(body, hides_diagonal))
    [weights] = session(model).run(None, {"x": np.ones((3, 3), np.float32), "pad": np.zeros((1, 3), bool)})
    assert (weights[0].tolist() != [1, 0, 0]) == hides_diagonal
    assert ("fully-masked-row" in found(model)) == hides_diagonal


@pytest.mark.parametrize(
    ("body", "ending", "is_reported"),
    [
        (MASKS[0], "p = Softmax(masked)  bad = IsNaN(p)  y = Where(bad, nought, p)", False),
        (MASKS[2], "p = Softmax(masked)  y = Mul(p, cut)", False),
        (MASKS[0], "p = Softmax(masked)  y = Mul(p, cut)", True),
        ("masked = Add(x, big)", "y = Softmax(masked)", False),
        ("masked = Where(pad, low, x)", "y = Softmax(masked)", False),
    ],
)
def test_rows_that_are_cleared_or_depend_on_data_are_not_reported(body, ending, is_reported):
    model = parse(masked(body, True).replace("y = Softmax(masked)", ending))
    assert ("fully-masked-row" in found(model)) == is_reported
