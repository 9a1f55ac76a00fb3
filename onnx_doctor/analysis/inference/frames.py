"""The facts from one evaluation of one scope."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison, Requirement
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, given_floors, split_offset
from onnx_doctor.analysis.faults import Fault
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.value_facts import NOTHING, Info
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Graph, Node, Value
from onnx_doctor.model.ordering import components


class Frame:
    """The main graph has one frame. A function has one per distinct call, shared by calls that are alike."""

    def __init__(
        self, graph: Graph, parent: Frame | None = None, arguments: Mapping[str, Attribute] | None = None
    ) -> None:
        self.graph = graph
        self.arguments: Mapping[str, Attribute] = parent.arguments if parent else arguments or {}
        """The attributes of the enclosing function in this call."""
        self.facts: dict[Value, Info | None] = {}
        """Its own values and those it captures. None for an argument that the call omits."""
        self.inner: dict[Node, list[Frame]] = {}
        """For a call, the function's frame; else a frame per subgraph that was evaluated."""
        self.trips: dict[Node, Dim] = {}
        """How often each Loop or Scan runs its body."""
        self.faults: list[Fault] = []
        self.requirements: list[Requirement] = []
        """In the order of the nodes. A node that is like an earlier one does not repeat them."""
        self.floors: dict[Dim, int] = {}
        """The least value of each size that a window has had to fit into so far, less its offset."""
        self.skipped: set[Node] = set()
        """Nodes that were not inferred: unknown operators, and nodes that are malformed or failed."""
        self.runs: bool | None = True
        """Whether it runs when its owner does. None for a branch whose condition is not known."""
        self.entered: Dim = UNKNOWN
        """Where that is not known: a size that is 0 just when it does not run, if there is one."""
        if parent:
            self.facts = {value: parent.facts.get(value, NOTHING) for value in graph.captures}

    def info(self, value: Value | None) -> Info:
        return (value and self.facts.get(value)) or NOTHING

    @property
    def outputs(self) -> list[Info]:
        return [self.info(port.value) for port in self.graph.outputs]

    def operands(self, node: Node) -> tuple[Info | None, ...]:
        facts = self.facts
        if all(known := tuple(map(facts.get, node.inputs))):  # type: ignore[arg-type]
            return known
        pairs = zip(node.inputs, node.proto.input, strict=True)
        return tuple(
            [facts.get(value, NOTHING) if value else NOTHING if name else None for value, name in pairs]
        )

    def attributes(self, node: Node) -> Mapping[str, Attribute]:
        """The node's attributes, with references resolved. One that the call omits is left out."""
        if node.graph.root.target_type != "function":
            return node.attributes
        resolved = {
            name: self.arguments.get(attribute.reference) if attribute.reference else attribute
            for name, attribute in node.attributes.items()
        }
        return {name: attribute for name, attribute in resolved.items() if attribute}

    def require(self, requirements: Sequence[Requirement]) -> None:
        self.requirements += requirements
        for each in requirements:
            match each.clause:
                case (Comparison(int(least), "<=", size),) if each.cause == Cause.WINDOW:
                    varying, offset = split_offset(size)
                    self.floors[varying] = max(least - offset, self.floors.get(varying, least - offset))

    def tightened(self, info: Info) -> Info:
        """A length that is cut off at 0 need not be, once an earlier node has refused the short inputs."""
        shape = info.shape and tuple(given_floors(size, self.floors) for size in info.shape)
        return info if shape == info.shape else info._replace(shape=shape)

    def op(self, node: Node) -> Op:
        outputs = [self.info(value) for value in node.outputs]
        return Op(node, signature_of(node), self.operands(node), self.attributes(node), outputs)


class Reach(IntEnum):
    """How surely a run of the model gets to a frame."""

    ALWAYS = 0
    SOMETIMES = 1
    NEVER = 2


class Visit(NamedTuple):
    frame: Frame
    runs: Reach
    calls: tuple[Node, ...]
    """The calls of functions that lead to it."""


_REACH = {True: Reach.ALWAYS, None: Reach.SOMETIMES, False: Reach.NEVER}


def walk(main: Frame, enters: Callable[[Frame], object] = bool) -> Iterator[Visit]:
    """`main`, and the frames that it leads to through those that `enters` accepts, outer ones first.

    A frame that calls share is visited again only if it runs more surely that way.
    """
    seen: dict[Frame, Reach] = {}
    waiting = [Visit(main, Reach.ALWAYS, ())]
    while waiting:
        frame, runs, calls = visit = waiting.pop()
        if frame in seen and seen[frame] <= runs:
            continue
        seen[frame] = runs
        yield visit
        for node, frames in reversed(frame.inner.items()):
            path = (*calls, node) if node.function else calls
            waiting += [
                Visit(inner, max(runs, _REACH[inner.runs]), path)
                for inner in reversed(frames)
                if enters(inner)
            ]


def innermost_first(main: Frame) -> list[Frame]:
    """Every frame once, after the frames of its calls and subgraphs."""
    frames = list(dict.fromkeys(visit.frame for visit in walk(main)))[::-1]
    groups = components(frames, lambda frame: [each for inner in frame.inner.values() for each in inner])
    return [frame for group in groups for frame in group]
