"""A model's scopes, nodes and values, with who produces and who reads each.

The index takes a model as it is. A name defined twice, a cycle or a dangling reference is recorded
for the rules to report, and never raises. Names are always `str`, and the default domain is always
the empty string. Editing the proto outdates the index: `build.reindex` gives a fresh one.

Everything that a finding can point at has a `location`, as the reports print it, and a `position`,
which sorts in the order of the file.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, ValueInfoProto

from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.external import Obstacle, locate
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.ordering import components
from onnx_doctor.model.payloads import Payloads
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import decode, quote

Position = tuple[int, ...]
FunctionId = tuple[str, str, str]
"""Domain, name and overload."""
Role = Literal["input", "output", "value_info"]

_SECTIONS = {"input": 0, "initializer": 1, "node": 2, "output": 3, "value_info": 4}
_NO_ATTRIBUTES: Mapping[str, Attribute] = MappingProxyType({})


def canonical_domain(domain: str | bytes) -> str:
    return "" if domain == "ai.onnx" else decode(domain)


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each domain. As in onnx, the last import counts, and `""` beats `ai.onnx`."""
    ordered = sorted(imports, key=lambda opset: opset.domain != "ai.onnx")
    return {canonical_domain(opset.domain): opset.version for opset in ordered}


class Value:
    """One definition of a name: an input, an initializer (or both at once), or a node's output."""

    __slots__ = ("consumers", "declarations", "graph", "index", "initializer", "name", "producer")
    target_type = "value"

    def __init__(self, name: str, graph: Graph, producer: Node | None, index: int) -> None:
        self.name = name
        self.graph = graph
        self.producer = producer
        self.index = index
        """Its place among the producer's outputs, else the graph's inputs, else its initializers."""
        self.initializer: Tensor | SparseTensor | None = None
        self.declarations: Sequence[Declaration] = ()
        """Its entries as input, output and `value_info`; also as an output of a subgraph."""
        self.consumers: list[Node] = []
        """The nodes that have it as an operand, at any depth, once per operand."""

    def declare(self, declaration: Declaration) -> None:
        declaration.value = self
        if isinstance(self.declarations, list):
            self.declarations.append(declaration)
        else:  # most values have none, and share the empty tuple
            self.declarations = [declaration]

    @property
    def is_input(self) -> bool:
        return bool(self.declarations) and self.declarations[0].role == "input"

    @property
    def is_output(self) -> bool:
        return any(declaration.role == "output" for declaration in self.declarations)

    @property
    def is_overridable(self) -> bool:
        """Whether it is an initializer that the graph's caller may replace with an input."""
        return bool(self.initializer) and self.is_input and not self.graph.model.lists_weights_as_inputs

    @property
    def constant(self) -> Tensor | None:
        """The dense tensor behind it: its initializer or its Constant node's, through Identity nodes."""
        value: Value | None = self
        for _ in range(16):
            if value is None or (node := value.producer) is None:
                break
            if node.is_op("Constant"):
                return node.constant if isinstance(node.constant, Tensor) else None
            value = node.inputs[0] if node.is_op("Identity") and node.inputs else None
        return value.initializer if value and isinstance(value.initializer, Tensor) else None

    @property
    def location(self) -> str:
        if self.producer:
            return self.producer.location
        if self.is_input:
            return self.declarations[0].location
        return f"{self.graph.location}:initializer({self.name})"

    @property
    def position(self) -> Position:
        if self.producer:
            return self.producer.position
        return (*self.graph.position, _SECTIONS["input" if self.is_input else "initializer"], self.index)


class Declaration:
    """An entry in a graph's inputs, outputs or `value_info`. A function's ports have no `proto`."""

    __slots__ = ("graph", "index", "name", "proto", "role", "value")
    target_type = "value"

    def __init__(self, graph: Graph, role: Role, index: int, entry: Any) -> None:
        self.graph = graph
        self.role = role
        self.index = index
        self.proto = entry if isinstance(entry, ValueInfoProto) else None
        self.name = decode(entry.name if isinstance(entry, ValueInfoProto) else entry)
        self.value: Value | None = None
        """None if nothing has that name. A subgraph's output may be a value of an outer graph."""

    @property
    def location(self) -> str:
        return f"{self.graph.location}:{self.role}/{self.index}({self.name})"

    @property
    def position(self) -> Position:
        return (*self.graph.position, _SECTIONS[self.role], self.index)


