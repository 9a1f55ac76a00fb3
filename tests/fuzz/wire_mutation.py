"""Mutations of protobuf bytes that mostly keep the lengths right, so that they reach deep fields."""

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)


def mutate_wire(data, rng):
    for _ in range(rng.choice((1, 1, 2, 4))):
        data = _mutate_message(data, rng)
    return data


def _mutate_message(data, rng):
    fields = _split(data)
    if not fields:
        return _mutate_bytes(data, rng)
    index = rng.choices(range(len(fields)), [len(value) + 1 for _, _, value in fields])[0]
    number, wire_type, value = fields[index]
    encoded = [_encode(*field) for field in fields]
    if wire_type == DELIMITED and rng.random() < 0.8:
        encoded[index] = _encode(number, wire_type, _mutate_message(value, rng))
    else:
        encoded[index] = rng.choice(_FIELD_MUTATIONS)(number, wire_type, value, rng)
        if rng.random() < 0.3:
            rng.shuffle(encoded)
    return b"".join(encoded)


def _mutate_bytes(data, rng):
    at = rng.randint(0, len(data))
    new = rng.choice((b"", b"\0", b"\x80", b"\xff" * 9, b"\xff" * 10, rng.randbytes(1), rng.randbytes(4)))
    return data[:at] + new + data[at + rng.choice((0, len(new), 1, len(data))) :]


def _varint(number, width=1):
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 7 * width), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _encode(number, wire_type, value, tag_width=1, length_width=1):
    length = _varint(len(value), length_width) if wire_type == DELIMITED else b""
    return _varint(number << 3 | wire_type, tag_width) + length + value


def _any_number(rng):
    return rng.choice((rng.randint(0, 26), rng.randint(0, 26), 1000, 2**29 - 1, 2**29))


def _in_group(number, wire_type, value, rng):
    group, depth = _any_number(rng), rng.choice((1, 1, 2, 98, 101))
    end = _encode(group + (rng.random() < 0.1), GROUP_END, b"")
    field = _encode(number, wire_type, value)
    return _encode(group, GROUP_START, b"") * depth + field + end * depth + field


def _in_two(number, wire_type, value, rng):
    parts = [_encode(*field) for field in _split(value)] or [value[:4], value[4:]]
    at = rng.randint(0, len(parts))
    return b"".join(_encode(number, wire_type, b"".join(half)) for half in (parts[:at], parts[at:]))


def _in_subgraphs(number, wire_type, value, rng):
    for _ in range(rng.choice((1, 30, 31, 32, 33))):
        value = _encode(1, DELIMITED, _encode(5, DELIMITED, _encode(6, DELIMITED, value)))
    return _encode(number, DELIMITED, value)


_FIELD_MUTATIONS = (
    lambda number, kind, value, rng: b"",
    lambda number, kind, value, rng: _encode(number, kind, value) * 2,
    lambda number, kind, value, rng: _encode(_any_number(rng), kind, value),
    lambda number, kind, value, rng: _encode(number, kind, value) + _encode(_any_number(rng), kind, value),
    lambda number, kind, value, rng: _encode(number, kind, value) + _encode(number, VARINT, b"\1"),
    lambda number, kind, value, rng: _encode(number, rng.randrange(8), value),
    lambda number, kind, value, rng: _encode(number, kind, value, tag_width=rng.choice((2, 5, 6, 10))),
    lambda number, kind, value, rng: _encode(number, kind, value, length_width=rng.choice((2, 5, 6, 10, 11))),
    lambda number, kind, value, rng: _encode(number, VARINT, _varint(rng.getrandbits(8), rng.randint(9, 11))),
    lambda number, kind, value, rng: _mutate_bytes(_encode(number, kind, value), rng),
    _in_group,
    _in_two,
    _in_subgraphs,
)


def _split(data):
    """The fields as (number, wire type, value); none if the bytes are no plain message."""
    fields, at = [], 0

    def read_varint():
        nonlocal at
        start = at
        while data[at] & 0x80:
            at += 1
        at += 1
        return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[start:at]))

    try:
        while at < len(data):
            number, wire_type = divmod(read_varint(), 8)
            start = at
            if wire_type == VARINT:
                read_varint()
            else:
                length = read_varint() if wire_type == DELIMITED else {FIXED64: 8, FIXED32: 4}[wire_type]
                start, at = at, at + length
            fields.append((number, wire_type, data[start:at]))
    except (IndexError, KeyError):
        return []
    return fields if at == len(data) and all(field[0] for field in fields) else []
