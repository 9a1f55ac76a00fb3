"""A model's bytes without its large tensor payloads.

Only messages that can hold a tensor and are large enough to matter are entered. Everything else
is copied as it stands, for protobuf's own parser to judge.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from onnx import StringStringEntryProto

from onnx_doctor.model.errors import DEEPEST_MESSAGE, MOST_ENTRIES, MOST_NODES, too_many
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.payloads import MARKER, Payload, Payloads, register
from onnx_doctor.model.wire import DELIMITED, Field, Wire, WireError, header

SMALLEST_PAYLOAD = 2048

ROUTES: dict[str, dict[int, str]] = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
"""For each kind of message, the fields that lead to tensors."""

PAYLOAD_FIELDS = {
    4: "float_data",
    5: "int32_data",
    7: "int64_data",
    9: "raw_data",
    10: "double_data",
    11: "uint64_data",
}
EXTERNAL_DATA_FIELD = 13

# Protobuf merges a singular field that occurs twice, so neither occurrence is the whole tensor.
_SINGULAR = {"attribute": (5, 22), "sparse": (1, 2), "tensor": tuple(PAYLOAD_FIELDS)}
# A tree ensemble's attributes and a string tensor have a field per element and nothing to leave out.
_MOST_FIELDS = 4096
_NODE_FIELDS = {"graph": 1, "function": 7}
_SHORTEST_RUN = 4
_ONE_BYTE_TAGS = 16
_ENTRY_BYTES = {"raw_data": 1, "float_data": 4, "double_data": 8}
_CONTINUES = bytes(byte >> 7 for byte in range(256))


def read_skeleton(wire: Wire, snapshot: Snapshot) -> tuple[bytes, Payloads]:
    """The serialized model with marks in place of its payloads, and where those are."""
    reader = _Reader(wire, snapshot)
    return b"".join(reader.message("model", 0, wire.size, 0)), reader.payloads


class _Reader:
    def __init__(self, wire: Wire, snapshot: Snapshot) -> None:
        self.wire = wire
        self.snapshot = snapshot
        self.payloads: Payloads = {}
        self.nodes = self.entries = 0

    def message(self, kind: str, start: int, end: int, depth: int) -> list[bytes]:
        pieces, marks = [], []
        for number, _, tag, value, stop in self._large_fields(kind, start, end, depth):
            pieces.append(self.wire.read(start, tag))
            start = stop
            if kind == "tensor":
                marks.append(self._mark(PAYLOAD_FIELDS[number], value, stop))
            else:
                inner = self.message(ROUTES[kind][number], value, stop, depth + 1)
                pieces += [header(number, sum(map(len, inner))), *inner]
        return [*pieces, self.wire.read(start, end), *marks]

    def _large_fields(self, kind: str, start: int, end: int, depth: int) -> list[Field]:
        if depth >= DEEPEST_MESSAGE - 1:  # a mark is one level deeper than its tensor
            return []
        wanted = PAYLOAD_FIELDS if kind == "tensor" else ROUTES[kind]
        singular = _SINGULAR.get(kind)
        large = []
        seen: Counter[int] = Counter()
        for count, field in enumerate(self._fields(kind, start, end)):
            number, wire_type, _, value, stop = field
            if stop - value >= SMALLEST_PAYLOAD and wire_type == DELIMITED and number in wanted:
                large.append(field)
            if not singular:
                self._count(kind, number, 1)
            elif count > _MOST_FIELDS:
                return []
            else:
                seen[number] += 1
        return [field for field in large if not (singular and field[0] in singular and seen[field[0]] > 1)]

    def _fields(self, kind: str, start: int, end: int) -> Iterator[Field]:
        """Of a run of short entries in a graph or a function, most are only counted."""
        while start < end:
            run = previous = 0
            for field in self.wire.fields(start, end):
                yield field
                number, _, _, value, start = field
                run = run + 1 if number == previous and start - value < SMALLEST_PAYLOAD else 0
                previous = number
                if run >= _SHORTEST_RUN and kind in _NODE_FIELDS and number < _ONE_BYTE_TAGS:
                    start, count = self.wire.skip_short(start, end, number, SMALLEST_PAYLOAD)
                    self._count(kind, number, count)
                    break

    def _count(self, kind: str, number: int, count: int) -> None:
        if number == _NODE_FIELDS.get(kind):
            self.nodes += count
            if self.nodes > MOST_NODES:
                raise too_many(MOST_NODES, "nodes")
        else:
            self.entries += count
            if self.entries > MOST_ENTRIES:
                raise too_many(MOST_ENTRIES, "initializers, declarations and other entries")

    def _mark(self, field: str, start: int, end: int) -> bytes:
        length = end - start
        chunks = partial(self.snapshot.chunks, start, length)
        if field in _ENTRY_BYTES:
            entries, rest = divmod(length, _ENTRY_BYTES[field])
            if rest:
                raise WireError(start)
        else:
            entries = _count_varints(chunks(), start)
        key = register(
            self.payloads, Payload(field, length, entries, chunks, place=(self.snapshot.path, start))
        )
        entry = StringStringEntryProto(key=MARKER, value=key).SerializeToString()
        return header(EXTERNAL_DATA_FIELD, len(entry)) + entry


def _count_varints(chunks: Iterator[bytes], offset: int) -> int:
    count, tail = 0, b""
    for chunk in chunks:
        flags = chunk.translate(_CONTINUES)
        count += flags.count(0)
        flags = tail + flags
        if b"\1" * 10 in flags:
            raise WireError(offset)
        tail = flags[-9:]
    if tail.endswith(b"\1"):
        raise WireError(offset)
    return count
