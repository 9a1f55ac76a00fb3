"""What it takes for two dimensions to be equal, where that contradicts a dynamic axis."""

from typing import NamedTuple

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.dims import Dim, Expr


class Condition(NamedTuple):
    """`variable` must be `size`. Without a variable, one name stands for two sizes."""

    variable: Expr | None = None
    size: int = 0
    or_one: bool = False
    """A size of 1 broadcasts, so it passes this node too."""
    impossible: bool = False

    @property
    def kind(self) -> str:
        return "pinned-dynamic-axis" if self.variable else "dimension-name-conflict"


def condition_for(a: Dim, b: Dim, *, or_one: bool = False) -> Condition | None:
    """None where inputs of many sizes can make the two equal."""
    left, right = dims.cancel(a, b)
    difference = left - right
    if isinstance(difference, int):
        # No runtime holds two axes of one name to one size, so such a model may still run.
        return Condition() if difference else None
    form = dims.linear(difference)
    if form is None or dims.is_clamped(difference):
        return None
    factor, variable, offset = form
    size, rest = divmod(-offset, factor)
    if size > 0 and not rest:
        return Condition(variable, size, or_one and variable in (a, b))
    if isinstance(a, Expr) and isinstance(b, Expr):
        return Condition()
    if or_one and min(dims.bounds(a, allow_empty=True)[0], dims.bounds(b, allow_empty=True)[0]) <= 1:
        return None
    return Condition(impossible=True) if size or rest else Condition(variable, 0)
