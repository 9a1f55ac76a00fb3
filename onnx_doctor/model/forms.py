"""Nodes and tensors in groups of one form, so that a question about form costs no walk over them all."""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter

from onnx_doctor.model.index import Model, Node
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.model.tensors import Tensor


@once_per_model
def _node_forms(model: Model) -> list[list[Node]]:
    """A form is a scope, an operator, how many operands and results, and attributes less their values.

    A node with a blank, or with an operand that nothing defines, is a group of its own.
    """
    groups: list[list[Node]] = []
    for graph in model.graphs:
        forms: defaultdict[object, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            inputs, outputs = node.inputs, node.outputs
            if all(inputs) and all(outputs):
                attributes = _attribute_forms(node) if node.attributes else None
                form = node.op_type, node.domain, node.function, len(inputs), len(outputs), attributes
                forms[form].append(node)
            else:
                forms[node].append(node)
        groups += forms.values()
    return groups


def _attribute_forms(node: Node) -> object:
    forms = [(each.name, each.type, each.filled, each.reference) for each in node.attributes.values()]
    return len(node.proto.attribute), *forms


def nodes_where(model: Model, holds: Callable[[Node], object]) -> list[Node]:
    """In the order of the file. `holds` may only look at a node's form, since it is asked once for each."""
    groups = [group for group in _node_forms(model) if holds(group[0])]
    found = [node for group in groups for node in group]
    return sorted(found, key=attrgetter("position")) if groups[1:] else found


@once_per_model
def tensor_forms(model: Model) -> list[list[Tensor]]:
    """A form is a type, the dims, the size of a segment, how much is in which field, and being external."""
    forms: defaultdict[object, list[Tensor]] = defaultdict(list)
    for tensor in model.tensors:  # only tensors with equal dims share the very same `filled`
        forms[tensor.dtype, id(tensor.filled), tensor.stored_size, not tensor.external].append(tensor)
    return list(forms.values())


def tensors_where(model: Model, holds: Callable[[Tensor], object]) -> list[Tensor]:
    """As `nodes_where`."""
    found = {tensor for group in tensor_forms(model) if holds(group[0]) for tensor in group}
    return [tensor for tensor in model.tensors if tensor in found] if found else []
