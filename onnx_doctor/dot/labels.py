"""What boxes and edges say."""

from collections.abc import Callable, Iterator
from typing import Any

from onnx_doctor.analysis.value_facts import Info, plain_shape
from onnx_doctor.model.dtypes import ONNX_NAMES
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.model.types import Style, type_text
from onnx_doctor.text.wording import decode

MOST_INLINED = 9
_MOST_OPERANDS = 24
_LINE_WIDTH = 60
_LONGEST_STRING = 32

_TELLING = frozenset(
    {"activation", "axes", "axis", "bits", "blocksize", "direction", "equation", "hidden_size", "k"}
    | {"kernel_shape", "kv_num_heads", "mode", "num_heads", "perm", "q_num_heads", "split", "to"}
    | {"end", "start"}
)
_TELLING_UNLESS = {"dilations": 1, "group": 1, "is_causal": 0, "keepdims": 1, "strides": 1}
_TELLING_UNLESS |= {"transA": 0, "transB": 0}
"""Attributes that say nothing when they have, or only list, this value."""


def _shape(tensor: Info) -> str:
    shape = plain_shape(tensor)
    if shape is None:
        return "(?...)" if tensor.dtype else ""
    return f"({','.join('?' if size is None else str(size) for size in shape)})"


_UPPER_CASE = Style(
    dtype=lambda dtype: ONNX_NAMES.get(dtype, "?") if dtype else "?",
    shape=_shape,
    sparse="",
    container=str.upper,
    separator=",",
    other=lambda _: "?",
)


def type_label(info: Info) -> str:
    """`FLOAT(batch,?,4)`. An unknown rank is `FLOAT(?...)`."""
    return type_text(info, _UPPER_CASE)


def literal(value: Value) -> str | None:
    """How a scalar or a short 1-D constant is written in place of an operand; None for other values."""
    stored = value.producer.constant if value.producer else value.initializer
    if not isinstance(stored, Tensor) or len(stored.dims) > 1:
        return None
    elements = stored.values(MOST_INLINED)
    return None if elements is None else _spelled(list(elements) if stored.dims else elements[0], quoted=True)


def node_label(node: Node, inlined: Callable[[Value], str | None]) -> list[str]:
    """`Cast(., to=INT64)`, on as many lines as it needs. An omitted operand is `_`."""
    arguments = [
        (inlined(value) or ".") if value else "." if node.proto.input[at] else "_"
        for at, value in enumerate(node.inputs[:_MOST_OPERANDS])
    ]
    if len(node.inputs) > _MOST_OPERANDS:
        arguments.append(f"{len(node.inputs) - _MOST_OPERANDS:,} more")
    arguments += _attributes(node) if node.attributes else ()
    lines = [f"{node.op_type}({''.join(arguments[:1])}"]
    for argument in arguments[1:]:
        if len(lines[-1]) + len(argument) > _LINE_WIDTH:
            lines[-1:] = [f"{lines[-1]},", argument]
        else:
            lines[-1] += f", {argument}"
    lines[-1] += ")"
    return lines


def _attributes(node: Node) -> Iterator[str]:
    for name, attribute in sorted(node.attributes.items()):
        if name not in _TELLING and name not in _TELLING_UNLESS:
            continue
        value = f"@{attribute.reference}" if attribute.reference else attribute.value
        if name == "to" and isinstance(value, int):
            value = ONNX_NAMES.get(value, value)
        items = value if isinstance(value, list) else [value]
        if any(item != _TELLING_UNLESS.get(name) for item in items) and (text := _spelled(value)):
            yield f"{name}={text}"


def _spelled(value: Any, quoted: bool = False, digits: int = 6) -> str | None:
    if isinstance(value, float):
        return str(float(f"{value:.{digits}g}"))
    if isinstance(value, list):
        items = [
            _spelled(item, quoted, digits if len(value) <= 4 else 3) or "?" for item in value[:MOST_INLINED]
        ]
        return f"[{', '.join(items + ['...'] * (len(value) > MOST_INLINED))}]"
    if isinstance(value, str | bytes):
        text = decode(value)
        text = text if len(text) <= _LONGEST_STRING else f"{text[:_LONGEST_STRING]}..."
        return f"'{text}'" if quoted else text
    return str(value) if isinstance(value, int | complex) else None
