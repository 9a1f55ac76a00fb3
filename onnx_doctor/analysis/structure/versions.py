"""The opsets that a model relies on, and the IR version that it needs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from onnx_doctor.analysis.schemas import LATEST_OPSETS
from onnx_doctor.analysis.structure.declared_types import declared_types
from onnx_doctor.analysis.structure.free_text import notes
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.model.forms import tensor_forms
from onnx_doctor.model.index import Declaration, Function, Graph, Model, Node, Subject
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.text.wording import domain_label, domain_name, quote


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


@once_per_model
def importers(model: Model) -> list[Importer]:
    """The model, then its functions."""
    by_root: dict[Graph, Importer] = {model.graph: Importer(model, {})}
    by_root.update({function: Importer(function, {}) for function in model.functions})
    for graph in model.graphs:
        by_domain = by_root[graph.root].nodes
        for node in graph.nodes:
            by_domain.setdefault(node.domain, []).append(node)
    return list(by_root.values())


_FEATURES: list[tuple[int, str, Callable[[Model], object]]] = [
    (4, "initializers that are no inputs", lambda model: any(graph.initializers for graph in model.graphs)),
    (
        5,
        "quantization annotations",
        lambda model: any(getattr(graph.proto, "quantization_annotation", ()) for graph in model.graphs),
    ),
    (6, "sparse tensors", lambda model: model.sparse_tensors),
    (7, "training_info", lambda model: model.proto.training_info),
    (8, "local functions", lambda model: model.functions),
    (9, "defaults of functions", lambda model: any(function.defaults for function in model.functions)),
    (10, "overloads of functions", lambda model: any(function.id[2] for function in model.functions)),
    (11, "device configurations", lambda model: model.proto.configuration),
]


def dtype_uses(model: Model) -> Iterator[tuple[int, Subject]]:
    """The element types of tensors and declarations, each with a place that has it."""
    yield from ((first.dtype, first.owner) for first, *_ in tensor_forms(model))
    for declared in declared_types(model):
        yield from ((dtype, declared.declarations[0]) for dtype in declared.dtypes)


def needed_ir_version(model: Model, *, annotations: bool = True) -> int | None:
    """The lowest that has the model's opsets and features; None if it uses some that onnx does not know.

    Without `annotations`, what an older runtime skips does not count: metadata, and types in functions.
    """
    opsets = (each for root in (model.graph, *model.functions) for each in root.opsets.items())
    if any(opset > LATEST_OPSETS.get(domain, opset) for domain, opset in opsets):
        return None
    if any(dtype and dtype not in DTYPES for dtype, _ in dtype_uses(model)):
        return None
    return max([3, *(version for version, _ in ir_needs(model, annotations=annotations))])


def ir_needs(model: Model, *, annotations: bool = True) -> Iterator[tuple[int, str]]:
    """Each thing in the model that onnx knows, with the first IR version that has it."""
    from onnx.helper import OP_SET_ID_VERSION_MAP

    yield from ((version, feature) for version, feature, is_used in _FEATURES if is_used(model))
    for root in (model.graph, *model.functions):
        for domain, opset in root.opsets.items():
            version = OP_SET_ID_VERSION_MAP.get((domain_name(domain), opset), 3)
            yield version, f"opset {opset} of {domain_label(domain)}"
    for dtype in DTYPES.keys() & {dtype for dtype, _ in dtype_uses(model)}:
        yield DTYPES[dtype].ir_version, f"the type {dtype_name(dtype)}"
    kinds = {layer.kind for declared in declared_types(model) for layer in declared.layers}
    if kinds & {"optional", "sparse_tensor"}:
        yield 8, "optional or sparse types"
    if annotations and (
        any(note.keys and note.subject is not model for note in notes(model))
        or any(function.value_info for function in model.functions)
    ):
        yield 10, "metadata"


def initialized_inputs(graph: Graph) -> list[Declaration]:
    return [port for port in graph.inputs if port.value and port.value.initializer]
