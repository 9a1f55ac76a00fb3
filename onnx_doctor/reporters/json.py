"""Findings as one JSON array."""

import json
from collections.abc import Iterable, Mapping, Sequence

from onnx_doctor.lint.diagnostic import Diagnostic

# The layout of `indent=2`, which itself would turn off the encoder that is written in C.
_encode_flat = json.JSONEncoder(separators=(",\n    ", ": ")).encode


def render(diagnostics: Sequence[Diagnostic]) -> str:
    return dump(each.as_json() for each in diagnostics)


def dump(rows: Iterable[Mapping[str, object]]) -> str:
    """An array of objects, in ASCII, so that no console's encoding can spoil it."""
    body = ",\n".join(map(_object, rows))
    return f"[\n{body}\n]\n" if body else "[]\n"


def _object(row: Mapping[str, object]) -> str:
    if dict in map(type, row.values()):
        return "  " + json.dumps(row, indent=2).replace("\n", "\n  ")
    return f"  {{\n    {_encode_flat(row)[1:-1]}\n  }}"
