"""Lifting a model to newer opsets and a newer IR version.

onnx's converter rebuilds a model, and loses whatever its own IR has no place for. So it is never
shown the model: it gets the nodes whose operator has changed, side by side in a flat graph, and
what it makes of each is grafted back. That also reaches into subgraphs and functions. The few nodes
that it gets wrong go to `upgrading_steps` instead.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from onnx import IR_VERSION, ModelProto, NodeProto

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.schemas import misfits_of, signature, signature_of
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.analysis.structure.versions import initialized_inputs
from onnx_doctor.analysis.value_facts import to_proto
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import require_storable
from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError
from onnx_doctor.editing.opsets.upgrading_steps import has_step, step_up
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model, Node, Value, canonical_domain
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import domain_name, printable

_ONLY_GAINED_TYPES = frozenset({"Constant", "If", "Loop", "Scan"})
"""Their attributes hold weights and graphs, which are kept from the converter."""


class _Probe(NamedTuple):
    node: Node
    proto: NodeProto
    """The node in the flat graph, with the attributes of one call."""


def upgrade(model: Model, opsets: Mapping[str, int], ir_version: int) -> Model:
    editor = Editor(model)
    changed: dict[int, list[Node]] = {}
    stepping: list[Node] = []
    for node in model.nodes:
        if node.opset is not None and _has_changed(node, node.opset, opsets.get(node.domain, 0)):
            (stepping if has_step(node, opsets[""]) else changed.setdefault(node.opset, [])).append(node)
    if stepping:
        _take_steps(stepping, opsets[""], InvariantFacts(model), editor)
    if changed:
        analysis = analyse(model)
        for opset, nodes in changed.items():
            _convert(nodes, opset, opsets[""], analysis, editor)
    for imports in (model.proto.opset_import, *(each.opset_import for each in model.proto.functions)):
        for entry in imports:
            entry.version = max(entry.version, opsets.get(canonical_domain(entry.domain), entry.version))
    listed_weights = model.lists_weights_as_inputs
    model.proto.ir_version = max(model.proto.ir_version, ir_version)
    if listed_weights and not model.lists_weights_as_inputs:  # or each would become an input with a default
        for port in (port for graph in model.graphs for port in initialized_inputs(graph)):
            editor.remove_declaration(port)
    return editor.commit()


def _refusal(node: Node, target: int, reason: str) -> EditError:
    place = printable(f"{node.label} at {node.location}")
    return EditError(f"{place} cannot be lifted from opset {node.opset} to {target}: {reason}.")


def _has_changed(node: Node, opset: int, target: int) -> bool:
    if target <= opset or node.function:
        return False
    old, new = signature_of(node), signature(node.domain, node.op_type, target)
    if old is None or new is None:
        raise _refusal(
            node,
            target,
            f"onnx does not know this operator of the domain {printable(domain_name(node.domain))}",
        )
    if old.version == new.version:
        return False
    if any(misfits_of(node)):
        raise _refusal(node, target, "it does not fit its schema, as `onnx-doctor check` shows")
    if reason := _changed_meaning(node, opset, target):
        raise _refusal(node, target, reason)
    if not node.domain and node.op_type not in _ONLY_GAINED_TYPES:
        return True
    if (
        new.deprecated
        or not set(node.attributes) <= set(new.attribute_types)
        or len(old.inputs) != len(new.inputs)
    ):
        raise _refusal(node, target, "the operator was redefined, and onnx cannot convert it")
    return False


def _changed_meaning(node: Node, opset: int, target: int) -> str | None:
    """Where ONNX Runtime computes something else for the same node at the newer opset."""
    if node.is_op("Dropout") and opset < 12 <= target:
        mask = node.outputs[1] if node.outputs[1:] else None
        if mask and (mask.consumers or mask.is_output):
            return "its mask is read, which ONNX Runtime fills with false before opset 12, and then with true"
    if node.is_op("LabelEncoder", "ai.onnx.ml") and opset < 4 <= target:
        keys = node.attributes.get("keys_floats")
        if keys and (keys.reference or any(map(math.isnan, keys.value))):
            return "a key of NaN matches nothing in ONNX Runtime before opset 4, and then every NaN"
    return None


def _take_steps(nodes: Sequence[Node], target: int, facts: InvariantFacts, editor: Editor) -> None:
    for node in nodes:
        rewritten = RewrittenNode(node, target, facts, editor)
        try:
            step_up(rewritten)
        except UnconvertibleError as error:
            raise _refusal(node, target, str(error)) from error
        rewritten.apply()


def _convert(nodes: Sequence[Node], opset: int, target: int, analysis: Analysis, editor: Editor) -> None:
    from onnx.version_converter import ConvertError, convert_version

    for node in nodes:
        if _rounds_otherwise(node, analysis):
            raise _refusal(node, target, "where it shrinks an axis, the converted node picks other elements")
    flat = ModelProto(ir_version=IR_VERSION, opset_import=[{"domain": "", "version": opset}])
    probes = [
        _add_probe(flat, node, attributes, analysis)
        for node in nodes
        for attributes in _variants(node, analysis)
    ]
    try:
        converted = index_model(convert_version(flat, target)).graph
    except (ConvertError, RuntimeError, ValueError) as error:
        reason = printable(str(error).rpartition("failed: ")[2].strip())
        raise EditError(
            f"onnx's version converter cannot lift opset {opset} to {target}: {reason}"
        ) from error
    results = (port.value for port in converted.outputs)
    for probe in probes:
        outputs = {name: next(results) for name in probe.proto.output if name}
        values, replacement = upstream(outputs.values())
        ordered = sorted(replacement, key=lambda node: node.index)
        if len(ordered) == 1 and _essence(ordered[0].proto) == _essence(probe.proto):
            continue
        if any(attribute.reference for attribute in probe.node.attributes.values()):
            raise _refusal(probe.node, target, "its attributes come from the calls of its function")
        _retype_constants(probe.node, ordered[-1], target, analysis)
        _graft(probe, ordered, outputs, values, editor)


def _retype_constants(node: Node, converted: Node, target: int, analysis: Analysis) -> None:
    """Clip's bounds and Pad's value come from the converter as float32, but need the type of the data."""
    formal = signature_of(converted)
    if formal is None or converted.op_type != node.op_type:
        return
    for position, value in enumerate(converted.inputs[1:], 1):
        if value and value.constant and formal.input(position).variable == formal.input(0).variable:
            import numpy as np
            from onnx import helper, numpy_helper

            if not (dtype := analysis.info(node.inputs[0]).dtype):
                raise _refusal(node, target, "the type of its input is not known, and its constants need it")
            proto, element = value.constant.proto, helper.tensor_dtype_to_np_dtype(dtype)
            with np.errstate(over="ignore"):  # a bound beyond float16 becomes infinite
                proto.CopyFrom(
                    numpy_helper.from_array(numpy_helper.to_array(proto).astype(element), proto.name)
                )


def _rounds_otherwise(node: Node, analysis: Analysis) -> bool:
    """In ONNX Runtime, opset 10's nearest Resize rounds up when it shrinks. The converter rounds down."""
    if node.op_type != "Resize" or node.opset != 10 or node.attribute("mode", "nearest") != "nearest":
        return False
    scales = analysis.info(node.inputs[1]).data
    return scales is None or not all(isinstance(scale, float) and scale >= 1 for scale in scales)


