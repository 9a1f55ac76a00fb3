"""What `inspect` says, as its JSON holds it: descriptions with their ids resolved to names and locations."""

from collections.abc import Iterable, Mapping
from typing import Any

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.inspection.facts import Operand, Port, StepFacts
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.schemas import describe_schema
from onnx_doctor.inspection.tensors import describe_tensor
from onnx_doctor.inspection.value_types import inferred_type
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Subject, Value
from onnx_doctor.model.lookup import defined_values
from onnx_doctor.model.source import Source, source_of
from onnx_doctor.model.tensors import SparseTensor, Tensor

Entry = dict[str, Any]

_MOST_INTEGERS = 16


class Report:
    def __init__(
        self,
        inspector: Inspector,
        context: Context,
        findings: Iterable[Finding] = (),
        *,
        doc: bool = False,
        lifetimes: bool = False,
    ) -> None:
        self._inspector = inspector
        self._context = context
        self._findings = _by_target(findings)
        self._doc = doc
        self._lifetimes = lifetimes
        self._steps: dict[Graph, dict[int, StepFacts]] = {}

    @property
    def _analysis(self) -> Analysis:
        return self._context.analysis

    def overview(self) -> Entry:
        inspector, model = self._inspector, self._inspector.model
        entry = _without(inspector.overview())
        entry["functions"] = [_without(function, "graph") for function in entry["functions"]]
        entry["graph"] = _without(self._graph(model.graph), "opsets", "initializers")
        entry["initializers"] = [
            {**tensor, "scope": text(graph.location)}
            for graph in model.graphs
            for tensor in _initializers(graph)
        ]
        return {"kind": "model", "location": model.location, **entry}

    def lifetimes(self, graphs: Iterable[Graph]) -> list[Entry]:
        """Per scope, what ends at each node, and the tagged values. It does without the analysis."""
        return [
            {
                "location": text(graph.location),
                "steps": [self._step(graph, node) for node in graph.order],
                "kept": [text(port.name) for port in graph.outputs],
                "never_read": [
                    text(value.name)
                    for value in defined_values(graph)
                    if not (value.producer or value.consumers or value.is_output)
                ],
                "tags": {text(v.name): tag for v in defined_values(graph) if (tag := self._tag(v))},
            }
            for graph in graphs
        ]

    def describe(self, subject: Subject) -> Entry:
        if isinstance(subject, Model):
            entry = self.overview()
        elif isinstance(subject, Graph):
            entry = self._graph(subject)
        elif isinstance(subject, Node):
            entry = self._node(subject)
        elif isinstance(subject, Value):
            entry = self._value(subject)
        else:
            entry = {"kind": "undefined", "location": text(subject.location), "name": text(subject.name)}
        if self._lifetimes and isinstance(subject, Model | Graph):
            entry["lifetimes"] = self.lifetimes(subject.graphs if isinstance(subject, Model) else [subject])
        return {**entry, "findings": self._findings.get(subject, [])}

    def _graph(self, graph: Graph) -> Entry:
        facts = self._inspector.graph(graph)
        return {
            **_without(facts, "id", "parent", "owner", "slot"),
            "inputs": [self._port(port) for port in facts["inputs"]],
            "outputs": [self._port(port) for port in facts["outputs"]],
            "captures": [self._brief(value) for value in graph.captures],
            "initializers": _initializers(graph),
        }

    def _node(self, node: Node) -> Entry:
        facts = self._inspector.node(node)
        entry = {
            "kind": "node",
            **_without(facts, "id", "schema"),
            "inputs": [self._operand(operand) for operand in facts["inputs"]],
            "outputs": [self._operand(operand) for operand in facts["outputs"]],
            "captures": [self._connected(value) for value in node.captures],
            "subgraphs": [text(subgraph.location) for subgraph in node.subgraphs],
            "function": text(node.function.location) if node.function else None,
            "source": describe_source(source_of(node)),
        }
        if self._doc:
            signature = signature_of(node)
            entry["schema"] = describe_schema(signature) if signature else None
        if self._lifetimes:
            entry["lifetime"] = self._step(node.graph, node)
        return entry

    def _value(self, value: Value) -> Entry:
        facts = _without(self._inspector.value(value), "id", "graph")
        entry = {"kind": "value", **facts, **self._connected(value)}
        if self._doc:
            signature = signature_of(value.producer) if value.producer else None
            entry["schema"] = describe_schema(signature) if signature else None
        if self._lifetimes:
            own, steps = self._inspector.value_ids[value], self._steps_of(value.graph).items()
            ends = (n for n, s in steps if own in (*s["released"], *s["inputs"], *s["weights"], *s["unused"]))
            entry["last_use"] = next((text(self._inspector.model.nodes[n].location) for n in ends), None)
        return entry

    def _brief(self, value: Value) -> Entry:
        return {
            "name": text(value.name),
            "declared": self._inspector.declared(value),
            "inferred": inferred_type(self._analysis.info(value)),
        }

    def _connected(self, value: Value) -> Entry:
        entry = {
            **self._brief(value),
            "elements": _small_integers(value.constant),
            "producer": text(value.location),
            "consumers": [text(node.location) for node in dict.fromkeys(value.consumers)],
            "output_of": [text(port.location) for port in value.declarations if port.role == "output"],
        }
        return {**entry, "tag": self._tag(value)} if self._lifetimes else entry

    def _operand(self, operand: Operand) -> Entry:
        if operand["value"] is not None:
            return self._connected(self._inspector.values[operand["value"]])
        unknown = dict.fromkeys(("declared", "inferred", "elements", "producer"))
        return {"name": operand["name"], **unknown, "consumers": [], "output_of": []}

    def _port(self, port: Port) -> Entry:
        value = None if port["value"] is None else self._inspector.values[port["value"]]
        return {
            **_without(port, "value"),
            "inferred": inferred_type(self._analysis.info(value)),
            "has_initializer": bool(value and value.initializer),
        }

    def _tag(self, value: Value) -> str | None:
        return self._inspector.tags[self._inspector.value_ids[value]]

    def _steps_of(self, graph: Graph) -> dict[int, StepFacts]:
        if graph not in self._steps:
            self._steps[graph] = {step["node"]: step for step in self._inspector.lifetimes(graph)}
        return self._steps[graph]

    def _step(self, graph: Graph, node: Node) -> Entry:
        ended = _without(self._steps_of(graph)[self._inspector.node_ids[node]], "node")
        values = self._inspector.values
        names = {key: [text(values[each].name) for each in ids] for key, ids in ended.items()}
        return {"location": text(node.location), "op_type": text(node.op_type), **names}


