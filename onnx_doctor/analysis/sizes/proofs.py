"""What follows from requirements that hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import gcd, isfinite

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import (
    Clause,
    Comparison,
    Requirement,
    is_known,
    substituted,
    symbols_in,
)
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.algebra.expressions import from_terms, terms_of
from onnx_doctor.analysis.algebra.input_axes import Axis
from onnx_doctor.analysis.sizes.lines import Effort, Line, OutOfEffortError
from onnx_doctor.analysis.sizes.relations import relations_of

_FORMULA = f"{dims.ANONYMOUS}formula"


class Premises:
    """Only an equality without an alternative lets one axis stand for another here."""

    def __init__(self, requirements: Sequence[Requirement], axes: Mapping[str, Axis], effort: Effort) -> None:
        self._axes, self._effort = axes, effort
        equalities = [each for each in requirements if [part.relation for part in each.clause] == ["=="]]
        self._forced = {name: each.size for name, each in relations_of(axes, {}, equalities, ()).items()}
        self._by_axes: dict[frozenset[str], list[Clause]] = {}
        for each in requirements:
            self.add(each.clause)

    def add(self, premise: Clause) -> None:
        if (clause := self._reduced(premise)) and is_known(clause):
            self._by_axes.setdefault(symbols_in(clause), []).append(clause)

    def _reduced(self, clause: Clause) -> Clause | None:
        return clause if symbols_in(clause).isdisjoint(self._forced) else substituted(clause, self._forced)

    def imply(self, claim: Clause) -> bool:
        """Whether it is proved to hold wherever they all do."""
        if (clause := self._reduced(claim)) is None:
            return True
        names = symbols_in(clause)
        if not (names and is_known(clause)):
            return False
        if any(_entails(premise, clause) for premise in self._by_axes.get(names, ())):
            return True
        if len(clause) > 1 and any(self.imply((each,)) for each in clause):
            return True
        with suppress(OutOfEffortError):
            if len(names) == 1 and (line := self._line(min(names), but=[clause])).is_proved:
                return line.is_empty
            if substituted(clause, {name: self._from_least(name) for name in names}) is None:
                return True
        return False

    def _line(self, name: str, but: Sequence[Clause] = ()) -> Line:
        own = self._by_axes.get(frozenset([name]), [])
        return Line(own, [name], {}, self._axes[name].least, self._effort, but)

    def _from_least(self, name: str) -> Dim:
        """A size whose bounds leave out the small sizes that the axis cannot have."""
        return dims.symbol(name, may_be_empty=True) + (self._line(name).nearest(0) or self._axes[name].least)


def _entails(premise: Clause, claim: Clause) -> bool:
    def is_weaker(known: Comparison, other: Comparison) -> bool:
        are_bounds = known.relation == other.relation == "<="
        return known == other or (
            are_bounds and dims.at_most(known.right - known.left, other.right - other.left)
        )

    return all(any(is_weaker(known, other) for other in claim) for known in premise)


def contradiction(clauses: Sequence[Clause], effort: Effort) -> Clause | None:
    """The first that no sizes meet along with those before it, of those about one formula such as `h*w`."""
    by_formula: dict[Dim, list[Clause]] = {}
    for clause in clauses:
        parts = [_in_one_formula(each) for each in clause]
        formulas = {part and part[0] for part in parts}
        formula = formulas.pop()
        if formulas or formula is None or not isfinite(least := dims.bounds(formula)[0]):
            continue
        alike = by_formula.setdefault(formula, [])
        alike.append(tuple(part[1] for part in parts if part))
        line = Line(alike, [_FORMULA], {}, int(least), effort)
        if line.is_proved and line.is_empty:
            return clause
    return None


def _in_one_formula(comparison: Comparison) -> tuple[Dim, Comparison] | None:
    """What varies in it, and the comparison with a symbol for that."""
    left, relation, right = comparison
    if relation != "%":
        left, right = left - right, 0
    terms = {term: factor for term, factor in terms_of(left).items() if term}
    if not terms or not isinstance(right, int):
        return None
    factor = gcd(*terms.values()) * (1 if next(iter(terms.values())) > 0 else -1)
    formula = from_terms({term: each // factor for term, each in terms.items()})
    return formula, Comparison(left + (dims.symbol(_FORMULA) - formula) * factor, relation, right)
