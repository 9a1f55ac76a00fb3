"""Typed attributes, with the defaults that a node leaves out and long values shortened."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from onnx import AttributeProto, TypeProto

from onnx_doctor.analysis.schemas import Signature, signature_of
from onnx_doctor.inspection.facts import AttributeFacts
from onnx_doctor.inspection.plain import number, text
from onnx_doctor.inspection.value_types import declared_type, stored_type
from onnx_doctor.model.attributes import FIELD_TYPES, VALUE_FIELDS, Attribute
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.index import Function, Graph, Node
from onnx_doctor.model.tensors import SparseTensor, Tensor
from onnx_doctor.text.wording import counted, decode, printable

MOST_SHOWN = 12
"""The elements that are shown of a list or a tensor."""
LONGEST_STRING = 200
_LARGEST_READ = 4096
_FLOAT_SETTINGS = frozenset({"activation_alpha", "activation_beta", "scales"})
"""The lists of floats that configure an operator. All others may have been learned."""
_TABLES = frozenset({"StringNormalizer", "TfIdfVectorizer"})
TYPE_NAMES: dict[int, str] = {code: name.lower() for name, code in AttributeProto.AttributeType.items()}


def node_attributes(node: Node, *, weight_values: bool = True) -> list[AttributeFacts]:
    """Those that it states, then the defaults for the others."""
    stated = [
        describe_attribute(attribute, shown=weight_values or not _may_be_weight(attribute, node))
        for attribute in node.attributes.values()
    ]
    defaults: Sequence[AttributeFacts] = ()
    if node.function:
        defaults = _function_defaults(node.function, weight_values)
    elif signature := signature_of(node):
        defaults = schema_defaults(signature)
    return stated + [default for default in defaults if default["name"] not in node.attributes]


def function_attributes(function: Function, *, weight_values: bool = True) -> list[AttributeFacts]:
    required = [_facts(decode(name), "any", "no default") for name in function.proto.attribute]
    return required + _function_defaults(function, weight_values)


def _function_defaults(function: Function, weight_values: bool) -> list[AttributeFacts]:
    return [
        describe_attribute(attribute, shown=weight_values or not _may_be_weight(attribute), default=True)
        for attribute in function.defaults.values()
    ]


@cache
def schema_defaults(signature: Signature) -> list[AttributeFacts]:
    formal = signature.schema.attributes
    return [
        describe_attribute(Attribute(formal[name].default_value), default=True)
        for name in sorted(signature.defaults)
    ]


def _may_be_weight(attribute: Attribute, node: Node | None = None) -> bool:
    if attribute.tensors or (node and node.op_type == "Constant"):
        return True
    proto = attribute.proto
    if node is None or node.domain == "ai.onnx.ml" or node.op_type in _TABLES or not signature_of(node):
        # Here a list or a threshold is as likely to be fitted as chosen, however short it is.
        return bool(proto.floats or proto.ints or proto.strings or proto.f) or len(proto.s) > LONGEST_STRING
    if proto.floats and attribute.name not in _FLOAT_SETTINGS:
        return True
    # Vocabularies and compiled engines are kept in long lists and strings.
    return max(len(proto.ints), len(proto.strings)) > MOST_SHOWN or len(proto.s) > LONGEST_STRING


def _facts(name: str, type_name: str, spelled: str, value: Any = None) -> AttributeFacts:
    return AttributeFacts(
        name=text(name), type=type_name, text=spelled, value=value, length=None, default=False, reference=None
    )


def describe_attribute(attribute: Attribute, *, shown: bool = True, default: bool = False) -> AttributeFacts:
    """Unless it is `shown`, numbers and strings are left out, and only types and lengths remain."""
    facts = _facts(attribute.name, TYPE_NAMES.get(attribute.type, "undefined"), "no value")
    facts["default"] = default
    field = VALUE_FIELDS.get(attribute.type)
    if attribute.filled and field not in attribute.filled:
        field = attribute.filled[0]
        facts["type"] += f", holding {TYPE_NAMES[FIELD_TYPES[field]]}"
    if attribute.reference:
        facts["reference"] = text(attribute.reference)
        facts["text"] = f"@{printable(attribute.reference)}"
    elif field in ("t", "sparse_tensor"):
        for tensor in attribute.tensors[:1]:
            _fill_tensor(facts, tensor, shown)
    elif field in ("g", "graphs", "tensors", "sparse_tensors"):
        parts = attribute.graphs if field.startswith("g") else attribute.tensors
        facts["length"] = None if field == "g" else len(parts)
        spelled = [_summary(part) for part in parts[:MOST_SHOWN]]
        facts["text"] = "".join(spelled) or "a graph" if field == "g" else _listed(spelled, len(parts))
    elif field:
        _fill_stored(facts, getattr(attribute.proto, field), len(field) > 2, shown)
    return facts


def _fill_stored(facts: AttributeFacts, stored: Any, is_list: bool, shown: bool) -> None:
    facts["length"] = len(stored) if is_list else None
    if not shown:
        facts["text"] = f"{counted(len(stored), 'value')}, not shown" if is_list else "not shown"
        return
    values, spelled = _elements(stored[:MOST_SHOWN] if is_list else [stored])
    facts["value"] = values if is_list else values[0]
    facts["text"] = _listed(spelled, len(stored)) if is_list else spelled[0]


def _fill_tensor(facts: AttributeFacts, tensor: Tensor | SparseTensor, shown: bool) -> None:
    facts["text"], facts["length"] = _summary(tensor), tensor.size
    if not shown or isinstance(tensor, SparseTensor) or tensor.external:
        return
    try:
        elements = tensor.values(_LARGEST_READ)
    except UnreadableModelError:
        return
    if elements is not None:
        facts["value"], spelled = _elements(elements[:MOST_SHOWN])
        facts["text"] += f" {_listed(spelled, len(elements)) if tensor.dims else spelled[0]}"


def _summary(part: Graph | Tensor | SparseTensor) -> str:
    if isinstance(part, Graph):
        return f"{printable(part.name) or 'a graph'} ({counted(len(part.nodes), 'node')})"
    return stored_type(part)["text"]


def _elements(stored: Sequence[Any]) -> tuple[list[Any], list[str]]:
    """Each as JSON holds it, and as text."""
    values = [_plain(element) for element in stored]
    pairs = zip(stored, values, strict=True)
    return values, [f'"{printable(value)}"' if isinstance(raw, bytes) else str(value) for raw, value in pairs]


def _plain(element: Any) -> Any:
    if isinstance(element, int):
        return element
    if isinstance(element, float):
        return number(element)
    if isinstance(element, bytes):
        rest = f"... ({counted(len(element), 'byte')})" if len(element) > LONGEST_STRING else ""
        return text(element[:LONGEST_STRING]) + rest
    if isinstance(element, TypeProto):
        declared = declared_type(element)
        return declared["text"] if declared else "?"
    return str(element)


def _listed(spelled: list[str], length: int) -> str:
    if length > len(spelled):
        return f"[{', '.join(spelled)}, ...] ({length:,} in all)"
    return f"[{', '.join(spelled)}]"
