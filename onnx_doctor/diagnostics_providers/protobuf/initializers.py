"""Initializers of one graph that share a name."""

from collections.abc import Iterator
from functools import partial

from onnx import TensorProto

from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, graphs
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.files import same_bytes
from onnx_doctor.model.index import Graph
from onnx_doctor.model.tensors import DATA_FIELDS, SparseTensor, Tensor
from onnx_doctor.text.wording import quote


def _namesakes(graph: Graph) -> Iterator[list[Tensor | SparseTensor]]:
    by_name: dict[str, list[Tensor | SparseTensor]] = {}
    for initializer in graph.initializers if graph.redefinitions else ():
        by_name.setdefault(initializer.owner.name, []).append(initializer)
    return (group for name, group in by_name.items() if name and len(group) > 1)


@check("non-unique-initializer-name", on=graphs)
def non_unique_initializer_name(graph: Graph) -> Iterator[Finding]:
    for group in _namesakes(graph):
        dense = [tensor for tensor in group if isinstance(tensor, Tensor)]
        if len(dense) < 2:
            continue
        first, *copies = dense
        message = f"{len(dense):,} initializers are named {quote(first.name)}"
        if all(_are_identical(first, copy) for copy in copies):
            yield Finding(copies[0].owner, f"{message}, and are identical.", fix=partial(_remove, copies))
        else:
            suggestion = "Remove the one that is not meant, or rename it together with its readers."
            yield Finding(copies[0].owner, f"{message}, and are not identical.", suggestion)


@check("non-unique-sparse-initializer-name", on=graphs)
def non_unique_sparse_initializer_name(graph: Graph) -> Iterator[Finding]:
    for first, *others in _namesakes(graph):
        if sparse := next((each for each in others if isinstance(each, SparseTensor)), None):
            other = "a dense" if isinstance(first, Tensor) else "another sparse"
            yield Finding(sparse.owner, f"The {sparse.label} has the name of {other} initializer.")


def _remove(copies: list[Tensor], editor: Editor) -> None:
    for copy in copies:
        editor.remove_initializer(copy)


def _are_identical(first: Tensor, second: Tensor) -> bool:
    """Bit for bit, so that a NaN equals itself and -0 is not 0, however each is stored."""
    if first.proto.SerializeToString() == second.proto.SerializeToString():
        return True
    if not (first.field and second.field) or _without_data(first) != _without_data(second):
        return False
    if len(first.filled) > 1 or len(second.filled) > 1 or first.dtype == TensorProto.STRING:
        return False
    if first.field == second.field == "raw_data":
        return same_bytes(first.encoded_chunks(), second.encoded_chunks())
    from onnx_doctor.model.arrays import chunks

    return same_bytes(*((chunk.tobytes() for chunk in chunks(tensor)) for tensor in (first, second)))


def _without_data(tensor: Tensor) -> bytes:
    copy = TensorProto()
    copy.CopyFrom(tensor.proto)
    for field in (*DATA_FIELDS, "external_data", "data_location"):
        copy.ClearField(field)
    return copy.SerializeToString()
