"""What a model's file declares, in the compact form that `static/facts.d.ts` describes."""

import re
from collections.abc import Iterable
from typing import Any

from onnx import TensorProto

from onnx_doctor.analysis.cost.parameters import parameter_bytes
from onnx_doctor.inspection import facts
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.value_types import stored_type
from onnx_doctor.model.index import Graph, Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import domain_name
from onnx_doctor.viewer.arithmetic import shape_arithmetic
from onnx_doctor.viewer.key_attributes import key_attributes
from onnx_doctor.viewer.proportions import proportion

Json = dict[str, Any]

_LONGEST_LITERAL = 24
_TORCH_SCOPES = "pkg.torch.onnx.name_scopes"


def filled(**fields: Any) -> Json:
    """Without the empty ones, which most nodes and values would otherwise repeat."""
    return {key: field for key, field in fields.items() if field}


class TypeTable:
    """Each distinct type once."""

    def __init__(self) -> None:
        self._types: list[Json] = []
        self._indexes: dict[str, int] = {}

    def index(self, described: facts.TypeFacts | None) -> int | None:
        if described is None:
            return None
        key = f"{described['text']}{described['shape']}"  # a symbol may be called `3` or `?`
        if key not in self._indexes:
            self._indexes[key] = len(self._types)
            self._types.append(_type(described))
        return self._indexes[key]

    def typing(self, types: Iterable[facts.TypeFacts | None]) -> Json:
        """The table, and an index per value."""
        return {"types": self._types, "values": [*map(self.index, types)]}


def _type(described: facts.TypeFacts) -> Json:
    if not described["kind"].endswith("tensor"):
        return {"element": described["text"]}
    dims = described["shape"]
    # Sizes go as text, because JavaScript's numbers do not hold 64 bits.
    shape = [
        _symbol(dim) if isinstance(dim, str) else None if dim is None else str(dim) for dim in dims or ()
    ]
    return {"element": described["text"].partition("[")[0], "shape": None if dims is None else shape}


def _symbol(name: str) -> Json:
    if rough := proportion(name):
        symbol, factor = rough
        return {"symbol": name, "about": [str(factor.numerator), symbol, str(factor.denominator)]}
    return {"symbol": name}


def _stored(described: facts.ModelFacts | facts.GraphFacts | facts.NodeFacts | facts.ValueFacts) -> Any:
    doc = described["doc_string"]
    return [("doc_string", doc), *described["metadata"]] if doc else described["metadata"]


def group_of(node: facts.NodeFacts) -> str:
    """The scope in a node's name, or else the modules that torch's dynamo exporter records."""
    if scope := node["name"].rpartition("/")[0]:
        return scope
    recorded = next((entry for key, entry in node["metadata"] if key == _TORCH_SCOPES), None)
    if recorded is None:
        return ""
    modules = re.findall(r"'([^']*)'", recorded)[:-1]
    return "".join(
        f"/{inner.removeprefix(outer + '.')}"
        for outer, inner in zip(["", *modules], modules, strict=False)
        if inner
    )


def _literal(constant: Node, attributes: list[facts.AttributeFacts]) -> str:
    """A Constant's elements, where they are few and the inspector gives them."""
    if len(attributes) != 1 or (elements := attributes[0]["value"]) is None:
        return ""
    if isinstance(elements, list):
        if len(elements) != attributes[0]["length"]:
            return ""
        tensor = constant.attribute("value")
        elements = elements[0] if isinstance(tensor, Tensor) and not tensor.dims else elements
    return _if_short(elements)


def _stored_literal(value: Value) -> str:
    """An initializer's elements, if they are a shape, axes or the like, which no caller can replace."""
    tensor = value.initializer
    if not isinstance(tensor, Tensor) or tensor.dtype != TensorProto.INT64 or len(tensor.dims) > 1:
        return ""
    if all(reader.domain for reader in value.consumers):  # to another operator, they may be weights
        return ""
    if value.is_overridable or tensor.external or (elements := tensor.values(_LONGEST_LITERAL)) is None:
        return ""
    return _if_short(list(elements) if tensor.dims else elements[0])


def _if_short(elements: object) -> str:
    return spelled if len(spelled := str(elements)) <= _LONGEST_LITERAL else ""


def _doc(schema: facts.SchemaFacts) -> Json:
    def item(name: str, notes: Iterable[str | None], doc: str) -> Json:
        return {"name": name, "note": ", ".join(filter(None, notes)), "text": doc}

    def parameter(formal: facts.ParameterFacts) -> Json:
        option = None if formal["option"] == "single" else formal["option"]
        return item(formal["name"], [formal["type"], option], formal["doc"])

    def attribute(formal: facts.FormalAttributeFacts) -> Json:
        need = "required" if formal["required"] else formal["default"] and f"default {formal['default']}"
        return item(formal["name"], [formal["type"], need], formal["doc"])

    return {
        "version": schema["since_version"],
        "text": ("Deprecated.\n\n" if schema["deprecated"] else "") + schema["doc"],
        "inputs": [parameter(formal) for formal in schema["inputs"]],
        "outputs": [parameter(formal) for formal in schema["outputs"]],
        "attributes": [attribute(formal) for formal in schema["attributes"]],
        "constraints": [
            item(each["name"], each["types"], each["doc"]) for each in schema["type_constraints"]
        ],
    }


