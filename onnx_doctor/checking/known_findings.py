"""Which of a model's findings are in its baseline, also while fixes move and rename things."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from onnx_doctor.checking.baseline import Entry, can_be_baselined
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.new_errors import anchor_of


class KnownFindings:
    """Each entry stands for one finding, so one more of a rule in the same place is new."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.count = 0
        """How many of the latest findings were known."""
        self._numbers: defaultdict[Hashable, dict[int, None]] = defaultdict(dict)
        """By mark, the entries that have had it in any round."""
        self._protos: dict[int, object] = {}
        """Held so that their ids stay their own."""
        for number, entry in enumerate(entries):
            self._remember(number, _marks(entry, None))

    def new_among(self, findings: list[Finding]) -> list[Finding]:
        if not self._numbers:
            return findings
        marks = {}
        for index, finding in enumerate(findings):
            if can_be_baselined(diagnostic := finding.as_diagnostic()):
                marks[index] = _marks(Entry.of(diagnostic), anchor_of(finding.subject))
        pairs = self._pairs(marks)
        for index, number in pairs.items():
            proto = anchor_of(findings[index].subject)
            self._protos[id(proto)] = proto
            self._remember(number, marks[index])
        self.count = len(pairs)
        return [finding for index, finding in enumerate(findings) if index not in pairs]

    def _remember(self, number: int, marks: Sequence[Hashable]) -> None:
        for mark in marks:
            self._numbers[mark][number] = None

    def _pairs(self, marks: dict[int, tuple[Hashable, ...]]) -> dict[int, int]:
        """From findings to entries. All get their turn at one kind of mark before the next is tried."""
        pairs: dict[int, int] = {}
        taken: set[int] = set()
        free: dict[Hashable, Iterator[int]] = {}
        for one_kind in zip(*marks.values(), strict=True):
            for index, mark in zip(marks, one_kind, strict=True):
                if index in pairs or mark not in self._numbers:
                    continue
                candidates = free.setdefault(mark, iter(self._numbers[mark]))
                if (number := next((each for each in candidates if each not in taken), None)) is not None:
                    pairs[index] = number
                    taken.add(number)
        return pairs


def _marks(entry: Entry, proto: object) -> tuple[Hashable, ...]:
    """What a finding is recognized by, the surest first. A proto survives a renaming, and a place a copy."""
    code, place, message = entry
    return (code, id(proto), message), (code, place, message), (code, id(proto)), (code, place)
