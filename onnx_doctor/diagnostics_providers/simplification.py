"""Functions, opset imports, nodes and initializers that the outputs do not need."""

from collections.abc import Iterator
from functools import partial

from onnx import OperatorSetIdProto

from onnx_doctor.analysis.schemas import signature_of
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


@check("unused-functions", on=whole_model)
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
def unused_node(dead_end: tuple[Node, int]) -> Iterator[Finding]:
    node, count = dead_end
    message = (
        f"Nothing reads {listing((quote(name) for name in node.output_names if name), 'or')} "
        f"from {node.label}."
    )
    if count > 1:
        message += f" {counted(count - 1, 'more node')} would go with it."
    yield Finding(node, message, fix=partial(prune_node, node))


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
