"""What a runtime needs of one operator's nodes, as data."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.targets.target import Refusal, differs
from onnx_doctor.text.wording import listing, quote

Finder = Callable[[Op], Iterator[Refusal]]
"""All that a runtime has against one node."""
IsComputed = Callable[[Op, Operand], bool]
"""Whether the runtime gets that operand only when it runs. Runtimes differ in what they work out earlier."""


class Form(NamedTuple):
    """The texts name no value of the model, so that nodes with one cause have one text."""

    attributes: Mapping[str, Collection[object]] = {}
    """The values that it takes. Of a list, for each element."""
    ranks: Mapping[Operand, Collection[int]] = {}
    constants: Collection[Operand] = ()
    without: Collection[Operand] = ()
    """The optional operands that it does not take."""
    has_one_result: bool = False
    oldest_opset: int = 1

    def refusals(self, op: Op, is_computed: IsComputed) -> Iterator[Refusal]:
        if 0 < op.version < self.oldest_opset and not op.node.domain:
            text = f"is older than opset {self.oldest_opset}, from which on {{runtime}} takes it."
            yield Refusal(text, "Export the model at a newer opset.", rule="operator-version-unsupported")
        for operand in self.constants:
            if op.has(operand) and is_computed(op, operand):
                text = f"gets its {_formal(op, operand)} at run time, but {{runtime}} needs a constant there."
                yield Refusal(text, rule="operand-not-constant")
        for name, allowed in self.attributes.items():
            if others := [each for each in _elements(op.attribute(name)) if each not in allowed]:
                choice = listing(map(_shown, allowed), "or")
                yield Refusal(f"has {name}={_shown(others[0])}, but {{runtime}} takes only {choice}.")
        for operand, ranks in self.ranks.items():
            if (rank := op.input(operand).rank) not in (None, *ranks):
                name, choice = _formal(op, operand), listing(ranks, "or")
                yield Refusal(f"has rank {rank} for {name}, but {{runtime}} takes only rank {choice}.")
        if given := [_formal(op, operand) for operand in self.without if op.has(operand)]:
            yield Refusal(f"has {listing(given)}, which {{runtime}} does not take.")
        if self.has_one_result and any(op.node.outputs[1:]):
            yield Refusal("has several outputs, but {runtime} gives only the first.")


def ignores(*names: str) -> Finder:
    """For attributes that a runtime never reads, so that it computes as with their defaults."""

    def find(op: Op) -> Iterator[Refusal]:
        defaults = op.signature.defaults if op.signature else {}
        for name in names:
            if (value := op.attribute(name)) != defaults.get(name):
                yield differs(f"has {name}={_shown(value)}")

    return find


def _formal(op: Op, operand: Operand) -> str:
    if isinstance(operand, str):
        return operand
    formals = op.signature.inputs if op.signature else ()
    return formals[operand].name if operand < len(formals) else f"input {operand}"


def _elements(value: object) -> Collection[object]:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _shown(value: object) -> str:
    return (
        quote(value) if isinstance(value, str) else f"{value:g}" if isinstance(value, float) else str(value)
    )
