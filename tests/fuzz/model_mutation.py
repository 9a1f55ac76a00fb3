"""Mutations of a model that keep it valid protobuf, and make it faulty in every other way."""

import math

import onnx
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message

_STRAY = "\u00a7\u00a7"  # stands in for bytes that are not UTF-8, which protobuf will not be given
_TEXTS = ("", "x", _STRAY, "a\nb\x1b[31m", "[/b]<i>\"'\\%", "\0", "../x", "ai.onnx", "ai.onnx.ml", "\u540d")
_INTEGERS = (
    0,
    0,
    1,
    1,
    2,
    3,
    4,
    7,
    8,
    10,
    13,
    21,
    -1,
    -1,
    -2,
    2**31 - 1,
    -(2**31),
    2**40,
    2**63 - 1,
    -(2**63),
)
_FLOATS = (0.0, 1.0, -1.0, 1e38, 1e-45, math.inf, math.nan)
_OPERATORS = sorted({schema.name for schema in onnx.defs.get_all_schemas()})


def mutate_model(data, rng):
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    for _ in range(rng.choice((1, 1, 2, 3, 6))):
        messages = list(_messages(model))
        kind = type(rng.choice(messages))
        peers = [message for message in messages if type(message) is kind]
        _mutate(rng.choice(peers), peers, messages, rng)
    return model.SerializeToString().replace(_STRAY.encode(), b"\xff\xfe\xc0a")


def _messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _messages(inner)


def _mutate(message, peers, messages, rng):
    used = [field for field, _ in message.ListFields()]
    field = rng.choice(used if used and rng.random() < 0.8 else list(message.DESCRIPTOR.fields))
    stored = getattr(message, field.name)
    is_list = hasattr(stored, "append")
    if rng.random() < 0.12:
        message.ClearField(field.name)
    elif is_list and stored and rng.random() < 0.4:
        rng.choice((stored.reverse, lambda: stored.pop(rng.randrange(len(stored)))))()
    elif field.message_type:
        models = [
            each for each in messages if each.DESCRIPTOR is field.message_type and each.ByteSize() < 9999
        ]
        content = rng.choice(models).SerializeToString() if models else b""
        (stored.add() if is_list else stored).ParseFromString(content)
    else:
        value = _scalar(field, peers, messages, rng)
        if not is_list:
            setattr(message, field.name, value)
        elif stored and rng.random() < 0.7:
            stored[rng.randrange(len(stored))] = value
        else:
            stored.append(value)


def _scalar(field, peers, messages, rng):
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    if field.name == "op_type" and rng.random() < 0.8:
        return rng.choice(_OPERATORS)
    if field.type == FieldDescriptor.TYPE_STRING:
        names = [
            name
            for node in messages
            if isinstance(node, onnx.NodeProto)
            for name in (*node.input, *node.output)
        ]
        names += [getattr(peer, field.name) for peer in peers]
        return rng.choice(
            (rng.random() < 0.6 and [name for name in names if isinstance(name, str)]) or _TEXTS
        )
    if field.type == FieldDescriptor.TYPE_BYTES:
        old = getattr(rng.choice(peers), field.name)
        pattern = rng.choice(_INTEGERS).to_bytes(8, "little", signed=True)
        size = len(old) if isinstance(old, bytes) else 3
        return rng.choice(((pattern * size)[:size], rng.randbytes(size), rng.choice(_TEXTS).encode()))
    if field.type in (FieldDescriptor.TYPE_FLOAT, FieldDescriptor.TYPE_DOUBLE):
        return rng.choice(_FLOATS)
    if field.type == FieldDescriptor.TYPE_INT32:
        return rng.choice((rng.randint(-1, 30), 2**31 - 1))
    number = rng.choice(_INTEGERS)
    return abs(number) if field.type == FieldDescriptor.TYPE_UINT64 else number
