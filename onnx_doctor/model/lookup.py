"""From what a user typed to the things in a model that it names."""

import operator
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from onnx_doctor.model.index import Declaration, Graph, Model, Node, Subject, Value
from onnx_doctor.model.source import module_of
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.suggestions import Speller
from onnx_doctor.text.wording import printable, quote


class NotFoundError(LookupError):
    """Nothing in the model has that name or location."""


def defined_values(graph: Graph) -> Iterator[Value]:
    """Every definition in a scope, also those whose name is defined again."""
    yield from (port.value for port in graph.inputs if port.value)
    for tensor in graph.initializers:
        if isinstance(tensor.owner, Value) and not tensor.owner.is_input:
            yield tensor.owner
    yield from (value for node in graph.nodes for value in node.outputs if value)


def find(model: Model, typed: str) -> list[Subject]:
    """Everything with that location, else with that name or operator, else what it matches as a glob.

    A name may be both a node's and a value's, and several scopes may each define it.
    """
    named = [(name, subject) for name, subject in _names(model) if name]
    by_name = [subject for name, subject in named if typed in _spellings(name)]
    if typed in ("model", "graph") and by_name:
        return by_name
    found = _at_location(model, typed) or by_name or list[Subject](model.nodes_by_op.get(typed, ()))
    found = found or _matching(model, typed, named)
    if not found:
        nearest = Speller(name for name, _ in named).nearest(typed)
        hint = f" Did you mean {quote(nearest)}?" if nearest else ""
        raise NotFoundError(f"The model has no node, value or location {quote(typed)}.{hint}")
    return found


def _matching(model: Model, pattern: str, named: list[tuple[str, Subject]]) -> list[Subject]:
    if not any(wildcard in pattern for wildcard in "*?["):
        return []
    # The dynamo exporter numbers its nodes, so only their modules have the names that an author knows.
    modules = [(module, node) for node in model.nodes if (module := module_of(node))]
    by_name = dict.fromkeys(subject for name, subject in (*named, *modules) if fnmatchcase(name, pattern))
    return list(by_name) or _at_location(model, pattern, fnmatchcase)


def _spellings(name: str) -> tuple[str, ...]:
    """As it is stored, and as the text and JSON reports print it."""
    return (name,) if name.isprintable() else (name, printable(name), valid_unicode(name))


def _names(model: Model) -> Iterator[tuple[str, Subject]]:
    yield from ((node.name, node) for node in model.nodes)
    yield from ((value.name, value) for graph in model.graphs for value in defined_values(graph))
    yield from ((function.name, function) for function in model.functions)
    for graph in model.graphs:
        yield from ((port.name, port) for port in graph.outputs if port.value is None)
        yield from ((node.input_names[operand], node) for node, operand in graph.dangling)


def _at_location(model: Model, typed: str, fits: Callable[[str, str], bool] = operator.eq) -> list[Subject]:
    """The file's name may stand in front, as in a report, and a node's `(name)` may be left off."""
    wanted = {typed, typed.removesuffix(":")}
    if model.snapshot:
        wanted |= {each.partition(f"{model.snapshot.path.name}:")[2] for each in wanted}
    subjects: list[Subject] = [model, *model.graphs, *model.nodes]
    subjects += [value for graph in model.graphs for value in defined_values(graph) if value.initializer]
    subjects += [
        entry for graph in model.graphs for entry in (*graph.inputs, *graph.outputs, *graph.value_info)
    ]
    found = [
        subject
        for subject in subjects
        if any(
            fits(text, each) for place in _places(subject) for text in _spellings(place) for each in wanted
        )
    ]
    return list(dict.fromkeys(t.value or t if isinstance(t, Declaration) else t for t in found))


def _places(subject: Subject) -> tuple[str, ...]:
    if isinstance(subject, Node):
        return subject.location, f"{subject.graph.location}:node/{subject.index}"
    if isinstance(subject, Value):  # one that is an input too is located there
        return (f"{subject.graph.location}:initializer({subject.name})",)
    return (subject.location,)
