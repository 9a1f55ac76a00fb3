"""Axes that follow from others, such as a mask that is as long as the past and the new tokens together."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Clause, Requirement, substituted, symbols_in
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.algebra.input_axes import Axis
from onnx_doctor.analysis.algebra.parsing import meaning_of


class Relation(NamedTuple):
    size: Dim
    """A size for the axis that works, in terms of axes that follow no other."""
    requirement: Requirement | None = None
    """None if only its name says so."""
    is_least: bool = False
    """Whether that requirement also takes greater sizes."""


def named_sizes(axes: Mapping[str, Axis], bound: Mapping[str, int], free: Container[str]) -> dict[str, Dim]:
    """What the axes whose names are formulas come to, but for those in `free`."""
    sizes = {**{name: axis.symbol for name, axis in axes.items()}, **bound}
    meanings = {name: meaning_of(name, sizes) for name in axes if name not in free}
    return {name: size for name, size in meanings.items() if size is not UNKNOWN}


def relations_of(
    axes: Mapping[str, Axis],
    named: Mapping[str, Dim],
    requirements: Sequence[Requirement],
    free: Container[str],
) -> dict[str, Relation]:
    """By the axis that follows. None of `free` does."""
    symbols = {name: axis.symbol for name, axis in axes.items() if name not in free}
    found = {name: Relation(size) for name, size in named.items()}
    for requirement in requirements:
        if len(symbols_in(requirement.clause)) < 2:
            continue
        sizes = {name: relation.size for name, relation in found.items()}
        if (clause := substituted(requirement.clause, sizes)) is None:
            for name in symbols_in(requirement.clause) & found.keys():
                if found[name].requirement is None:
                    found[name] = found[name]._replace(
                        requirement=requirement, is_least=requirement.clause[0].relation == "<="
                    )
        elif solved := _solved(clause, symbols):
            name, size = solved
            found = {
                key: old._replace(size=dims.substitute(old.size, {name: size})) for key, old in found.items()
            }
            found[name] = Relation(size, requirement, clause[0].relation == "<=")
    return {name: relation for name, relation in found.items() if relation.size is not UNKNOWN}


def _solved(clause: Clause, symbols: Mapping[str, Dim]) -> tuple[str, Dim] | None:
    """The last axis that the clause's first comparison gives a size in terms of others."""
    if not clause or clause[0].relation not in ("==", "<="):
        return None
    left, relation, right = clause[0]
    named = symbols_in(clause[:1])
    for name in reversed([name for name in symbols if name in named]):
        for size in (left - right + symbols[name], right - left + symbols[name])[
            : 2 if relation == "==" else 1
        ]:
            others = dims.symbols(size)
            if (
                others
                and name not in others
                and dims.bounds(dims.when_large(size))[0] > 64
                and dims.bounds(size)[0] > -1 << 20
            ):
                return name, size
    return None
