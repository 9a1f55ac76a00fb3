"""Why bytes that may be protobuf are no model: another message, cut short, too deep, or corrupt."""

from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import FunctionProto, GraphProto, ModelProto, TensorProto

from onnx_doctor.model.errors import DEEPEST_MESSAGE, UnreadableModelError, too_deep
from onnx_doctor.model.wire import DELIMITED, FIXED32, FIXED64, VARINT, Wire, WireError
from onnx_doctor.storage.other_formats import HEAD_BYTES, starts_like_a_model

Tag = tuple[int, int]
"""Field number and wire type."""

_FIELDS_SAMPLED = 100_000
_WIRE_TYPES = {
    FieldDescriptor.TYPE_MESSAGE: DELIMITED,
    FieldDescriptor.TYPE_STRING: DELIMITED,
    FieldDescriptor.TYPE_BYTES: DELIMITED,
    FieldDescriptor.TYPE_FLOAT: FIXED32,
    FieldDescriptor.TYPE_DOUBLE: FIXED64,
}


def is_model(proto: ModelProto) -> bool:
    """Whether it is more than other bytes that happened to parse. It may still be a faulty model."""
    graph = proto.graph
    unknown = UnknownFieldSet(proto)
    strays = {unknown[index].field_number for index in range(len(unknown))}
    if graph.node or graph.output:
        return bool(proto.ir_version) or 1 not in strays
    return strays.isdisjoint((1, 2)) and bool(
        proto.HasField("graph") or (proto.ir_version and proto.opset_import)
    )


def no_graph() -> UnreadableModelError:
    return UnreadableModelError("not-a-model", "The file is no ONNX model: it holds no graph.")


def other_message(wire: Wire) -> UnreadableModelError | None:
    """The error for a whole protobuf message whose outermost fields are not those of a model."""
    try:
        fields = list(islice(wire.fields(0, wire.size), _FIELDS_SAMPLED))
    except WireError:
        return None
    tags = {field[:2] for field in fields}
    if tags == {(1, VARINT), (2, DELIMITED)} and wire.size > 128:
        return _not_a_model("it looks like a TensorFlow SavedModel")
    if tags <= _tags(ModelProto):
        return None
    for required, allowed, description in (
        ({(2, VARINT)}, _tags(TensorProto), "a single tensor (a TensorProto)"),
        ({(12, DELIMITED)}, _tags(GraphProto), "a bare graph (a GraphProto)"),
        ({(1, DELIMITED), (7, DELIMITED)}, _tags(FunctionProto), "a single function (a FunctionProto)"),
        (
            {(1, DELIMITED)},
            {(1, DELIMITED), (2, DELIMITED), (3, VARINT), (4, DELIMITED)},
            "a TensorFlow graph",
        ),
    ):
        if required <= tags <= allowed:
            return _not_a_model(f"it looks like {description}")
    return None if (7, DELIMITED) in tags else _not_a_model("it holds some other protobuf message")


def _not_a_model(reason: str) -> UnreadableModelError:
    return UnreadableModelError("not-a-model", f"The file is no ONNX model: {reason}.")


def _tags(message: Any) -> set[Tag]:
    fields = message.DESCRIPTOR.fields
    tags = {(field.number, _WIRE_TYPES.get(field.type, VARINT)) for field in fields}
    if message is TensorProto:  # its numbers may be packed
        tags |= {(field.number, DELIMITED) for field in fields if field.name != "data_type"}
    return tags


class _Break(NamedTuple):
    offset: int
    path: tuple[str, ...]
    claimed_end: int | None
    """Where the outermost field that overruns the file says that it ends."""


def damage(wire: Wire) -> UnreadableModelError:
    """The error for a file that protobuf refuses, with the place where it goes wrong."""
    found = _first_break(wire, ModelProto.DESCRIPTOR, 0, wire.size, ())
    if found and len(found.path) > DEEPEST_MESSAGE:
        return too_deep()
    if not starts_like_a_model(wire) and not (found and found.path[:1] == ("graph",)):
        return _not_a_model("its bytes are not protobuf, nor in any format known here")
    place = f", in {_dotted(found.path)}" if found and found.path else ""
    if found and found.claimed_end:
        needed = f" of at least {found.claimed_end:,}" if found.claimed_end > wire.size + 1 else ""
        message = f"The file is truncated: it ends after {wire.size:,} bytes{needed}{place}."
        return UnreadableModelError("truncated-file", message)
    if found and not wire.read(max(found.offset, wire.size - HEAD_BYTES), wire.size).strip(b"\0"):
        message = f"The file is truncated: it breaks off by byte {found.offset:,}{place}, and ends in zeros."
        return UnreadableModelError("truncated-file", message)
    where = f" at byte {found.offset:,}{place}" if found else ""
    return UnreadableModelError("corrupt-file", f"The file is corrupt: it is not valid protobuf{where}.")


def _first_break(wire: Wire, message: Any, start: int, end: int, path: tuple[str, ...]) -> _Break | None:
    if len(path) > DEEPEST_MESSAGE:
        return _Break(start, path, None)
    seen: Counter[int] = Counter()

    def enter(number: int, value: int, stop: int) -> tuple[tuple[str, ...], _Break | None]:
        field = message.fields_by_number.get(number)
        if field is None:
            return path, None
        repeated = field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
        inner = (*path, f"{field.name}[{seen[number]}]" if repeated and field.message_type else field.name)
        seen[number] += 1
        return inner, field.message_type and _first_break(wire, field.message_type, value, stop, inner)

    try:
        for number, wire_type, _, value, stop in wire.fields(start, end):
            if wire_type == DELIMITED and (found := enter(number, value, stop)[1]):
                return found._replace(claimed_end=None)  # the field around it is whole
    except WireError as error:
        if error.field is None or error.field[1] != DELIMITED or end < wire.size:
            return _Break(error.offset, path, error.overrun_to)
        inner, found = enter(error.field[0], error.field[3], end)
        if found and not found.claimed_end:
            return found
        return _Break(
            error.offset, found.path if found else inner, error.overrun_to if inner != path else None
        )
    return None


def _dotted(path: tuple[str, ...]) -> str:
    return ".".join(path) if len(path) <= 8 else f"{'.'.join(path[:4])}...{'.'.join(path[-4:])}"
