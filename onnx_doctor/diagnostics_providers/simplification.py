"""Functions, opset imports, nodes and initializers that the outputs do not need."""

from collections.abc import Container, Iterator
from functools import partial

from onnx import OperatorSetIdProto, TensorProto

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.analysis.structure.versions import Importer, importers
from onnx_doctor.editing.editor import Editor, removal
from onnx_doctor.editing.prune import prune_node
from onnx_doctor.lint.checks import check, graphs, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Function, Graph, Model, Node, Value, canonical_domain
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import byte_size, counted, domain_label, listing, quote

_LAYERS = ("Attention", "Conv", "Einsum", "Gemm", "GRU", "LSTM", "MatMul", "Norm", "PRelu", "RNN")
"""Parts of the names of operators whose constant operands are learned."""
_LEAST_WEIGHTS = 16
_NO_WEIGHT_TYPES = (TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING)


@check("unused-functions", on=whole_model, needs=["function"])
def unused_functions(model: Model, context: Context) -> Iterator[Finding]:
    called = {function.id for function in usage(context.model).called}
    uncalled = [function for function in model.functions if function.id not in called and function.name]
    if not uncalled or not usage(context.model).is_sound(model.graph):
        return
    # A node that resolves to no function may be a misspelled call, or an operator that has one as a fallback.
    others = [node for node in model.nodes if not node.function]
    names = {node.op_type for node in others}
    domains = {node.domain for node in others if signature_of(node) is None}
    for function in uncalled:
        if function.name not in names and function.domain not in domains:
            how = "called only from unused functions" if function.callers else "never called"
            fix = removal(model.proto.functions, [function.proto])
            yield Finding(function, f"Function {quote(function.name)} is {how}.", fix=fix)


@check("unused-opset-imports", on=lambda context: importers(context.model))
def unused_opset_imports(importer: Importer, context: Context) -> Iterator[Finding]:
    owner = importer.owner
    # Many tools expect the default domain whether or not a node is in it.
    used = {"", *importer.nodes}
    if not isinstance(owner, Function) or owner.calls:  # a runtime inlines a body under its caller's imports
        used |= context.shared(_domains_in_functions)
    used.update(node.domain for node in usage(context.model).side_nodes)
    if used.isdisjoint(owner.opsets) or any(domain not in owner.opsets for domain in importer.nodes):
        return  # the last import has to stay, and one beside a missing import may be misspelled
    unused: dict[str, list[OperatorSetIdProto]] = {}
    for opset in importer.entries:
        if (domain := canonical_domain(opset.domain)) not in used:
            unused.setdefault(domain, []).append(opset)
    for domain, entries in unused.items():
        message = f"No node is in {domain_label(domain)}, which {importer.label} imports."
        yield Finding(owner, message, fix=removal(importer.entries, entries))


def _domains_in_functions(context: Context) -> set[str]:
    domains = {function.domain for function in context.model.functions}
    return domains.union(*(importer.nodes for importer in importers(context.model)[1:]))


@check("unused-node", on=lambda context: usage(context.model).dead_ends.items())
def unused_node(dead_end: tuple[Node, list[Node]], context: Context) -> Iterator[Finding]:
    node, gone = dead_end
    if not _stranded_weights(gone, context):
        more = f" {counted(len(gone) - 1, 'more node')} would go with it." if gone[1:] else ""
        yield Finding(node, f"{_unread(node)}{more}", fix=partial(prune_node, node))


@check("disconnected-layer", on=lambda context: usage(context.model).dead_ends.items())
def disconnected_layer(dead_end: tuple[Node, list[Node]], context: Context) -> Iterator[Finding]:
    node, gone = dead_end
    if weights := _stranded_weights(gone, context):
        size = byte_size(sum(nbytes or 0 for nbytes in weights.values()))
        names = listing((quote(each.name) for each in weights), most=2)
        message = (
            f"{_unread(node)} So no output depends on {counted(len(gone), 'node')} and "
            f"{counted(len(weights), 'weight')} ({size}): {names}."
        )
        yield Finding(node, message, fix=partial(prune_node, node))


def _unread(node: Node) -> str:
    names = listing((quote(name) for name in node.output_names if name), "or")
    return f"Nothing reads {names} from {node.label}."


def _stranded_weights(gone: list[Node], context: Context) -> dict[Value, int | None]:
    """The weights that only dead nodes read, with their bytes, if these nodes apply them to data."""
    weights = {}
    for node in sorted(gone, key=lambda node: node.position):
        for value in filter(None, node.inputs):
            stored = value.initializer or value.constant
            tensor = stored.values if isinstance(stored, SparseTensor) else stored
            if tensor and _is_weight(tensor, node) and not usage(context.model).pruning.is_read(value):
                weights[value] = tensor.nbytes
    if not weights:
        return {}
    tags = context.shared(_tags)
    reads = (value for node in gone for value in node.reads)
    return weights if any(value not in tags and not value.initializer for value in reads) else {}


def _tags(context: Context) -> Container[Value]:
    return value_tags(context.model)


def _is_weight(tensor: Tensor, reader: Node) -> bool:
    """As against a shape, an index, a mask or a few plain numbers."""
    is_layer = any(word in reader.op_type for word in _LAYERS)
    return tensor.dtype not in _NO_WEIGHT_TYPES and (tensor.size or 0) >= (2 if is_layer else _LEAST_WEIGHTS)


@check("unused-initializer", on=graphs)
def unused_initializer(graph: Graph, context: Context) -> Iterator[Finding]:
    for tensor in graph.initializers:
        value = tensor.owner
        if not isinstance(value, Value) or value.consumers or value.is_output or not value.name:
            continue
        if value.name not in usage(context.model).pinned and usage(context.model).is_sound(graph):
            nbytes = (tensor if isinstance(tensor, Tensor) else tensor.values).nbytes
            message = f"No node reads the {tensor.label}{f' ({byte_size(nbytes)})' if nbytes else ''}."
            # Without its initializer, an optional input would become a required one.
            yield Finding(
                value, message, fix=None if value.is_input else partial(_remove_initializer, tensor, value)
            )


def _remove_initializer(tensor: Tensor | SparseTensor, value: Value, editor: Editor) -> None:
    editor.remove_initializer(tensor)
    editor.forget(value)