class Structure:
    """Ids are the inspector's. Names that nothing defines get further value ids, to be shown by."""

    def __init__(self, inspector: Inspector, name: str) -> None:
        self._inspector = inspector
        self._name = name
        self._schemas = inspector.schemas()
        self._arithmetic = shape_arithmetic(inspector.model)
        self._operators: dict[tuple[str, str, int | None, str | None], int] = {}
        self._missing: dict[tuple[int, str], int] = {}
        self._literals: dict[Node, str] = {}

    def describe(self) -> Json:
        inspector, overview = self._inspector, self._inspector.overview()
        graphs = [self._graph(graph) for graph in inspector.model.graphs]
        nodes = [self._node(node) for node in inspector.model.nodes]
        missing = [{"name": name, "graph": graph, "missing": True} for graph, name in self._missing]
        return {
            "name": self._name,
            "about": [
                ("Producer", f"{overview['producer_name']} {overview['producer_version']}".strip()),
                ("IR version", str(overview["ir_version"])),
                ("Domain", overview["domain"]),
                ("Version", str(overview["model_version"] or "")),
            ],
            "metadata": _stored(overview),
            "graphs": graphs,
            "nodes": nodes,
            "values": [*map(self._value, inspector.values), *missing],
            "operators": [
                {
                    "name": name,
                    "domain": domain_name(domain),
                    "opset": opset,
                    "doc": key and _doc(self._schemas[key]),
                }
                for name, domain, opset, key in self._operators
            ],
            "declared": TypeTable().typing(map(self._declared, inspector.values)),
        }

    def _graph(self, graph: Graph) -> Json:
        inspector = self._inspector
        described = inspector.graph(graph)
        label = self._name if graph.is_main else described["name"]
        if graph.owner:
            owner = graph.owner.name.rpartition("/")[2] or graph.owner.op_type
            label = f"{text(owner)}: {described['slot']}"
        owners = (tensor.owner for tensor in graph.initializers)
        return {
            "kind": described["kind"],
            "name": described["name"],
            "label": label,
            "owner": described["owner"],
            "nodes": [inspector.node_ids[node] for node in graph.nodes],
            "inputs": [self._port(described["id"], port) for port in described["inputs"]],
            "outputs": [self._port(described["id"], port) for port in described["outputs"]],
            "captures": described["captures"],
            "initializers": [inspector.value_ids[value] for value in owners if isinstance(value, Value)],
            "opsets": [
                (domain_name(opset["domain"]), str(opset["version"])) for opset in described["opsets"]
            ],
            "metadata": _stored(described),
        }

    def _port(self, graph: int, operand: facts.Operand) -> int:
        if operand["value"] is not None:
            return operand["value"]
        unused_id = len(self._inspector.values) + len(self._missing)
        return self._missing.setdefault((graph, operand["name"]), unused_id)

    def _node(self, node: Node) -> Json:
        described, graph = self._inspector.node(node), self._inspector.graph_ids[node.graph]
        operator = (described["op_type"], described["domain"], described["opset"], described["schema"])
        if node.is_op("Constant"):
            self._literals[node] = _literal(node, described["attributes"])
        entries = [{"label": each["slot"], "graph": each["graph"]} for each in described["subgraphs"]]
        if described["function"] is not None:
            entries.append({"label": "function", "graph": described["function"]})
        return {
            "graph": graph,
            "operator": self._operators.setdefault(operator, len(self._operators)),
            "name": described["name"],
            "inputs": [self._port(graph, each) if each["name"] else None for each in described["inputs"]],
            "outputs": [each["value"] for each in described["outputs"]],
            **filled(
                group=group_of(described),
                keyAttributes=key_attributes(described),
                arithmetic=node in self._arithmetic,
                captures=described["captures"],
                attributes=[
                    {
                        "name": each["name"],
                        "type": each["type"],
                        "text": each["text"],
                        "default": each["default"],
                    }
                    for each in described["attributes"]
                ],
                entries=entries,
                metadata=_stored(described),
            ),
        }

    def _value(self, value: Value) -> Json:
        compact = {"name": text(value.name), "graph": self._inspector.graph_ids[value.graph]}
        if value.declarations or value.initializer:  # of most values, the file says no more than the name
            described = self._inspector.value(value)
            compact |= filled(metadata=_stored(described))
            if tensor := described["initializer"]:
                compact |= filled(literal=self._inspector.weight_values and _stored_literal(value))
                return compact | {"storage": tensor["storage"]["text"], "bytes": tensor["bytes"]}
        if value.producer and value.producer in self._literals:
            compact |= filled(bytes=parameter_bytes(value.producer), literal=self._literals[value.producer])
        return compact

    def _declared(self, value: Value) -> facts.TypeFacts | None:
        """A Constant's tensor states its type as an initializer does."""
        declared = self._inspector.declared(value)
        if declared is None and value.producer and value.producer.is_op("Constant") and value.constant:
            return stored_type(value.constant)
        return declared
