"""Initializers of one graph that share a name."""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, graphs
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.equality import are_identical
from onnx_doctor.model.index import Graph
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import quote


def _namesakes(graph: Graph) -> Iterator[list[Tensor | SparseTensor]]:
    by_name: dict[str, list[Tensor | SparseTensor]] = {}
    for initializer in graph.initializers if graph.redefinitions else ():
        by_name.setdefault(initializer.owner.name, []).append(initializer)
    return (group for name, group in by_name.items() if name and len(group) > 1)


@check("non-unique-initializer-name", on=graphs, needs=["redefinition"])
def non_unique_initializer_name(graph: Graph) -> Iterator[Finding]:
    for group in _namesakes(graph):
        dense = [tensor for tensor in group if isinstance(tensor, Tensor)]
        if len(dense) < 2:
            continue
        first, *copies = dense
        message = f"{len(dense):,} initializers are named {quote(first.name)}"
        if all(are_identical(first, copy) for copy in copies):
            yield Finding(copies[0].owner, f"{message}, and are identical.", fix=partial(_remove, copies))
        else:
            suggestion = "Remove the one that is not meant, or rename it together with its readers."
            yield Finding(copies[0].owner, f"{message}, and are not identical.", suggestion)


@check("non-unique-sparse-initializer-name", on=graphs, needs=["redefinition"])
def non_unique_sparse_initializer_name(graph: Graph) -> Iterator[Finding]:
    for first, *others in _namesakes(graph):
        if sparse := next((each for each in others if isinstance(each, SparseTensor)), None):
            other = "a dense" if isinstance(first, Tensor) else "another sparse"
            yield Finding(sparse.owner, f"The {sparse.label} has the name of {other} initializer.")


def _remove(copies: list[Tensor], editor: Editor) -> None:
    for copy in copies:
        editor.remove_initializer(copy)
