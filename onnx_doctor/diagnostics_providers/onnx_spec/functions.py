"""The definitions of local functions."""

from collections.abc import Iterator

from onnx import AttributeProto

from onnx_doctor.analysis.schemas import versions
from onnx_doctor.diagnostics_providers.onnx_spec.attribute_names import referring_nodes
from onnx_doctor.diagnostics_providers.onnx_spec.attribute_types import type_name
from onnx_doctor.editing.editor import removal_of_copies, repeats
from onnx_doctor.lint.checks import check, functions, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.build import graphs_in, index_graph
from onnx_doctor.model.index import Function, Model, Node
from onnx_doctor.text.wording import decode, listing, quote

_HAVE_NO_ZERO = frozenset(
    {AttributeProto.TENSOR, AttributeProto.SPARSE_TENSOR, AttributeProto.GRAPH, AttributeProto.TYPE_PROTO}
)


def declared_attributes(context: Context) -> dict[Function, dict[str, None]]:
    """The names of each function's attributes, with and without a default, as an ordered set."""
    return {
        function: dict.fromkeys([*map(decode, function.proto.attribute), *function.defaults])
        for function in context.model.functions
    }


def references(context: Context) -> list[tuple[Function, Node, Attribute]]:
    """Each attribute that stands for one of its function's."""
    return [
        (function, node, attribute)
        for node in referring_nodes(context)
        if isinstance(function := node.graph.root, Function)
        for attribute in node.attributes.values()
        if attribute.reference
    ]


@check("function-empty-name", on=functions)
def function_empty_name(function: Function) -> Iterator[Finding]:
    if not function.name:
        yield Finding(function, f"Function {function.index} has no name.")


@check("function-missing-domain", on=functions)
def function_missing_domain(function: Function) -> Iterator[Finding]:
    is_fallback = function.proto.HasField("domain") and not function.callers and versions("", function.name)
    if not function.domain and not is_fallback:
        yield Finding(function, f"Function {quote(function.name)} has no domain of its own.")


@check("function-duplicate-attributes", on=functions)
def function_duplicate_attributes(function: Function) -> Iterator[Finding]:
    names = [*function.proto.attribute, *(default.name for default in function.proto.attribute_proto)]
    for group in repeats(names, decode):
        message = (
            f"Function {quote(function.name)} declares the attribute {quote(group[0])} {len(group)} times."
        )
        yield Finding(function, message)


@check("duplicate-function", on=whole_model, needs=["function"])
def duplicate_function(model: Model) -> Iterator[Finding]:
    for group in repeats(model.functions, lambda function: function.id):
        fix = removal_of_copies(model.proto.functions, [function.proto for function in group])
        message = (
            f"Function {quote(group[0].name)} is defined {len(group)} times, "
            f"{'identically' if fix else 'differently'}."
        )
        yield Finding(group[1], message, fix=fix)


@check("invalid-attribute-reference", on=lambda context: context.shared(references), needs=["function"])
def invalid_attribute_reference(
    subject: tuple[Function, Node, Attribute], context: Context
) -> Iterator[Finding]:
    function, node, attribute = subject
    declared, default = (
        context.shared(declared_attributes)[function],
        function.defaults.get(attribute.reference),
    )
    start = f"The attribute {quote(attribute.name)} of {node.label} refers to {quote(attribute.reference)}"
    if attribute.reference not in declared:
        known = listing(map(quote, declared)) or "none"
        yield Finding(node, f"{start}, but function {quote(function.name)} declares {known}.")
    elif default and default.type and attribute.type and default.type != attribute.type:
        yield Finding(
            node, f"{start} as {type_name(attribute.type)}, but its default is {type_name(default.type)}."
        )


@check("invalid-attribute-default", on=functions)
def invalid_attribute_default(function: Function) -> Iterator[Finding]:
    for name, default in function.defaults.items():
        start = f"The default for {quote(name)} in function {quote(function.name)}"
        graphs = (index_graph(each, payloads=function.model.payloads) for each in graphs_in(default.proto))
        inner = (node for graph in graphs for node in graph.nodes)
        attributes = [default, *(attribute for node in inner for attribute in node.attributes.values())]
        if reference := next((attribute.reference for attribute in attributes if attribute.reference), None):
            yield Finding(function, f"{start} refers to {quote(reference)}, but a default must stand alone.")
        elif default.type in _HAVE_NO_ZERO and not default.filled:
            yield Finding(function, f"{start} has the type {type_name(default.type)}, but holds none.")
        elif not name:
            yield Finding(function, f"Function {quote(function.name)} has a default without a name.")
