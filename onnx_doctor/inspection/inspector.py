"""Describes the parts of one model. What the file declares never waits for the analysis."""

from collections.abc import Iterable
from functools import cached_property

from onnx import OperatorSetIdProto, TensorProto, ValueInfoProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.constness import Tag, value_tags
from onnx_doctor.analysis.structure.lifetimes import lifetimes
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.inspection import facts
from onnx_doctor.inspection.attributes import function_attributes, node_attributes
from onnx_doctor.inspection.plain import metadata, text
from onnx_doctor.inspection.schemas import describe_schema, schema_key
from onnx_doctor.inspection.tensors import describe_tensor
from onnx_doctor.inspection.value_types import declared_type, inferred_type, stored_type
from onnx_doctor.model.index import Declaration, Function, Graph, Model, Node, Value
from onnx_doctor.model.lookup import defined_values
from onnx_doctor.model.tensors import Tensor


class Inspector:
    """Equal descriptions may be one object, so treat them as read-only.

    Initializers' elements are never described. Without `weight_values`, neither are those of Constant
    nodes and of other attributes that may hold what a model has learned.
    """

    def __init__(self, model: Model, *, weight_values: bool = True) -> None:
        self.model = model
        self.weight_values = weight_values
        self.values = [value for graph in model.graphs for value in defined_values(graph)]
        """By id, as `model.nodes` and `model.graphs` are."""
        self.value_ids = {value: index for index, value in enumerate(self.values)}
        self.node_ids = {node: index for index, node in enumerate(model.nodes)}
        self.graph_ids = {graph: index for index, graph in enumerate(model.graphs)}
        self._declared: dict[bytes, facts.TypeFacts | None] = {}

    def overview(self) -> facts.ModelFacts:
        model, proto = self.model, self.model.proto
        return facts.ModelFacts(
            file=text(model.snapshot.path.name) if model.snapshot else None,
            ir_version=proto.ir_version,
            producer_name=text(proto.producer_name),
            producer_version=text(proto.producer_version),
            domain=text(proto.domain),
            model_version=proto.model_version,
            opsets=_opsets(proto.opset_import),
            functions=[self._function(function) for function in model.functions],
            n_graphs=len(model.graphs),
            n_nodes=len(model.nodes),
            n_initializers=sum(len(graph.initializers) for graph in model.graphs),
            doc_string=text(proto.doc_string),
            metadata=metadata(proto),
        )

    def _function(self, function: Function) -> facts.FunctionSummary:
        return facts.FunctionSummary(
            graph=self.graph_ids[function],
            location=text(function.location),
            domain=text(function.domain),
            name=text(function.name),
            overload=text(function.id[2]),
            inputs=[text(port.name) for port in function.inputs],
            outputs=[text(port.name) for port in function.outputs],
            n_nodes=len(function.nodes),
            n_calls=len(function.callers),
        )

    def graph(self, graph: Graph) -> facts.GraphFacts:
        """A scope from the outside: no nodes, no inner values."""
        function = graph if isinstance(graph, Function) else None
        importer = graph.root.proto if isinstance(graph.root, Function) else self.model.proto
        return facts.GraphFacts(
            id=self.graph_ids[graph],
            location=text(graph.location),
            name=text(graph.name),
            kind="function" if function else "subgraph" if graph.owner else "graph",
            domain=text(function.domain) if function else None,
            parent=self.graph_ids[graph.parent] if graph.parent else None,
            owner=self.node_ids[graph.owner] if graph.owner else None,
            slot=text(graph.slot),
            opsets=_opsets(importer.opset_import),
            inputs=[self._port(port) for port in graph.inputs],
            outputs=[self._port(port) for port in graph.outputs],
            captures=self._ids(graph.captures),
            initializers=[describe_tensor(tensor) for tensor in graph.initializers],
            attributes=function_attributes(function, weight_values=self.weight_values) if function else [],
            n_nodes=len(graph.nodes),
            doc_string=text(graph.proto.doc_string),
            metadata=metadata(graph.proto),
        )

    def node(self, node: Node) -> facts.NodeFacts:
        proto, signature = node.proto, signature_of(node)
        return {
            "id": self.node_ids[node],
            "location": text(node.location),
            "name": text(proto.name),
            "op_type": text(node.op_type),
            "domain": text(node.domain),
            "overload": text(proto.overload),
            "opset": node.opset,
            "schema": schema_key(signature) if signature else None,
            "inputs": self._operands(proto.input[:], node.inputs),
            "outputs": self._operands(proto.output[:], node.outputs),
            "captures": self._ids(node.captures) if node.subgraphs else [],
            "attributes": node_attributes(node, weight_values=self.weight_values),
            "subgraphs": [{"slot": text(sub.slot), "graph": self.graph_ids[sub]} for sub in node.subgraphs],
            "function": self.graph_ids[node.function] if node.function else None,
            "doc_string": text(proto.doc_string),
            "metadata": metadata(proto),
        }

    def value(self, value: Value) -> facts.ValueFacts:
        tensor = value.initializer
        protos: list[ValueInfoProto | TensorProto] = [each.proto for each in value.declarations if each.proto]
        if tensor:
            protos.append(tensor.proto if isinstance(tensor, Tensor) else tensor.values.proto)
        return {
            "id": self.value_ids[value],
            "location": text(value.location),
            "name": text(value.name),
            "graph": self.graph_ids[value.graph],
            "origin": "node" if value.producer else "input" if value.is_input else "initializer",
            "is_output": any(d.role == "output" and d.graph is value.graph for d in value.declarations),
            "producer": self.node_ids[value.producer] if value.producer else None,
            "consumers": [self.node_ids[node] for node in dict.fromkeys(value.consumers)],
            "declared": self.declared(value),
            "initializer": describe_tensor(tensor) if tensor else None,
            "doc_string": next((text(proto.doc_string) for proto in protos if proto.doc_string), ""),
            "metadata": [pair for proto in protos for pair in metadata(proto)],
        }

    def declared(self, value: Value) -> facts.TypeFacts | None:
        """The type that the file states, in a declaration or else by an initializer."""
        for declaration in value.declarations:
            if found := self._declared_by(declaration):
                return found
        return stored_type(value.initializer) if value.initializer else None

    def inferred(self, analysis: Analysis) -> list[facts.TypeFacts | None]:
        """The inferred type of every value, by id."""
        infos = [analysis.info(value).without_data() for value in self.values]
        described: dict[Info, facts.TypeFacts | None] = {info: inferred_type(info) for info in set(infos)}
        return [described[info] for info in infos]

    def lifetimes(self, graph: Graph) -> list[facts.StepFacts]:
        """A step per node, in the order of a run."""
        return [
            {
                "node": self.node_ids[node],
                "released": self._ids(step.released),
                "inputs": self._ids(step.inputs),
                "weights": self._ids(step.weights),
                "unused": self._ids(step.unused),
            }
            for node, step in lifetimes(graph).items()
        ]

    @cached_property
    def tags(self) -> list[Tag | None]:
        """Whether each value is constant or only carries shapes, by id."""
        tags = value_tags(self.model)
        return [tags.get(value) for value in self.values]

    def schemas(self) -> dict[str, facts.SchemaFacts]:
        """The schemas of the operators in use, by key."""
        used = dict.fromkeys(map(signature_of, self.model.nodes))
        return {schema_key(signature): describe_schema(signature) for signature in used if signature}

    def _ids(self, values: Iterable[Value]) -> list[int]:
        return [self.value_ids[value] for value in values]

    def _operands(self, names: list[str], values: list[Value | None]) -> list[facts.Operand]:
        return [
            {"name": text(name), "value": self.value_ids[value] if value else None}
            for name, value in zip(names, values, strict=True)
        ]

    def _port(self, port: Declaration) -> facts.Port:
        return facts.Port(
            name=text(port.name),
            value=self.value_ids[port.value] if port.value else None,
            location=text(port.location),
            declared=self._declared_by(port) or (self.declared(port.value) if port.value else None),
        )

    def _declared_by(self, declaration: Declaration) -> facts.TypeFacts | None:
        if declaration.proto is None:
            return None
        key = declaration.proto.type.SerializeToString()
        if key not in self._declared:
            self._declared[key] = declared_type(declaration.proto.type)
        return self._declared[key]


def _opsets(imports: Iterable[OperatorSetIdProto]) -> list[facts.Opset]:
    return [facts.Opset(domain=text(opset.domain), version=opset.version) for opset in imports]
