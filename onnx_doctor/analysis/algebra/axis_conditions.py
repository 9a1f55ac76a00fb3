"""What it takes for two dimensions to be equal, where that contradicts a dynamic axis."""

from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim, Expr
from onnx_doctor.analysis.faults import FaultKind


class Condition(NamedTuple):
    """`variable` must be `size`. Without a variable, no sizes of `symbols` will do."""

    symbols: frozenset[str] = frozenset()
    variable: Expr | None = None
    size: int = 0
    or_one: bool = False
    """A size of 1 broadcasts, so it passes this node too."""
    clash: FaultKind = FaultKind.DIMENSION_MISMATCH
    """The kind of fault that it is when the condition does not hold."""
    sizes: tuple[Dim, Dim] | None = None
    """The two that one name is given to, if that is the condition."""

    @property
    def is_impossible(self) -> bool:
        return not self.symbols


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
        return None
    factor, variable, offset = form
    size, rest = divmod(-offset, factor)
    if size > 0 and not rest:
        return Condition(variable.symbols, variable, size, or_one and variable in (a, b))
    if isinstance(a, Expr) and isinstance(b, Expr):
        return conflict
    if may_be_one:
        return None
    return Condition() if size or rest else Condition(variable.symbols, variable, 0)
