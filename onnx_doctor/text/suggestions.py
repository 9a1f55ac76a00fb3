"""The name that was probably meant."""

from bisect import bisect_left
from collections.abc import Iterable

from onnx_doctor.text.wording import LONGEST_NAME, quote

NEIGHBOURS = 16


class Speller:
    """Compares a word only with those that start or end most like it, so a look-up is quick among many."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in names if len(name) <= LONGEST_NAME}
        self._forwards = sorted(self._names)
        self._backwards = sorted(name[::-1] for name in self._names)

    def nearest(self, word: str, but: Iterable[str] = (), cutoff: float = 0.6) -> str | None:
        from difflib import get_close_matches

        word = word[:LONGEST_NAME].lower()
        candidates = set(_around(self._forwards, word))
        candidates.update(name[::-1] for name in _around(self._backwards, word[::-1]))
        matches = get_close_matches(word, candidates - {name.lower() for name in but}, 1, cutoff)
        return self._names[matches[0]] if matches else None


def _around(words: list[str], word: str) -> list[str]:
    place = bisect_left(words, word)
    return words[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known word is close."""
    from difflib import get_close_matches

    by_key = {each.casefold(): each for each in known}
    key = word.casefold().replace("_", "-")
    close = get_close_matches(key, by_key, n=1, cutoff=0.5) or [
        each for each in by_key if key and key in each
    ]
    return f" Did you mean {quote(by_key[close[0]])}?" if close else ""
