"""Adding an axis of 1 to every output."""

from onnx import AttributeProto, NodeProto, TensorProto

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.value_facts import Info, refine
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.composing.ports import declared, inferred_ports
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.names import FreshNames, rename_values, require_storable, value_names
from onnx_doctor.editing.opsets.imports import import_standard_opset, standard_opset, takes
from onnx_doctor.editing.shapes.declarations import (
    clear_misleading_shapes,
    drop_unproved_sizes,
    insert_axis,
    retire_output,
)
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import quote

_NEGATIVE_AXES_SINCE = 11
_AXES_OPERAND_SINCE = 13


def expand_outputs(model: Model, axis: int) -> list[str]:
    """Edit the proto, and say what else had to change. Nothing has changed if it raises."""
    if not model.graph.outputs:
        return []
    opset, inferred = standard_opset(model), inferred_ports(model)
    axes = {
        port.name: _axis(port.name, refine(inferred[port], declared(port)), axis, opset)
        for port in model.graph.outputs
    }
    model, notes = clear_misleading_shapes(model)
    graph, editor, inferred = model.graph, Editor(model), inferred_ports(model)
    reshaped = {
        port: InvariantFacts(model).info(port.value).shape
        for port in graph.outputs
        if port.value and not model.is_bare and is_among(port.value.producer, {Trait.RESHAPES})
    }
    fresh = FreshNames(value_names(model), (node.name for node in model.nodes))
    # One name cannot have two shapes, and the caller feeds an input by its name.
    passed = {port.name for port in graph.outputs if port.value is None or port.value.is_input}
    sources = {name: fresh(f"{name}_collapsed_dim_{axis}") for name in axes if name not in passed}
    results = {name: fresh(f"{name}_expanded") if name in passed else name for name in axes}
    rename_values(model, sources)
    import_standard_opset(model, opset)
    operand = fresh(f"{graph.name}_expand_out_dim_idx")
    if opset >= _AXES_OPERAND_SINCE:
        tensor = TensorProto(
            name=f"{operand}-value", data_type=TensorProto.INT64, dims=[1], int64_data=[axis]
        )
        editor.add_constant(graph, operand, tensor, node_name=fresh(f"{operand}-constant"))
    for name, result in results.items():
        node = NodeProto(op_type="Unsqueeze", input=[sources.get(name, name)], output=[result])
        node.name = fresh(f"unsqueeze-{result}")
        if opset >= _AXES_OPERAND_SINCE:
            node.input.append(operand)
        else:
            node.attribute.add(name="axes", type=AttributeProto.INTS, ints=[axes[name]])
        editor.add_node(graph, node)
    for port, output in zip(graph.outputs, model.proto.graph.output, strict=True):
        if port.name in sources:
            retire_output(editor, port, inferred[port], sources[port.name])
        if port in reshaped:
            # ONNX Runtime joins it with the Unsqueeze, into a Reshape to the sizes that the port declares.
            drop_unproved_sizes(output.type, reshaped[port])
        editor.rename_declaration(port, results[port.name])
        insert_axis(output.type, axis)
    editor.commit()
    return notes + [
        f"Output {quote(name)} is an input too, so the expanded one is called {quote(result)}."
        for name, result in results.items()
        if name != result
    ]


def _axis(name: str, info: Info, axis: int, opset: int) -> int:
    """The axis as that opset's Unsqueeze takes it, if the output can be expanded."""
    require_storable(name)
    if info.kind not in ("tensor", "unknown"):
        raise CompositionError(
            f"Output {quote(name)} is a {info.type_text}, not a tensor, so it has no axes."
        )
    if not takes("Unsqueeze", opset, info):
        raise CompositionError(
            f"Output {quote(name)} is {info.type_text}, which Unsqueeze of opset {opset} lacks."
        )
    if info.rank is None:
        if axis < 0 and opset < _NEGATIVE_AXES_SINCE:
            raise CompositionError(
                f"The rank of output {quote(name)} is unknown, and opset {opset} has no negative axes."
            )
        if abs(axis) >= 2**63:
            raise CompositionError(f"Axis {axis} is out of range for any output.")
        return axis
    if not -info.rank - 1 <= axis <= info.rank:
        raise CompositionError(
            f"Axis {axis} is out of range for output {quote(name)} of rank {info.rank}: "
            f"the index must be from {-info.rank - 1} to {info.rank}."
        )
    return axis if opset >= _NEGATIVE_AXES_SINCE else axis % (info.rank + 1)
