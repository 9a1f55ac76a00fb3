"""A unified diff of two models."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from onnx_doctor.checking.diff.model_text import listing
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import printable

_MOST_COMPARISONS = 250_000


def model_diff(before: Model, after: Model, name: str) -> str:
    """The diff of two models that are known to differ."""
    old, new = listing(before), listing(after)
    if old == new:
        new.append("# Only elided data differs.")
    return "".join(f"{line}\n" for line in unified_diff(old, new, printable(name)))


def unified_diff(old: Sequence[str], new: Sequence[str], name: str) -> Iterator[str]:
    yield f"--- {name}"
    yield f"+++ {name}"
    for hunk in _PatientMatcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@"
        for operation, old_start, old_end, new_start, new_end in hunk:
            if operation == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _PatientMatcher(SequenceMatcher[str]):
    """Patience diff. difflib alone takes quadratic time where every other line of a big model changes."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for a, b in _matching_lines(self._old, self._new):
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (a, b):
                blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + 1)
            else:
                blocks.append(Match(a, b, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def _matching_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    a = b = 0
    for next_a, next_b in [*_anchors(old, new), (len(old), len(new))]:
        if a < next_a and b < next_b:
            yield from ((a + i, b + j) for i, j in _matches_between(old[a:next_a], new[b:next_b]))
        if next_a < len(old):
            yield next_a, next_b
        a, b = next_a + 1, next_b + 1


def _matches_between(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    if len(old) * len(new) > _MOST_COMPARISONS:
        return ((index, index) for index, (a, b) in enumerate(zip(old, new, strict=False)) if a == b)
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return ((a + step, b + step) for a, b, size in blocks for step in range(size))


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in the same order, of lines that occur once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: b for b, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    partners = {places[line]: a for a, line in enumerate(old) if line in places}
    for b in partners:
        length = bisect_left(ends, b)
        previous[b] = ends[length - 1] if length else None
        ends[length : length + 1] = [b]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append((partners[last], last))
        last = previous[last]
    return run[::-1]