def _variants(node: Node, analysis: Analysis) -> Iterable[Mapping[str, Attribute]]:
    """Its attributes, for each call that gives it others."""
    own = {name: attribute for name, attribute in node.attributes.items() if not attribute.reference}
    if len(own) == len(node.attributes):
        if node.is_op("Pad") and node.attribute("mode", "constant") != "constant":
            own.pop("value", None)  # it has no effect, and the converter would leave it on the node
        return [own]
    return [frame.attributes(node) for frame in analysis.frames.get(node.graph, ())] or [own]


def _add_probe(
    flat: ModelProto, node: Node, attributes: Mapping[str, Attribute], analysis: Analysis
) -> _Probe:
    number = len(flat.graph.node)
    proto = flat.graph.node.add(op_type=node.op_type)
    for name, attribute in attributes.items():
        proto.attribute.append(attribute.proto)
        proto.attribute[-1].name = name
    for role, values in (("input", node.inputs), ("output", node.outputs)):
        for position, (name, value) in enumerate(zip(getattr(node.proto, role), values, strict=True)):
            getattr(proto, role).append(f"{role}_{number}_{position}" if name else "")
            if name:
                getattr(flat.graph, role).add(
                    name=getattr(proto, role)[-1], type=to_proto(analysis.info(value))
                )
    return _Probe(node, proto)


def _essence(proto: NodeProto) -> object:
    attributes = sorted(attribute.SerializeToString(deterministic=True) for attribute in proto.attribute)
    return proto.op_type, proto.input[:], len(proto.output), attributes


def _graft(
    probe: _Probe,
    replacement: list[Node],
    outputs: dict[str, Value | None],
    values: set[Value],
    editor: Editor,
) -> None:
    """The last node of the same operator, or else the last one, inherits the name and the metadata."""
    node = probe.node
    names = dict(zip(probe.proto.input, node.input_names, strict=True))
    for placeholder, name in zip(probe.proto.output, node.output_names, strict=True):
        if result := outputs.get(placeholder):
            names[result.name] = name
    for name in names.values():
        require_storable(name)
    names[""] = ""

    def real(name: str) -> str:
        if name not in names:
            names[name] = editor.fresh_name(f"{next(filter(None, node.output_names))}_lifted")
        return names[name]

    tensors = [value.initializer for value in values if isinstance(value.initializer, Tensor)]
    for tensor in sorted(tensors, key=lambda tensor: tensor.name):
        editor.add_constant(node.graph, real(tensor.name), tensor.proto, before=node)
    heir = next((each for each in reversed(replacement) if each.op_type == node.op_type), replacement[-1])
    for each in replacement:
        proto = NodeProto()
        if each is heir:
            proto.CopyFrom(node.proto)
            del proto.input[:], proto.output[:], proto.attribute[:]
        proto.op_type = each.op_type
        proto.input.extend(map(real, each.input_names))
        proto.output.extend(map(real, each.output_names))
        proto.attribute.extend(each.proto.attribute)
        editor.add_node(node.graph, proto, before=node)
    editor.remove_node(node)
