"""A skeleton's bytes with its payloads back in: what protobuf would write for the whole model."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from google.protobuf.message import Message
from onnx import ModelProto, TensorProto

from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.payloads import MARKER, Payload, Payloads, payloads_of
from onnx_doctor.model.wire import DELIMITED, Wire, header
from onnx_doctor.storage.skeleton import EXTERNAL_DATA_FIELD, PAYLOAD_FIELDS, ROUTES

Piece = bytes | Payload
Rewrite = Callable[[TensorProto], object]
"""May change a copy of a tensor that has a payload, just before it is written."""

_MARKER_BYTES = MARKER.encode()
_FIELD_NUMBERS = {name: number for number, name in PAYLOAD_FIELDS.items()}


def splice(skeleton: bytes, payloads: Payloads, rewrite: Rewrite | None = None) -> list[Piece]:
    """The pieces of the file for a serialized skeleton. No payload is read yet."""
    wire = Wire(io.BytesIO(skeleton))

    def message(kind: str, start: int, end: int) -> list[Piece]:
        if kind == "tensor":
            tensor = TensorProto.FromString(skeleton[start:end])
            if rewrite:
                rewrite(tensor)
            return _tensor(tensor, payloads)
        pieces: list[Piece] = []
        for number, wire_type, tag, value, stop in wire.fields(start, end):
            leads_on = wire_type == DELIMITED and number in ROUTES[kind]
            if leads_on and skeleton.find(_MARKER_BYTES, value, stop) >= 0:
                inner = message(ROUTES[kind][number], value, stop)
                pieces += [skeleton[start:tag], header(number, total_size(inner)), *inner]
                start = stop
        return [*pieces, skeleton[start:end]]

    return message("model", 0, len(skeleton)) if _MARKER_BYTES in skeleton else [skeleton]


def _tensor(tensor: TensorProto, payloads: Payloads) -> list[Piece]:
    waiting = {
        _FIELD_NUMBERS[field]: payload
        for field, payload in payloads_of(tensor, payloads).items()
        if not getattr(tensor, field)  # else it was given new data since it was read
    }
    encoded = tensor.SerializeToString()
    pieces: list[Piece] = []
    # Fields come in the order of their numbers, and a mark's number is above that of every payload.
    for number, _, tag, _, stop in Wire(io.BytesIO(encoded)).fields(0, len(encoded)):
        for due in sorted(each for each in waiting if each < number):
            payload = waiting.pop(due)
            pieces += [header(due, payload.length), payload]
        if number != EXTERNAL_DATA_FIELD or _MARKER_BYTES not in encoded[tag:stop]:
            pieces.append(encoded[tag:stop])
    return pieces


def total_size(pieces: Iterable[Piece]) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.length for piece in pieces)


def stream(pieces: Iterable[Piece]) -> Iterator[bytes]:
    for piece in pieces:
        if isinstance(piece, bytes):
            yield piece
            continue
        length = 0
        for chunk in piece.chunks():
            length += len(chunk)
            yield chunk
        if length != piece.length:
            message = f"A tensor's data has {length:,} bytes where {piece.length:,} were expected."
            raise UnreadableModelError("unreadable-file", message)


def whole_proto(proto: ModelProto, payloads: Payloads) -> ModelProto:
    """A copy with all its payloads in memory."""
    return ModelProto.FromString(b"".join(stream(splice(proto.SerializeToString(), payloads))))


def stored_tensors(proto: Message, kind: str = "model") -> Iterator[TensorProto]:
    """Every tensor, also those that the index leaves out: in `training_info` and in default graphs."""
    if isinstance(proto, TensorProto):
        yield proto
        return
    routes = ROUTES[kind]
    for field, value in proto.ListFields():
        route = routes.get(field.number)
        if route is None:
            continue
        messages: list[Any] = [value] if isinstance(value, Message) else value[:]
        if route == "tensor":
            yield from messages
            continue
        for inner in messages:
            if route != "node" or inner.attribute:
                yield from stored_tensors(inner, route)
