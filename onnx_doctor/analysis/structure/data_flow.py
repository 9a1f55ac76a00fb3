"""Where the elements of a value come from and go, as opposed to its shape.

`usage.py` follows every dependence instead, also into functions.
"""

from collections.abc import Callable, Iterable, Iterator

from onnx_doctor.analysis.operators.table import CASTS, UNCHANGING, Kinds, Trait, is_among
from onnx_doctor.model.index import Node, Value

ARITHMETIC = frozenset({"Add", "Sub", "Mul", "Div", "Neg"})
_SHAPE_ONLY = frozenset({Trait.READS_SHAPE})
_MOST_STEPS = 16
_MOST_FOLLOWERS = 64
"""Both exceed what exporters write, and keep a walk from every node from taking quadratic time."""


def readers(value: Value) -> list[Node]:
    """The nodes that read its elements, each once."""
    return [node for node in dict.fromkeys(value.consumers) if not is_among(node, _SHAPE_ONLY)]


def destinations(
    values: Iterable[Value | None], passes: Callable[[Node, Value], object] = lambda node, result: True
) -> Iterator[Value]:
    """Those values, and the results that their elements go into while `passes` holds, nearest first."""
    reached = list(dict.fromkeys(value for value in values if value))
    seen = set(reached)
    for value in reached:
        yield value
        owners = [
            port.graph.owner for port in value.declarations if port.role == "output" and port.graph.owner
        ]
        for reader in readers(value):
            owners.append(reader)
            if reader.graph is not value.graph and reader.graph.owner:
                owners.append(reader.graph.owner)
        for node in owners:
            fresh = [each for each in node.outputs if each and each not in seen and passes(node, each)]
            seen.update(fresh)
            reached += fresh


def origins(value: Value | None, passes: Callable[[Node], object] = bool) -> Iterator[Value]:
    """The value, and those that its elements come from through nodes for which `passes` holds."""
    reached = [value] if value else []
    seen = set(reached)
    for each in reached:
        yield each
        if (node := each.producer) and not is_among(node, _SHAPE_ONLY) and passes(node):
            fresh = [read for read in dict.fromkeys(node.reads) if read not in seen]
            seen.update(fresh)
            reached += fresh


def lineage(value: Value | None, through: Kinds) -> list[Value]:
    """The value, and the first operand of each node before it, as long as those are among `through`."""
    line = [value] if value else []
    while value and len(line) <= _MOST_STEPS and (node := value.producer) and is_among(node, through):
        if value := next(iter(node.inputs), None):
            line.append(value)
    return line


def before(value: Value | None, through: Kinds) -> Value | None:
    """What it was before it went through such nodes."""
    return value and lineage(value, through)[-1]


def source(value: Value | None, through: Kinds = UNCHANGING) -> Node | None:
    """The nearest node before `value` that is not among `through`. None for an input or a literal.

    The walk passes arithmetic only where one operand is a literal.
    """
    for _ in range(_MOST_STEPS):
        node = value.producer if value and not is_literal(value) else None
        if not node or not is_among(node, through):
            return node
        operands = node.inputs[:1]
        if node.op_type in ARITHMETIC:
            operands = [each for each in node.inputs if not is_literal(each)]
        if len(operands) != 1:
            return node
        value = operands[0]
    return None


def followers(node: Node, through: Kinds = UNCHANGING) -> Iterator[Node]:
    """The nodes that read its results, and the results of those among `through`. The nearest come first."""
    found, seen = [node], {node}
    for current in found:
        if current is node or is_among(current, through):
            for reader in (each for value in current.outputs if value for each in value.consumers):
                if len(found) > _MOST_FOLLOWERS:
                    return
                if reader not in seen:
                    seen.add(reader)
                    found.append(reader)
                    yield reader


def final_uses(value: Value | None, through: Kinds) -> Iterator[tuple[Node, int]]:
    """Each node that takes it as an operand, and at which position, after such nodes have passed it on."""
    reached, seen = [value] if value else [], {value}
    for each in reached:
        for node in dict.fromkeys(each.consumers):
            for position in (at for at, operand in enumerate(node.inputs) if operand is each):
                if position or not is_among(node, through):
                    yield node, position
                else:
                    reached += [result for result in node.outputs if result and result not in seen]
                    seen.update(node.outputs)


def is_literal(value: Value | None) -> bool:
    """Whether it is stored, or cast from what is stored, as exporters write a Python number."""
    value = before(value, CASTS)
    return value is not None and (value.constant is not None or is_among(value.producer, {"Constant"}))


def is_fed(value: Value) -> bool:
    """Whether a caller supplies it."""
    return value.is_input and not value.initializer
