"""Boxes, edges and clusters."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cache, lru_cache

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto, of_tensor, refine
from onnx_doctor.dot import palette
from onnx_doctor.dot.findings import Box, Marks, outline
from onnx_doctor.dot.labels import literal, node_label, type_label
from onnx_doctor.dot.syntax import block, statement, string
from onnx_doctor.model.index import Declaration, Graph, Node, Value
from onnx_doctor.model.neighbourhood import Region
from onnx_doctor.text.wording import decode

_PREAMBLE = (
    'graph [rankdir=TB, nodesep=0.25, ranksep=0.25, pad=0.15, fontname="Helvetica", fontsize=10];',
    'node [shape=box, style="rounded,filled", color="#888888", fontcolor="#222222", fontname="Helvetica", '
    'fontsize=10, height=0.3, margin="0.12,0.05"];',
    'edge [color="#555555", fontcolor="#555555", fontname="Helvetica", fontsize=8, arrowsize=0.7];',
)
_CLUSTER = {"style": '"rounded,filled"', "color": '"#888888"', "fillcolor": '"#8fd3c722"', "labeljust": "l"}
_STUB = {"style": '"rounded,dashed"'}


class Drawing:
    """One picture. Boxes are numbered as they are met, so that no name from the model is an identifier."""

    def __init__(self, analysis: Analysis, region: Region | None, marks: Marks, subgraphs: bool) -> None:
        self._analysis = analysis
        self._region = region
        self._marks = marks
        self._subgraphs = subgraphs
        self._ids: dict[Hashable, str] = {}
        self._drawn: set[Hashable] = set()
        self._edges: list[tuple[Value | str, Hashable, str]] = []
        """The value or undefined name, the box that reads it, and the style."""
        self._links: list[str] = []
        self._literal = cache(self._written_out)
        self._type = cache(type_label)
        self._string = lru_cache(maxsize=1024)(string)
        """For labels, which repeat."""

    def text(self) -> str:
        model = self._analysis.model
        boxes = list(self._scope(self._region.graph if self._region else model.graph))
        if self._subgraphs and not self._region:
            for function in model.functions:
                boxes += self._cluster(function, function.location)
        return "\n".join(block("digraph", [*_PREAMBLE, *boxes, *self._connections(), *self._links])) + "\n"

    def _id(self, box: Hashable) -> str:
        return self._ids.get(box) or self._ids.setdefault(box, f"n{len(self._ids)}")

    def _info(self, value: Value) -> Info:
        """A scope that the analysis did not enter still has its declarations."""
        info = self._analysis.info(value)
        if info.kind == "unknown" and value.initializer:
            return of_tensor(value.initializer)
        return _declared(value.declarations[0]) if info.kind == "unknown" and value.is_input else info

    def _inlined(self, value: Value) -> str | None:
        return None if value.producer and value.producer.op_type != "Constant" else self._literal(value)

    def _written_out(self, value: Value) -> str | None:
        """A constant keeps its box if there is something to show on it."""
        box = value.producer or value
        if box in self._marks or (self._region and self._region.centre in (box, value)):
            return None
        return literal(value)

    def _scope(self, graph: Graph) -> Iterator[str]:
        region = self._region if self._region and self._region.graph is graph else None
        nodes = [node for node in graph.nodes if node in region.nodes] if region else graph.nodes
        read = {value for node in nodes for value in node.reads} if region else set()
        owners = [] if self._subgraphs else [node for node in nodes if node.subgraphs]
        captured = {value for node in owners for value in node.captures}

        def needs_box(value: Value | None) -> bool:
            return not value or not self._inlined(value) or value.is_output or value in captured

        sources = [port.value for port in graph.inputs] + [each.owner for each in graph.initializers]
        for value in dict.fromkeys(sources):
            in_view = not region or value in read or value is region.centre
            if isinstance(value, Value) and in_view and needs_box(value):
                fill = palette.INITIALIZER if value.initializer else palette.INPUT
                yield self._box(value, fill, value.name, self._type(self._info(value)))
        for node in nodes:
            if not node.outputs or any(map(needs_box, node.outputs)):
                yield from self._node(node)
        for port in graph.outputs:
            if not region or (port.value and (port.value.producer or port.value) in self._drawn):
                info = refine(self._info(port.value) if port.value else NOTHING, _declared(port))
                yield self._box(port, palette.OUTPUT, port.name, type_label(info))
                if port.value:
                    self._edges.append((port.value, port, "" if port.value.graph is graph else "dotted"))
        if region:
            yield from self._exits(region, nodes)

    def _node(self, node: Node) -> Iterator[str]:
        if node.is_op("Constant") and node.outputs and (value := node.outputs[0]):
            label = ["Constant", literal(value) or self._type(self._info(value))]
        else:
            label = node_label(node, self._inlined)
        yield self._box(node, palette.fill(node), *label)
        for at, value in enumerate(node.inputs):
            if value and not self._inlined(value):
                self._edges.append((value, node, "" if value.graph is node.graph else "dotted"))
            elif not value and (name := decode(node.proto.input[at])):
                self._edges.append((name, node, ""))
        if node.subgraphs and not self._subgraphs:
            self._edges += [(value, node, "dotted") for value in node.captures]
            return
        for body in node.subgraphs:
            yield from self._cluster(body, f"{node.op_type}: {body.slot}")
            for port in body.outputs:
                self._links.append(statement(f"{self._id(port)} -> {self._id(node)}", {"style": "dashed"}))

    def _cluster(self, graph: Graph, title: str) -> list[str]:
        header = statement("graph", {"label": string(title)} | _CLUSTER)
        return block(f"subgraph cluster_{self._id(graph)}", [header, *self._scope(graph)])

    def _box(self, box: Box, fill: str, *label: str) -> str:
        self._drawn.add(box)
        text, tooltip = self._string(*label), string(box.location)
        if not self._region and box not in self._marks:  # the usual box, of which there may be 100,000
            return f'{self._id(box)} [label={text}, fillcolor="{fill}", tooltip={tooltip}];'
        attributes = {"label": text, "fillcolor": f'"{fill}"', "tooltip": tooltip}
        centre = self._region.centre if self._region else None
        if box is centre or (isinstance(centre, Value) and box is centre.producer):
            attributes |= {"color": '"#222222"', "penwidth": "2"}
        if box in self._marks:
            attributes |= outline(self._marks[box])
        return statement(self._id(box), attributes)

    def _exits(self, region: Region, nodes: list[Node]) -> Iterator[str]:
        """A stub for each result that is read beyond the region."""
        beyond = {value for node in region.graph.nodes if node not in region.nodes for value in node.reads}
        for node in nodes:
            for value in node.outputs:
                if value and value in beyond and node in self._drawn:
                    yield statement(self._id((value,)), {"label": string(value.name)} | _STUB)
                    self._edges.append((value, (value,), ""))

    def _connections(self) -> Iterator[str]:
        """The edges, with a stub for each source that is undefined or out of view."""
        for value, reader, style in self._edges:
            source: Hashable = value
            if isinstance(value, Value) and value.producer in self._drawn:
                source = value.producer
            if source not in self._drawn:
                self._drawn.add(source)
                label = string(value, "undefined") if isinstance(value, str) else string(value.name)
                yield statement(self._id(source), {"label": label} | _STUB)
            label = self._string("?" if isinstance(value, str) else self._type(self._info(value)))
            yield f"{self._id(source)} -> {self._id(reader)} [label={label}{style and f', style={style}'}];"


def _declared(port: Declaration) -> Info:
    return from_proto(port.proto.type) if port.proto else NOTHING
