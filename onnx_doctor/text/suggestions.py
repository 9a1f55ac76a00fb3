"""The name that was probably meant."""

from bisect import bisect_left
from collections.abc import Iterable

from onnx_doctor.text.wording import LONGEST_NAME, quote

NEIGHBOURS = 16


def closest(word: str, known: Iterable[str], cutoff: float) -> str | None:
    """The known word that is most like `word`, if the likeness, from 0 to 1, reaches `cutoff`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:LONGEST_NAME], known, 1, cutoff)), None)


class Speller:
    """Compares a word only with those that start or end most like it, so a look-up is quick among many."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.lower(): name for name in names if len(name) <= LONGEST_NAME}
        self._forwards = sorted(self._names)
        self._backwards = sorted(name[::-1] for name in self._names)

    def nearest(self, word: str, but: Iterable[str] = (), cutoff: float = 0.6) -> str | None:
        word = word[:LONGEST_NAME].lower()
        candidates = set(_around(self._forwards, word))
        candidates.update(name[::-1] for name in _around(self._backwards, word[::-1]))
        match = closest(word, candidates - {name.lower() for name in but}, cutoff)
        return None if match is None else self._names[match]


def _around(words: list[str], word: str) -> list[str]:
    place = bisect_left(words, word)
    return words[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known word is close."""
    by_key = {each.casefold(): each for each in known}
    key = word.casefold().replace("_", "-")
    close = closest(key, by_key, 0.5) or next((each for each in by_key if key and key in each), None)
    return f" Did you mean {quote(by_key[close])}?" if close else ""
