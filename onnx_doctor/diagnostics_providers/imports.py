"""Who imports opsets, and which nodes rely on each."""

from typing import Any, NamedTuple

from onnx_doctor.lint.context import Context
from onnx_doctor.model.index import Function, Graph, Model, Node
from onnx_doctor.model.text import quote


class Importer(NamedTuple):
    owner: Model | Function
    nodes: dict[str, list[Node]]
    """By domain, at any depth. The model's are those of the main graph."""

    @property
    def entries(self) -> Any:
        return self.owner.proto.opset_import

    @property
    def label(self) -> str:
        return f"function {quote(self.owner.name)}" if isinstance(self.owner, Function) else "the model"


def importers(context: Context) -> list[Importer]:
    """The model, then its functions."""
    return context.shared(_group)


def _group(context: Context) -> list[Importer]:
    model = context.model
    by_root: dict[Graph, Importer] = {model.graph: Importer(model, {})}
    by_root.update({function: Importer(function, {}) for function in model.functions})
    for graph in model.graphs:
        by_domain = by_root[graph.root].nodes
        for node in graph.nodes:
            by_domain.setdefault(node.domain, []).append(node)
    return list(by_root.values())


def domain_label(domain: str) -> str:
    return f"the domain {quote(domain)}" if domain else "the default domain"