class Node:
    __slots__ = (
        "attributes",
        "constant",
        "domain",
        "function",
        "graph",
        "index",
        "inputs",
        "op_type",
        "outputs",
        "proto",
        "subgraphs",
    )
    target_type = "node"

    def __init__(
        self, proto: NodeProto, graph: Graph, index: int, op_type: str, inputs: list[Value | None]
    ) -> None:
        self.proto = proto
        self.graph = graph
        self.index = index
        self.op_type = op_type
        self.domain = ""
        self.inputs = inputs
        """None for an omitted operand, and for a name that nothing defines."""
        self.outputs: list[Value | None] = []
        """None for an omitted result."""
        self.attributes = _NO_ATTRIBUTES
        """By name; of two with one name, the last."""
        self.constant: Tensor | SparseTensor | None = None
        """The value of a Constant, whichever attribute holds it. Of a number or a list, it is a copy."""
        self.subgraphs: tuple[Graph, ...] = ()
        self.function: Function | None = None
        """The local function that it calls."""

    @property
    def name(self) -> str:
        return decode(self.proto.name)

    @property
    def label(self) -> str:
        """What a message calls it: `Conv 'stem'`, or `Conv` if it has no name."""
        return f"{self.op_type} {quote(self.name)}" if self.proto.name else self.op_type

    @property
    def input_names(self) -> list[str]:
        return [decode(name) for name in self.proto.input]

    @property
    def output_names(self) -> list[str]:
        return [value.name if value else "" for value in self.outputs]

    @property
    def opset(self) -> int | None:
        """The imported version of its domain."""
        return self.graph.opsets.get(self.domain)

    @property
    def captures(self) -> list[Value]:
        """What its subgraphs read from its own graph and from further out."""
        return list(dict.fromkeys(value for subgraph in self.subgraphs for value in subgraph.captures))

    @property
    def reads(self) -> list[Value]:
        """Its operands and its captures."""
        operands = [value for value in self.inputs if value]
        return operands + self.captures if self.subgraphs else operands

    def is_op(self, op_type: str, domain: str = "") -> bool:
        return self.op_type == op_type and self.domain == domain and self.function is None

    def attribute(self, name: str, default: Any = None) -> Any:
        """The stored value, whatever its type; `default` if it is absent or a reference."""
        attribute = self.attributes.get(name)
        value = attribute.value if attribute else None
        return default if value is None else value

    @property
    def location(self) -> str:
        return f"{self.graph.location}:node/{self.index}({self.name or self.op_type})"

    @property
    def position(self) -> Position:
        return (*self.graph.position, _SECTIONS["node"], self.index)


class Graph:
    """A scope: the main graph, a subgraph, or (as `Function`) a local function's body."""

    target_type = "graph"

    def __init__(
        self,
        proto: GraphProto | FunctionProto,
        model: Model,
        owner: Node | None = None,
        slot: str = "",
        ordinal: int = 0,
    ) -> None:
        self.proto = proto
        self.model = model
        self.name = decode(proto.name)
        self.owner = owner
        self.slot = slot
        """The owner's attribute that holds it: `body`, or `branches/1` for one of a list."""
        self.parent: Graph | None = owner.graph if owner else None
        self.root: Graph = self.parent.root if self.parent else self
        """The main graph or the function that it is in."""
        self.opsets: dict[str, int] = self.parent.opsets if self.parent else model.opsets
        self.position: Position = (*owner.position, ordinal) if owner else (ordinal,)
        self.inputs: list[Declaration] = []
        self.outputs: list[Declaration] = []
        self.value_info: list[Declaration] = []
        self.initializers: list[Tensor | SparseTensor] = []
        """All of them, dense then sparse. Each one's `owner` is its `Value`."""
        self.nodes: list[Node] = []
        self.values: dict[str, Value] = {}
        """The last definition of each name in this scope."""
        self.captures: dict[Value, None] = {}
        """The values of outer scopes that are read in here, at any depth, as an ordered set."""
        self.redefinitions: list[tuple[Value, Value]] = []
        """(value, earlier one) for each name that this scope or an outer one had defined before."""
        self.dangling: list[tuple[Node, int]] = []
        """(node, operand) for each name that nothing defines."""
        self.early_reads: list[tuple[Node, Value]] = []
        """(node, value) where a node of this graph, or a subgraph of it, reads ahead of the producer."""

    @property
    def is_main(self) -> bool:
        return self is self.model.graph

    @cached_property
    def location(self) -> str:
        return f"{self.owner.location}:{self.slot}" if self.owner else "graph"

    @cached_property
    def node_names(self) -> list[str | bytes]:
        """As they are stored. One that is not UTF-8 comes as `bytes`."""
        return [node.proto.name for node in self.nodes]

    def find(self, name: str) -> Value | None:
        """The value of that name in this scope or an outer one."""
        return self.values.get(name) or (self.parent.find(name) if self.parent else None)

    @cached_property
    def _components(self) -> list[list[Node]]:
        def producers(node: Node) -> list[Node]:
            return [value.producer for value in node.reads if value.producer and value.graph is self]

        return components(self.nodes, producers)

    @cached_property
    def order(self) -> Sequence[Node]:
        """The nodes, each after those that it reads from, as far as cycles allow; else as listed."""
        return [node for group in self._components for node in group] if self.early_reads else self.nodes

    @cached_property
    def cycles(self) -> list[list[Node]]:
        """Each group of nodes that depend on one another."""
        if not self.early_reads:
            return []
        own = {node for node, value in self.early_reads if value.producer is node}
        return [group for group in self._components if len(group) > 1 or group[0] in own]


