"""Letting nodes of another model compute some of a model's values."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from onnx import ModelProto, ValueInfoProto

from onnx_doctor.analysis.value_facts import Info, to_proto
from onnx_doctor.editing.composing.functions import reconcile_functions
from onnx_doctor.editing.editor import Editor, append_copies, conversion
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import FreshNames, rename_values, value_names
from onnx_doctor.editing.opsets.imports import import_opset
from onnx_doctor.editing.opsets.versions import set_versions
from onnx_doctor.editing.prune import prune_operands
from onnx_doctor.model.build import index_model, reindex
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.storage.data_files import detach
from onnx_doctor.text.wording import quote


class Link(NamedTuple):
    """A value of the donor, and the one of the model that stands for the same."""

    donor: Value
    name: str
    donor_type: Info
    dtype: int
    quantization: Sequence[str] = ()
    """The model's scale and zero point, where it holds the value as integers."""


def restore(
    model: Model, donor: Model, nodes: Sequence[Node], reads: Mapping[Value, Link], gives: Sequence[Link]
) -> Model:
    """The donor's `nodes` read the model's values by `reads`, and replace those in `gives`.

    What only served the replaced values goes. The donor stays as it is, and `model` is used up.
    """
    made = {value for node in nodes for value in node.outputs}
    outside = [
        value for value in dict.fromkeys(each for node in nodes for each in node.reads) if value not in made
    ]
    links = [reads[value] for value in outside if value in reads]
    part = _in_opset_of(
        model, _part(donor, nodes, [each for each in outside if each not in reads], links, gives)
    )
    editor = Editor(model)
    fresh = FreshNames(value_names(model))
    names = {name: fresh(name) for name in sorted(value_names(part))}
    for link in (*links, *gives):
        if link.dtype == link.donor_type.dtype and sum(each.donor is link.donor for each in gives) < 2:
            names[link.donor.name] = link.name
    rename_values(part, names)
    part = reindex(part)
    conversions = [
        conversion(it.name, names[it.donor.name], it.donor_type.dtype, it.quantization) for it in links
    ]
    conversions += [conversion(names[it.donor.name], it.name, it.dtype, it.quantization) for it in gives]
    unread = [fresh("replaced") for _ in gives]
    for link, name in zip(gives, unread, strict=True):
        value = model.graph.values[link.name]
        assert value.producer
        editor.set_output(value.producer, value.index, name)
    _append(part, model, editor)
    for proto in conversions:
        if proto.input[0] != proto.output[0]:
            editor.add_node(model.graph, proto)
    idle = [*unread, *(link.name for link in gives), *names.values()]
    return _in_order(prune_operands(editor.commit(), idle))


def _part(
    donor: Model,
    nodes: Sequence[Node],
    stored: Collection[Value],
    links: Sequence[Link],
    gives: Sequence[Link],
) -> Model:
    source = donor.proto
    proto = ModelProto(ir_version=max(source.ir_version, 4), opset_import=source.opset_import)
    append_copies(proto.graph.node, (node.proto for node in nodes))
    for value in stored:
        if not (tensor := value.initializer):
            raise EditError(f"The cure needs the input {quote(value.name)}, which only the reference has.")
        is_dense = isinstance(tensor, Tensor)
        append_copies(proto.graph.initializer if is_dense else proto.graph.sparse_initializer, [tensor.proto])
    for ports, side in ((proto.graph.input, links), (proto.graph.output, gives)):
        ports.extend(ValueInfoProto(name=each.donor.name, type=to_proto(each.donor_type)) for each in side)
    if any(node.function or node.subgraphs for node in nodes):
        append_copies(proto.functions, (function.proto for function in donor.functions))
    return detach(index_model(proto, payloads=dict(donor.payloads), snapshot=donor.snapshot))


def _in_opset_of(model: Model, part: Model) -> Model:
    wanted = model.opsets.get("")
    if wanted is None or part.opsets.get("", wanted) == wanted:
        return part
    return set_versions(part, wanted, None)[0]


def _append(part: Model, model: Model, editor: Editor) -> None:
    functions, _ = reconcile_functions(model, part, rename=True)
    append_copies(model.proto.functions, (function.proto for function in functions))
    for domain in sorted(
        {node.domain for node in part.nodes if node.graph.root.is_main} - model.opsets.keys()
    ):
        import_opset(model, domain, part.opsets.get(domain, 1), editor)
    model.payloads.update(part.payloads)
    for node in part.graph.nodes:
        editor.add_node(model.graph, node.proto)
    for tensor in part.proto.graph.initializer:
        editor.add_initializer(tensor)
    append_copies(model.proto.graph.sparse_initializer, part.proto.graph.sparse_initializer)


def _in_order(model: Model) -> Model:
    """With each node after those that it reads, and under a name of its own."""
    fresh, editor = FreshNames(), Editor(model)
    for node in model.graph.nodes:
        if node.name and (name := fresh(node.name)) != node.name:
            node.proto.name = name
    editor.reorder(model.graph, model.graph.order)
    return editor.commit()
