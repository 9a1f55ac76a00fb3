"""The nearest valid spelling of a selector, a rule or a key."""

from collections.abc import Iterable

from onnx_doctor.model.text import quote


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known word is close."""
    from difflib import get_close_matches

    by_key = {each.casefold(): each for each in known}
    key = word.casefold().replace("_", "-")
    close = get_close_matches(key, by_key, n=1, cutoff=0.5) or [
        each for each in by_key if key and key in each
    ]
    return f" Did you mean {quote(by_key[close[0]])}?" if close else ""
