"""Where to cut: from the names that the user gave to the values that become ports."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.index import Function, Graph, Model, Node, Value
from onnx_doctor.model.lookup import NotFoundError, find
from onnx_doctor.model.neighbourhood import find_centre, neighbourhood
from onnx_doctor.text.wording import counted, listing, printable, quote


class Cut(NamedTuple):
    """Values of the main graph. The model's inputs that have a default are not among them."""

    inputs: Sequence[Value]
    outputs: Sequence[Value]
    notes: Sequence[str] = ()


def cut_at(model: Model, input_names: Sequence[str], output_names: Sequence[str]) -> Cut:
    """A side without names gets those of the model's own ports that go with the other side."""
    graph = model.graph
    inputs = list(dict.fromkeys(_value(model, name) for name in input_names))
    outputs = list(dict.fromkeys(_value(model, name) for name in output_names))
    required = [port.value for port in graph.inputs if port.value and not port.value.initializer]
    given = set(inputs or required)
    fed, lacking = _following(graph, given, given), _following(graph, set(required) - given, given)
    notes = []
    if not outputs:
        own = dict.fromkeys(port.value for port in graph.outputs if port.value)
        outputs = [value for value in own if value in fed or value not in lacking]
        if not outputs:
            raise EditError("No output of the model follows from these inputs. Name some with --outputs.")
        if left := [value for value in own if value in lacking and value not in fed]:
            notes.append(f"Left out the outputs that do not follow from the cut: {_names(left)}.")
    needed, nodes = upstream(outputs, stop=given)
    if not inputs:
        inputs = [value for value in required if value in needed]
    elif missing := [value for value in required if value in needed and value not in given]:
        joining = (node for node in graph.nodes if node in nodes and not fed.isdisjoint(node.reads))
        read = dict.fromkeys([*(value for node in joining for value in node.reads), *outputs])
        crossing = [value for value in read if value in lacking and value not in fed]
        complete = [] if output_names else [value for value in outputs if value not in lacking]
        raise _undefined(missing, crossing, complete)
    elif idle := [value for value in inputs if value not in needed]:
        notes.append(f"No output needs {_names(idle)}.")
    return Cut(inputs, outputs, notes)


def _following(graph: Graph, sources: set[Value], given: set[Value]) -> set[Value]:
    """`sources`, and what is computed from them once `given` are inputs."""
    reached = set(sources)
    for node in graph.order:
        if not reached.isdisjoint(node.reads):
            reached.update(value for value in node.outputs if value and value not in given)
    return reached


def _undefined(missing: list[Value], crossing: list[Value], complete: list[Value]) -> EditError:
    pronoun = "it" if len(missing) == 1 else "them"
    message = f"The cut leaves {_names(missing)} undefined. Add {pronoun} to --inputs"
    if set(crossing) != set(missing):
        message += f", or else the {counted(len(crossing), 'value')} that the part gets from there: "
        message += _names(crossing)
    if complete:
        message += f". Or give --outputs: the inputs are enough for {_names(complete)}"
    return EditError(f"{message}.")


def _names(values: Iterable[Value]) -> str:
    return listing((quote(value.name) for value in values), most=20)


def _value(model: Model, name: str) -> Value:
    if value := model.graph.values.get(name):
        return value
    try:
        target, *others = find(model, name)
    except NotFoundError as error:
        raise EditError(str(error)) from error
    if isinstance(target, Node | Value) and not target.graph.is_main:
        raise EditError(
            f"{quote(name)} is inside {printable(target.graph.location)}. Only the main graph can be cut."
        )
    if isinstance(target, Value) and not others:
        return target
    hint = ""
    if isinstance(target, Node):
        hint = f" {printable(target.label)} makes {_names(filter(None, target.outputs)) or 'none'}."
    raise EditError(f"{quote(name)} does not name one value.{hint}")


def cut_around(model: Model, name: str, depth: int, facts: InvariantFacts) -> Cut:
    """The nodes near that one, with the constants and the shapes that they read."""
    try:
        named = find_centre(model, name)
    except NotFoundError as error:
        raise EditError(str(error)) from error
    centre, tags = _in_main_graph(named), value_tags(model)
    near = neighbourhood(centre, depth).nodes
    if not near:
        raise EditError(f"No node lies within {counted(depth, 'step')} of {quote(name)}.")
    # A tensor in place of a shape would fit no run, and an input needs a type and a rank.
    ends = {
        value
        for value in model.graph.values.values()
        if value not in tags and value.producer not in near and is_typed(facts, value)
    }
    made = [value for node in model.graph.nodes if node in near for value in node.outputs if value]
    needed, nodes = upstream(made, stop=ends)
    read = {value for node in nodes for value in node.reads}
    wanted = {value for node in model.graph.nodes if node not in nodes for value in node.reads}
    outputs = [
        value
        for value in made
        if value.is_output or value not in read or (value in wanted and value not in tags)
    ]
    if not outputs:
        raise EditError(f"The nodes around {quote(name)} have no result.")
    inputs = [
        value
        for value in model.graph.values.values()
        if value in needed and not value.initializer and (value in ends or value.is_input)
    ]
    notes = [] if centre is named else [f"{quote(name)} is inside {centre.location}, which is taken whole."]
    return Cut(inputs, outputs, notes)


def is_typed(facts: InvariantFacts, value: Value) -> bool:
    info = facts.info(value)
    return bool(info.type_string) and (info.kind != "tensor" or info.shape is not None)


def _in_main_graph(centre: Node | Value) -> Node | Value:
    """Itself, or the nearest node of the main graph that runs it."""
    waiting, seen = [centre], set[Graph]()
    for each in waiting:
        graph = each.graph
        if graph.is_main:
            return each
        if graph not in seen:
            seen.add(graph)
            waiting += graph.callers if isinstance(graph, Function) else filter(None, [graph.owner])
    raise EditError(f"{printable(centre.location)} is in a function that the model never calls.")
