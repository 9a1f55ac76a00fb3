"""An operator's function body, which the runtime inlines where it has no kernel."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from onnx import AttributeProto, FunctionProto, ModelProto, NodeProto

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.schemas import signature
from onnx_doctor.analysis.value_facts import NOTHING, to_proto
from onnx_doctor.model.build import index_model
from onnx_doctor.targets.uses import Use, schema_with_body, uses

_CONTRIB_BODIES = {
    ("com.microsoft", "Gelu"): ("Mul", "Add", "Erf"),
    ("com.microsoft", "FastGelu"): ("Mul", "Add", "Tanh"),
    ("com.microsoft", "QuickGelu"): ("Mul", "Sigmoid"),
}
"""The runtime does not publish these bodies. Each is elementwise, in the type of its input."""
_CONTRIB_BODY_OPSET = 13
_ANY_SIZE = 2
REWRITTEN = {("", "Attention"): (1, 31)}
"""onnx has rewritten these bodies. A release before the one given may inline other operators."""


@lru_cache(maxsize=1024)
def expansion(use: Use) -> list[Use] | None:
    """The uses in the body; None if there is no body. Empty where too little is known to build it."""
    if op_types := _CONTRIB_BODIES.get(use.operator):
        return [_elementwise(op_type, use) for op_type in op_types]
    schema = schema_with_body(*use.operator, use.opset)
    if schema is None or use.opset is None:
        return None
    # The nodes of a subgraph are judged where they stand.
    holds_graph = any(kind == AttributeProto.GRAPH for _, kind in use.attribute_types)
    if holds_graph or any(info and not info.type_string for info in use.inputs):
        return []
    call = _call(use)
    body = _body(schema, use, call, use.opset)
    if body is None:
        lacks_rank = any(
            each and each.info.kind == "tensor" and each.info.shape is None for each in use.inputs
        )
        return [] if lacks_rank and schema.has_context_dependent_function else None
    return list(uses(analyse(index_model(_calling(body, call, use, use.opset)))))


def _elementwise(op_type: str, use: Use) -> Use:
    formal = signature("", op_type, _CONTRIB_BODY_OPSET)
    operand = use.inputs[:1]
    arity = len(formal.inputs) if formal else 1
    return Use(("", op_type), _CONTRIB_BODY_OPSET, operand * arity, operand, (), (), reached=True)


def _call(use: Use) -> NodeProto:
    return NodeProto(
        domain=use.operator[0],
        op_type=use.operator[1],
        input=[f"input_{position}" if info else "" for position, info in enumerate(use.inputs)],
        output=[f"output_{position}" if info else "" for position, info in enumerate(use.outputs)],
        attribute=map(AttributeProto.FromString, use.attributes),
    )


def _body(schema: Any, use: Use, call: NodeProto, opset: int) -> FunctionProto | None:
    contextual = schema.has_context_dependent_function
    versions = (
        schema.context_dependent_function_opset_versions if contextual else schema.function_opset_versions
    )
    if call.domain:  # such a body is filed under the version of the default domain that it is written in
        opset = max(versions)
    written_at = max((version for version in versions if version <= opset), default=None)
    if written_at is None:
        return None
    if contextual:
        # Some builders want static sizes, which decide the body's constants and not its operators.
        infos = [each.info if each else NOTHING for each in use.inputs]
        types = [to_proto(info, lambda _: _ANY_SIZE).SerializeToString() for info in infos]
        try:
            stored = schema.get_context_dependent_function_with_opset_version(
                written_at, call.SerializeToString(), types
            )
        except Exception:  # noqa: BLE001 - a builder throws C++ exceptions of any class at a node that it rejects
            return None
    else:
        stored = schema.get_function_with_opset_version(written_at)
    body = FunctionProto.FromString(stored)
    if not contextual and any(_changed(node, written_at, opset) for node in body.node):
        return None  # onnx withholds a fixed body once one of its operators has a newer version
    given = {attribute.name for attribute in call.attribute}
    call.attribute.extend(
        entry.default_value
        for name, entry in schema.attributes.items()
        if name not in given and entry.default_value.type
    )
    return body if body.node else None


def _changed(node: NodeProto, written_at: int, opset: int) -> bool:
    current = signature(node.domain, node.op_type, opset)
    return not node.domain and current is not None and current.version > written_at


def _calling(body: FunctionProto, call: NodeProto, use: Use, opset: int) -> ModelProto:
    """A model in which `call` calls `body` as a local function."""
    model = ModelProto(ir_version=10)
    for imported in body.opset_import:
        if imported.domain == call.domain:
            imported.version = opset
    call.domain = body.domain = "expansion"
    call.op_type = body.name = "Body"
    model.opset_import.extend(body.opset_import)
    model.opset_import.add(domain=body.domain, version=1)
    model.functions.append(body)
    model.graph.node.append(call)
    for name, operand in zip(call.input, use.inputs, strict=True):
        if operand:
            model.graph.input.add(name=name, type=to_proto(operand.info))
    return model
