"""Findings as one JSON array."""

import json
from collections.abc import Iterable, Mapping, Sequence

from onnx_doctor.lint.diagnostic import Diagnostic


def render(diagnostics: Sequence[Diagnostic]) -> str:
    return dump(each.as_json() for each in diagnostics)


def dump(rows: Iterable[Mapping[str, object]]) -> str:
    """An array of flat objects, in ASCII, so that no console's encoding can spoil it."""
    # The layout of `indent=2`, which itself would turn off the encoder that is written in C.
    encode = json.JSONEncoder(separators=(",\n    ", ": ")).encode
    body = ",\n".join(f"  {{\n    {encode(row)[1:-1]}\n  }}" for row in rows)
    return f"[\n{body}\n]\n" if body else "[]\n"
