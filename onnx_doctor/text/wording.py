"""Names, lists and numbers as messages show them. Text from a model may hold any bytes."""

from collections.abc import Iterable
from itertools import islice

LONGEST_NAME = 200


def decode(text: str | bytes) -> str:
    """A string field as `str`. Protobuf returns `bytes` for one that is not UTF-8."""
    return text if isinstance(text, str) else text.decode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    """`text` on one line, with control characters and stray bytes written as escapes."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escape(character) for character in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")


def quote(name: str | bytes) -> str:
    """A name as messages show it."""
    name = decode(name)
    if len(name) > LONGEST_NAME:
        name = f"{name[: LONGEST_NAME // 2]}...{name[-LONGEST_NAME // 2 :]}"
    return f"'{printable(name)}'"


def listing(items: Iterable[object], conjunction: str = "and", most: int = 8) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def bracketed(items: Iterable[object], most: int) -> str:
    """`[2,3]`, or `[2,3,...]` past `most` items."""
    entries = [str(item) for item in islice(items, most + 1)]
    return printable(f"[{','.join(entries[:most])}{',...' * (len(entries) > most)}]")


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 input`, `2 inputs`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def byte_size(count: int) -> str:
    """`12 bytes`, `3.4 MiB`."""
    size = float(count)
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        size /= 1024
        if 1 <= size < 1024:
            return f"{size:.1f} {unit}"
    return counted(count, "byte")


def domain_name(domain: str) -> str:
    """The default domain is stored as the empty string, and shown by its other name."""
    return domain or "ai.onnx"


def domain_label(domain: str) -> str:
    return f"the domain {quote(domain)}" if domain else "the default domain"
