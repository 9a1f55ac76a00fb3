"""Tensor data that was left out of a skeleton.

A tensor whose data was left out carries one extra `external_data` entry, whose key is `MARKER`
and whose value names a `Payload`. The mark travels with the tensor through any copy or edit, and
the writer replaces it with the data. The key is random, so no file can hold a mark of its own.
"""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from onnx import TensorProto

MARKER = f"payload-{os.urandom(8).hex()}"

_serial = itertools.count()


class Payload(NamedTuple):
    field: str
    """The field of `TensorProto` that the data belongs in."""
    length: int
    """Its length in bytes, as encoded."""
    entries: int
    """What `len()` of that field would be."""
    chunks: Callable[[], Iterator[bytes]]
    external: bool = False
    """Whether it came from an external data file, and so is written to one."""
    place: tuple[Path, int] | None = None
    """The file and the offset, if its bytes lie in one."""


Payloads = dict[str, Payload]


def register(payloads: Payloads, payload: Payload) -> str:
    """Add `payload` under a key that is unique in this process, so two models' tables can be joined."""
    key = str(next(_serial))
    payloads[key] = payload
    return key


def payloads_of(tensor: TensorProto, payloads: Payloads) -> dict[str, Payload]:
    """The data that was left out of `tensor`, by field."""
    marked = [payloads[entry.value] for entry in tensor.external_data[:] if entry.key == MARKER]
    return {payload.field: payload for payload in marked}
