"""A model's initializers and nodes as protos, each with its path."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from onnx import FunctionProto, GraphProto, NodeProto

from onnx_doctor.model.index import Model, canonical_domain
from onnx_doctor.stats.forest import KINDS
from onnx_doctor.stats.protos import Item, Parent, with_data
from onnx_doctor.stats.trees import stats_tree_ensemble
from onnx_doctor.storage.reader import ModelSource, open_model
from onnx_doctor.text.wording import decode

Path = tuple[str, ...]
Measures = Mapping[tuple[str, str], Callable[[Parent, NodeProto], Any]]

TREE_ENSEMBLES: Measures = {("ai.onnx.ml", op_type): stats_tree_ensemble for op_type in KINDS}


def enumerate_nodes(onx: ModelSource | Parent, recursive: bool = True) -> Iterator[tuple[Path, Parent, Item]]:
    """Yield `(path, parent, item)` for the initializers, the sparse initializers and the nodes.

    A model's paths start with the name of its graph or of a function. A node without a name is `#3`.
    """
    for path, parent, item, model in _items(onx, recursive):
        yield path, parent, with_data(item, model) if model else item


def enumerate_stats_nodes(
    onx: ModelSource | Parent, recursive: bool = True, stats_fcts: Measures | None = None
) -> Iterator[tuple[Path, Parent, Any]]:
    """Yield `(path, parent, statistics)` for the nodes whose `(domain, op_type)` is in `stats_fcts`."""
    given = TREE_ENSEMBLES if stats_fcts is None else stats_fcts
    measures = {(canonical_domain(domain), op_type): each for (domain, op_type), each in given.items()}
    for path, parent, item, model in _items(onx, recursive):
        key = (canonical_domain(item.domain), item.op_type) if isinstance(item, NodeProto) else None
        if key is not None and key in measures:
            yield path, parent, measures[key](parent, with_data(item, model) if model else item)  # type: ignore[arg-type]


def _items(onx: ModelSource | Parent, recursive: bool) -> Iterator[tuple[Path, Parent, Item, Model | None]]:
    if isinstance(onx, GraphProto | FunctionProto):
        return ((*entry, None) for entry in _scope(onx, (), recursive))
    model = open_model(onx)
    roots = (model.graph, *model.functions)
    return ((*entry, model) for root in roots for entry in _scope(root.proto, (root.name,), recursive))


def _scope(parent: Parent, path: Path, recursive: bool) -> Iterator[tuple[Path, Parent, Item]]:
    """This reads the protos and not the index, because a bare graph or function has no model to index."""
    if isinstance(parent, GraphProto):
        yield from (((*path, decode(each.name)), parent, each) for each in parent.initializer)
        yield from (((*path, decode(each.values.name)), parent, each) for each in parent.sparse_initializer)
    for index, node in enumerate(parent.node):
        name = decode(node.name) or f"#{index}"
        yield (*path, name), parent, node
        for attribute in node.attribute if recursive else ():
            level = f"{name}/{decode(attribute.name)}"
            if attribute.HasField("g"):
                yield from _scope(attribute.g, (*path, level), recursive)
            for position, graph in enumerate(attribute.graphs):
                yield from _scope(graph, (*path, f"{level}/{position}"), recursive)
