"""Where the elements of a value go, as opposed to its shape."""

from collections.abc import Callable, Iterable, Iterator

from onnx_doctor.model.index import Node, Value

_SHAPE_ONLY = frozenset({"Shape", "Size"})


def readers(value: Value) -> list[Node]:
    """The nodes that read its elements, each once."""
    return [node for node in dict.fromkeys(value.consumers) if node.op_type not in _SHAPE_ONLY]


def downstream(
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
        if (node := each.producer) and node.op_type not in _SHAPE_ONLY and passes(node):
            fresh = [read for read in dict.fromkeys(node.reads) if read not in seen]
            seen.update(fresh)
            reached += fresh


def is_fed(value: Value) -> bool:
    """Whether a caller supplies it."""
    return value.is_input and not value.initializer