def describe_finding(finding: Finding, name_key: str = "rule_name") -> Entry:
    """`source` is as in the JSON of `check`, with the `module` added."""
    diagnostic = finding.as_diagnostic()
    row = diagnostic.as_json()
    keys = ("code", "rule_name", "severity", "message", "suggestion", "location")
    entry = {name_key if key == "rule_name" else key: text(row[key] or "") for key in keys}
    return {**entry, "source": describe_source(diagnostic.source)}


def describe_source(source: Source | None) -> Entry | None:
    if source is None:
        return None
    return {key: text(part) if isinstance(part, str) else part for key, part in source._asdict().items()}


def _small_integers(tensor: Tensor | SparseTensor | None) -> list[int] | None:
    """The elements of a shape, a list of axes or the like."""
    if not isinstance(tensor, Tensor) or tensor.dtype not in INTEGERS or tensor.external:
        return None
    elements = tensor.values(_MOST_INTEGERS)
    return None if elements is None else list(elements)


def _initializers(graph: Graph) -> list[Entry]:
    return [{**describe_tensor(each), "elements": _small_integers(each)} for each in graph.initializers]


def _by_target(findings: Iterable[Finding]) -> dict[Subject, list[Entry]]:
    """A finding on a result is printed at its node, so it counts for both."""
    found: dict[Subject, list[Entry]] = {}
    for finding in findings:
        entry = describe_finding(finding)
        subject = finding.subject
        if isinstance(subject, Declaration):
            subject = subject.value or subject
        found.setdefault(subject, []).append(entry)
        if isinstance(subject, Value) and subject.producer:
            found.setdefault(subject.producer, []).append(entry)
    return found


def _without(facts: Mapping[str, Any], *keys: str) -> Entry:
    return {key: value for key, value in facts.items() if key not in keys}
