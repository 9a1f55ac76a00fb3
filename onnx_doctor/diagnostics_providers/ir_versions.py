"""The IR version that a model needs."""

from collections.abc import Callable, Iterator

from onnx import IR_VERSION

from onnx_doctor.analysis.history import LATEST_OPSETS
from onnx_doctor.diagnostics_providers.declared_types import declared_types
from onnx_doctor.diagnostics_providers.notes import notes
from onnx_doctor.lint.context import Context
from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.editing import Editor
from onnx_doctor.model.index import Declaration, Graph, Model, Target

_FEATURES: list[tuple[int, Callable[[Model], object]]] = [
    (5, lambda model: any(getattr(graph.proto, "quantization_annotation", ()) for graph in model.graphs)),
    (6, lambda model: model.sparse_tensors),
    (7, lambda model: model.proto.training_info),
    (8, lambda model: model.functions),
    (9, lambda model: any(function.defaults for function in model.functions)),
    (10, lambda model: any(function.id[2] or function.value_info for function in model.functions)),
    (11, lambda model: model.proto.configuration),
]


def dtype_uses(context: Context) -> Iterator[tuple[int, Target]]:
    """The element types of tensors and declarations, each with a place that has it."""
    for tensor in context.model.tensors:
        yield tensor.dtype, tensor.owner
    for declared in declared_types(context):
        yield from ((dtype, declared.declarations[0]) for dtype in declared.dtypes)


def needed_ir_version(context: Context) -> int | None:
    """The lowest that has the model's opsets and features; None if it uses some that onnx does not know."""
    from onnx.helper import OP_SET_ID_VERSION_MAP

    model = context.model
    needs = [3, *(version for version, is_used in _FEATURES if is_used(model))]
    for root in (model.graph, *model.functions):
        for domain, opset in root.opsets.items():
            if opset > LATEST_OPSETS.get(domain, opset):
                return None
            needs.append(OP_SET_ID_VERSION_MAP.get((domain or "ai.onnx", opset), 3))
    for dtype in {dtype for dtype, _ in dtype_uses(context) if dtype}:
        if dtype not in DTYPES:
            return None
        needs.append(DTYPES[dtype].ir_version)
    kinds = {kind for declared in declared_types(context) for kind, _ in declared.layers}
    if kinds & {"optional_type", "sparse_tensor_type"}:
        needs.append(8)
    if any(note.keys and note.target is not model for note in notes(context)):
        needs.append(10)
    if any(graph.initializers for graph in model.graphs):
        needs.append(4)
    return max(needs)


def initialized_inputs(graph: Graph) -> list[Declaration]:
    return [port for port in graph.inputs if port.value and port.value.initializer]


def ir_version_fix(context: Context) -> Callable[[Editor], None] | None:
    """Sets the version that the model needs, if there is one under which it is valid."""
    needed = needed_ir_version(context)
    # Only up to IR 3 may an input of a subgraph have an initializer.
    if needed is None or any(graph.owner and initialized_inputs(graph) for graph in context.model.graphs):
        return None

    def set_version(editor: Editor) -> None:
        editor.model.proto.ir_version = min(needed, IR_VERSION)

    return set_version
