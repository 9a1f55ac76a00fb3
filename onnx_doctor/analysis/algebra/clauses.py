"""What a node requires of symbolic sizes. `analysis/sizes/` works out which inputs meet it all."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import Literal, NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.model.index import Node


class Comparison(NamedTuple):
    left: Dim
    relation: Literal["==", "!=", "<=", "%"]
    """`%` says that `left` is a multiple of `right`."""
    right: Dim

    @property
    def verdict(self) -> bool | None:
        """Whether it holds, if that is the same for all sizes and plain to see."""
        left, relation, right = self
        if relation == "%":
            rest = left % right if right != 0 else 1
            return not rest if isinstance(rest, int) else None
        if relation == "<=":
            return True if dims.at_most(left, right) else False if dims.bounds(left - right)[0] > 0 else None
        low, high = dims.bounds(left - right)
        return relation == "!=" if low > 0 or high < 0 else relation == "==" if low == high else None

    def __str__(self) -> str:
        words = {"==": "=", "!=": "other than", "<=": "at most", "%": "a multiple of"}
        left, relation, right = self
        if relation == "<=" and isinstance(left, int):
            return f"{right} at least {left}"
        if relation == "==" and isinstance(left, int):
            left, right = right, left
        return f"{left} {words[relation]} {right}"


Clause = tuple[Comparison, ...]
"""One of these must hold."""


def simplified(clause: Clause) -> Clause | None:
    """Without the comparisons that never hold. None if one of them always does."""
    verdicts = [comparison.verdict for comparison in clause]
    return (
        None
        if any(verdicts)
        else tuple(each for each, seen in zip(clause, verdicts, strict=True) if seen is None)
    )


def substituted(clause: Clause, sizes: Mapping[str, Dim]) -> Clause | None:
    return simplified(
        tuple(
            Comparison(dims.substitute(a, sizes), relation, dims.substitute(b, sizes))
            for a, relation, b in clause
        )
    )


def symbols_in(clause: Clause) -> frozenset[str]:
    return frozenset().union(*(dims.symbols(a) | dims.symbols(b) for a, _, b in clause))


def is_known(clause: Clause) -> bool:
    return not any(dims.UNKNOWN in (a, b) for a, _, b in clause)


def is_choice(clause: Clause) -> bool:
    """Whether it has several cases, each about another axis: one sample, one token, or no past."""
    cases = [symbols_in((comparison,)) for comparison in clause]
    return all(len(names) == 1 for names in cases) and len(set(cases)) == len(cases) > 1


class Cause(Enum):
    """What kind of requirement it is. The node fails unless it holds, for the first three."""

    SHAPE = auto()
    WINDOW = auto()
    """A kernel, or a border that is mirrored, must fit."""
    INDEX = auto()
    MIXES = auto()
    """The node runs either way, but mixes up the samples of a batch unless it holds."""
    COUNT = auto()
    """Indices that count something in the data, such as tokens that are no padding, may go out of range."""
    UNKNOWN_INDEX = auto()
    """A doubt, unless the indices come from the values of the inputs rather than from their sizes."""
    DOUBT = auto()
    """Where it does not hold, the analysis cannot tell. An empty clause never holds."""
    SHORTCUT = auto()
    """The node's output shapes are the simple ones, which are right where it holds."""


class Requirement(NamedTuple):
    clause: Clause
    node: Node
    message: str
    """It goes on from the node's label."""
    cause: Cause = Cause.SHAPE
    pins: bool = False
    """Whether it plainly leaves its axes one size."""

    @property
    def is_necessary(self) -> bool:
        return self.cause in (Cause.SHAPE, Cause.WINDOW, Cause.INDEX)

    @property
    def text(self) -> str:
        return f"{self.node.label} {self.message}"