class Function(Graph):
    target_type = "function"
    proto: FunctionProto

    def __init__(self, proto: FunctionProto, model: Model, index: int) -> None:
        super().__init__(proto, model, ordinal=index + 1)
        self.index = index
        self.domain = canonical_domain(proto.domain)
        self.id: FunctionId = (self.domain, self.name, decode(proto.overload))
        self.opsets = opset_versions(proto.opset_import)
        self.defaults: dict[str, Attribute] = {}
        self.callers: list[Node] = []
        self.calls: list[Node] = []
        """The nodes in it, at any depth, that call a local function."""

    @cached_property
    def location(self) -> str:
        return f"function({':'.join(self.id if self.id[2] else self.id[:2])})"


class Model:
    """A `ModelProto` and its index. The proto is a skeleton if `payloads` is not empty.

    `build.index_model` makes one and fills it.
    """

    target_type = "model"
    location = "model"
    position: Position = ()

    def __init__(
        self, proto: ModelProto, payloads: Payloads, snapshot: Snapshot | None, folder: Path | None
    ) -> None:
        self.proto = proto
        self.payloads = payloads
        self.snapshot = snapshot
        """The file that it was read from."""
        self.folder = folder or (snapshot.path.parent if snapshot else None)
        """Where its external data is. None if that is not known."""
        self.opsets = opset_versions(proto.opset_import)
        self.graph = Graph(proto.graph, self)
        self.functions = [Function(function, self, index) for index, function in enumerate(proto.functions)]
        self.graphs: list[Graph] = []
        """Every scope, functions included, each before those inside it."""
        self.nodes: list[Node] = []
        """Every node of every scope."""
        self.nodes_by_op: dict[str, list[Node]] = {}
        self.annotated_nodes: list[Node] = []
        """Those with a doc string, metadata or a device configuration."""
        self.tensors: list[Tensor] = []
        """Every dense tensor, and the parts of the sparse ones."""
        self.sparse_tensors: list[SparseTensor] = []
        self.originals: dict[Subject, object] = {}
        """For a model that came from an `ir.Model`, the caller's own object for each thing in it."""
        self.facts: dict[object, Any] = {}
        """What `once_per_model` has worked out."""
        self._data_files: dict[str, Snapshot | Obstacle] = {}

    @property
    def is_bare(self) -> bool:
        """Whether it is only a graph, with no versions or metadata."""
        return not isinstance(self.proto, ModelProto)

    @property
    def main_scopes(self) -> list[Graph]:
        """The main graph and its subgraphs. Functions have names of their own."""
        return [graph for graph in self.graphs if graph.root is self.graph]

    @property
    def lists_weights_as_inputs(self) -> bool:
        """Before IR version 4, every initializer has to be an input, and is a constant all the same."""
        return self.proto.ir_version < 4

    def data_file(self, location: str) -> Snapshot | Obstacle:
        """The external data file at `location`, or why it cannot be used."""
        if location not in self._data_files:
            self._data_files[location] = locate(location, self.folder, self.snapshot and self.snapshot.path)
        return self._data_files[location]


Subject = Model | Graph | Node | Value | Declaration
