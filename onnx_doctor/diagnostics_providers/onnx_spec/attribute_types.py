"""An attribute's type tag, against its value and against the type that it should have."""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from onnx import AttributeProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.diagnostics_providers.onnx_spec.schema_findings import schema_finding
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, forms, misfits
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.attributes import FIELD_TYPES, VALUE_FIELDS, Attribute
from onnx_doctor.model.index import Function, Node
from onnx_doctor.text.wording import quote


def type_name(attribute_type: int) -> str:
    return AttributeProto.AttributeType.Name(attribute_type)


def _as_float(number: int) -> float | None:
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded if rounded == number else None


def _as_int(number: float) -> int | None:
    return int(number) if number.is_integer() and abs(number) < 2**63 else None


_CONVERSIONS: dict[tuple[str, str], Callable[[Any], object]] = {
    ("i", "f"): _as_float,
    ("ints", "floats"): _as_float,
    ("f", "i"): _as_int,
    ("floats", "ints"): _as_int,
}


def retyping(attribute: Attribute, wanted: int | None) -> Callable[[Editor], None] | None:
    """A fix that gives the attribute that type, or else its value's, if the value stays exactly the same."""
    proto, held = attribute.proto, next(iter(attribute.filled), None)
    wanted = wanted or FIELD_TYPES.get(held or "")
    if wanted is None or len(attribute.filled) > 1:
        return None
    field = VALUE_FIELDS[wanted]
    is_list = field.endswith("s") and field != "s"
    converted = None
    if held is None:
        if not (is_list or attribute.reference):
            return None
    elif held != field:
        if (convert := _CONVERSIONS.get((held, field))) is None:
            return None
        converted = [
            convert(number) for number in (getattr(proto, held) if is_list else [getattr(proto, held)])
        ]
        if None in converted:
            return None

    def retype(editor: Editor) -> None:
        if held and converted:
            proto.ClearField(held)
            proto.MergeFrom(AttributeProto(**{field: converted if is_list else converted[0]}))  # type: ignore[arg-type]
        proto.type = wanted  # type: ignore[assignment]

    return retype


class _Suspect(NamedTuple):
    """An attribute whose tag is missing, or disagrees with its value or with the operator."""

    owner: Node | Function
    attribute: Attribute
    wanted: int | None

    @property
    def label(self) -> str:
        name = quote(self.attribute.name)
        if isinstance(self.owner, Node):
            return f"The attribute {name} of {self.owner.label}"
        return f"The default for {name} in function {quote(self.owner.name)}"


def _suspects(context: Context) -> list[_Suspect]:
    return context.shared(_find_suspects)


def _find_suspects(context: Context) -> list[_Suspect]:
    found = {
        (node, name): attribute
        for node in forms(lambda node: not all(each.is_sound for each in node.attributes.values()))(context)
        for name, attribute in node.attributes.items()
        if not attribute.is_sound
    }
    for misfit in misfits(FaultKind.ATTRIBUTE_TYPE_MISMATCH)(context):
        found[misfit.node, misfit.attribute] = misfit.node.attributes[misfit.attribute]
    suspects = [
        _Suspect(
            node, attribute, formal.attribute_types.get(name) if (formal := signature_of(node)) else None
        )
        for (node, name), attribute in found.items()
    ]
    for function in context.model.functions:
        suspects += [
            _Suspect(function, default, None)
            for default in function.defaults.values()
            if not default.is_sound
        ]
    return suspects


@check("missing-attribute-type", on=_suspects)
def missing_attribute_type(suspect: _Suspect) -> Iterator[Finding]:
    owner, attribute, wanted = suspect
    if not attribute.type:
        # A tag of UNDEFINED passes where neither a value nor an operator contradicts it.
        passes = attribute.proto.HasField("type") and not attribute.filled and not wanted
        message, fix = f"{suspect.label} has no type tag.", retyping(attribute, wanted)
        yield Finding(owner, message, fix=fix, severity="warning" if passes else None)


@check("attribute-type-mismatch", on=_suspects)
def attribute_type_mismatch(suspect: _Suspect) -> Iterator[Finding]:
    owner, attribute, wanted = suspect
    if not attribute.type or len(attribute.filled) > 1:  # `attribute-multiple-value-fields`
        return
    tag, fix = type_name(attribute.type), retyping(attribute, wanted)
    if not attribute.is_sound:
        held = type_name(FIELD_TYPES[attribute.filled[0]])
        yield Finding(owner, f"{suspect.label} is tagged {tag}, but its value is stored as {held}.", fix=fix)
    elif wanted and isinstance(owner, Node):
        yield schema_finding(owner, f"{suspect.label} is {tag}, but it must be {type_name(wanted)}.", fix)
