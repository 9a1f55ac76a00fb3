"""Clauses as Python: text for a contract, and functions for the solver."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from onnx_doctor.analysis.algebra.clauses import Clause
from onnx_doctor.analysis.algebra.expressions import Atom, Dim

Point = Mapping[str, int]
"""A size for each symbol."""
Spell = Callable[[str], str]
"""The Python for a symbol."""

_OPERATIONS = {
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "//": "({0} // {1})",
    "isqrt": "(max({0}, 0) ** 0.5 // 1)",
    "or": "({0} or {1})",
    "==": "({0} == {1})",
    "<=": "({0} <= {1})",
    "broadcast": "({0} + ({0} == 1) * ({1} - 1))",
    "trunc": "(max({0}, 0) // {1} - max(-{0}, 0) // {1})",
}


def python_of(clauses: Iterable[Clause], spell: Spell) -> str:
    """An expression that is true where all the clauses hold, and that raises at no sizes."""
    texts = [(_clause(clause, spell), len(clause) > 1) for clause in clauses]
    if len(texts) == 1:
        return texts[0][0]
    return " and ".join(f"({text})" if has_or else text for text, has_or in texts) or "True"


def _clause(clause: Clause, spell: Spell) -> str:
    return (
        " or ".join(
            _multiple(a, b, spell) if relation == "%" else f"{_sum(a, spell)} {relation} {_sum(b, spell)}"
            for a, relation, b in clause
        )
        or "False"
    )


def _multiple(dim: Dim, divisor: Dim, spell: Spell) -> str:
    test = f"{_operand(dim, spell)} % {_operand(divisor, spell)} == 0"
    return test if isinstance(divisor, int) else f"({_sum(divisor, spell)} != 0 and {test})"


def _sum(dim: Dim, spell: Spell) -> str:
    if isinstance(dim, int):
        return str(dim)
    text = ""
    for term, factor in dim.terms.items():
        parts = [str(abs(factor))] * (abs(factor) != 1 or not term) + [_atom(atom, spell) for atom in term]
        text += (" - " if factor < 0 else " + ") + " * ".join(parts)
    return text.removeprefix(" + ").strip()


def _operand(dim: Dim, spell: Spell) -> str:
    is_plain = isinstance(dim, int) or [(len(term), factor) for term, factor in dim.terms.items()] == [(1, 1)]
    return _sum(dim, spell) if is_plain else f"({_sum(dim, spell)})"


def _atom(atom: Atom, spell: Spell) -> str:
    if atom.kind == "symbol":
        return spell(atom.name)
    operand = _sum if atom.kind in ("min", "max") else _operand
    a, b = (operand(each, spell) for each in atom.operands)
    if atom.kind == "//" and not isinstance(atom.operands[1], int):
        b = f"({b} or 1)"  # the node that divides has a clause of its own against 0
    return _OPERATIONS[atom.kind].format(a, b)


@lru_cache(maxsize=1024)
def predicate(clauses: tuple[Clause, ...]) -> Callable[[Point], bool]:
    """Whether all hold at a point. The code is made of numbers, operators and quoted names alone."""
    code = python_of(clauses, lambda name: f"size[{name!r}]")
    holds: Callable[[Point], bool] = eval(
        f"lambda size: {code}", {"__builtins__": {}, "min": min, "max": max}
    )
    return holds
