"""What it takes for two dimensions to be equal, where that contradicts a dynamic axis."""

from functools import lru_cache
from typing import NamedTuple

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.dims import Dim, Expr
from onnx_doctor.analysis.faults import FaultKind

_COARSEST_ROUNDING = 32


class Condition(NamedTuple):
    """`variable` must be `size`. Without a variable, no sizes of `symbols` will do."""

    symbols: frozenset[str] = frozenset()
    variable: Expr | None = None
    size: int = 0
    or_one: bool = False
    """A size of 1 broadcasts, so it passes this node too."""
    or_multiple: bool = False
    clash: FaultKind = FaultKind.DIMENSION_MISMATCH
    """The kind of fault that it is when the condition does not hold."""

    @property
    def is_impossible(self) -> bool:
        return not self.symbols

    @property
    def kind(self) -> FaultKind:
        return FaultKind.PINNED_DYNAMIC_AXIS if self.variable else FaultKind.DIMENSION_NAME_CONFLICT


def condition_for(a: Dim, b: Dim, *, or_one: bool = False) -> Condition | None:
    """None where inputs of many sizes can make the two equal."""
    if dims.is_clamped(a) or dims.is_clamped(b):
        return None
    left, right = dims.cancel(a, b)
    difference = left - right
    may_be_one = or_one and any(isinstance(dim, Expr) and dim.low <= 1 for dim in (a, b))
    # No runtime holds two axes of one name to one size, so such a model may still run.
    conflict = Condition(dims.symbols(a) | dims.symbols(b), or_one=may_be_one)
    if isinstance(difference, int):
        return conflict if difference else None
    if (form := dims.linear(difference)) is None:
        return _rounding_condition(difference)
    factor, variable, offset = form
    size, rest = divmod(-offset, factor)
    if size > 0 and not rest:
        return Condition(variable.symbols, variable, size, or_one and variable in (a, b))
    if isinstance(a, Expr) and isinstance(b, Expr):
        return conflict
    if may_be_one:
        return None
    return Condition() if size or rest else Condition(variable.symbols, variable, 0)


@lru_cache(maxsize=256)
def _rounding_condition(difference: Expr) -> Condition | None:
    """An axis against itself rounded, as at a U-Net's skip connection: `h` and `2*(h//2)`."""
    if len(difference.symbols) != 1:
        return None
    (name,) = difference.symbols
    sizes = range(1, 4 * _COARSEST_ROUNDING + 1)
    if dims.substitute(difference, {name: sizes[-1]}) != 0:
        return None
    working = [size for size in sizes if dims.substitute(difference, {name: size}) == 0]
    step = working[0]
    if not 1 < step <= _COARSEST_ROUNDING or working != list(sizes[step - 1 :: step]):
        return None
    return Condition(difference.symbols, dims.axis_named(name), step, or_multiple=True)


def condition_to_divide(dim: Dim, divisor: Dim) -> Condition | None:
    """Where a product of dynamic axes must be a multiple of a number."""
    rest, step = dims.cancel(dim, divisor)
    form = dims.linear(rest)
    if form is None or not isinstance(step, int) or step < 2 or form[2] or not dims.is_polynomial(rest):
        return None
    return Condition(form[1].symbols, form[1], step, or_multiple=True)
