"""Sets of sizes as users write them: `8`, `1..512`, `32..1024:32`, `1,8`."""

from __future__ import annotations

import re
from collections.abc import Iterable

SizeSet = tuple[range, ...]
Sizes = int | str | Iterable[int | str]
"""A set as Python and TOML give it: a number, a text, or several of those."""

_PART = re.compile(r"\s*([0-9]{1,19})\s*(?:\.\.\s*([0-9]{1,19})\s*(?::\s*([0-9]{1,19})\s*)?)?")
FORMS = "a whole number of 0 or more, a range such as 1..512 or 32..1024:32, or several with commas"


def parse_sizes(given: Sizes) -> SizeSet:
    """Raises `ValueError`, which says what is wanted instead."""
    if isinstance(given, range) and given and given.step > 0 and given.start >= 0:
        return (given,)
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    text = ",".join(map(str, given)) if is_several else str(given)  # type: ignore[arg-type]
    parts = []
    for part in text.split(","):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(FORMS)
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if last >= 2**63:
            raise ValueError("a size that fits in 64 bits")
        if last < first or not step:
            raise ValueError("a range from the smaller size to the greater, in steps of 1 or more")
        parts.append(range(first, last + 1, step))
    return tuple(parts)


def only_size(sizes: SizeSet) -> int | None:
    ends = {end for part in sizes for end in (part[0], part[-1])}
    return ends.pop() if len(ends) == 1 else None


def nearest_size(sizes: SizeSet, wanted: int) -> int:
    nearest = (part[min(max(0, (wanted - part.start) // part.step), len(part) - 1)] for part in sizes)
    return min(nearest, key=lambda size: abs(size - wanted))


def sizes_text(sizes: SizeSet) -> str:
    return ",".join(
        str(part[0]) if len(part) == 1 else f"{part[0]}..{part[-1]}" + f":{part.step}" * (part.step > 1)
        for part in sizes
    )
