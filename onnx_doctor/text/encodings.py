"""The encoding of a text file."""

import json


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return json.detect_encoding(content)  # it needs only that the text starts with ASCII
