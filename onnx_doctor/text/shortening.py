"""Long names and expressions, cut down for a line that a person reads."""

import re

_LONGEST_NAME = 60
_LONGEST_EXPRESSION = 48
_SHORTEST_SCOPE = 12
_LONGEST_LOCATION = 120
# A list of quoted names is there to be copied, so it matches first and is left whole.
_PART = r"""\[['"][^\]]*\]|(?<!\w)'(?P<name>[^'\n]*)'|(?P<word>[^\s'\[\]]{40,})"""
_OPERATION = r"[+*]|\w//\w|\)//|\b(?:min|max)\("
_OUTER_COMMA = r"[(),]"
_NAME_IN_LOCATION = r"(?<=\d\()(?:[^()]{25,}(?=\):)|[^()]{61,}(?=\)$))"


def elide(text: str, most: int) -> str:
    """At most `most` characters. More of the end is kept, which is where names differ."""
    head = (most - 3) // 3
    return text if len(text) <= most else f"{text[:head]}...{text[head + 3 - most :]}"


def shorten(message: str, scope: str = "") -> str:
    """Names lose a leading `scope`, and long ones their middle, unless two would look alike."""
    names = {match["name"] for match in re.finditer(_PART, message) if match["name"]}
    short = {name: _short_name(name, scope) for name in names}
    are_distinct = len(set(short.values())) == len(short)

    def replace(match: re.Match[str]) -> str:
        if match["name"] and are_distinct:
            return f"'{short[match['name']]}'"
        if match["word"] and re.search(_OPERATION, match["word"]):
            return ",".join(elide(size, _LONGEST_EXPRESSION) for size in _sizes(match["word"]))
        return match[0]

    return re.sub(_PART, replace, message)


def _short_name(name: str, scope: str) -> str:
    if len(scope) >= _SHORTEST_SCOPE and name.startswith(f"{scope}/"):
        name = f"...{name.removeprefix(scope)}"
    return elide(name, _LONGEST_NAME)


def _sizes(shape: str) -> list[str]:
    """Split at the commas outside parentheses."""
    sizes, start, depth = [], 0, 0
    for mark in re.finditer(_OUTER_COMMA, shape):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if mark[0] == "," and depth <= 0:
            sizes.append(shape[start : mark.start()])
            start = mark.end()
    return [*sizes, shape[start:]]


def shorten_location(location: str) -> str:
    """With `*` for the start of each long name, so that `inspect` and suppressions still take it."""
    if len(location) <= _LONGEST_LOCATION:
        return location

    def ending(match: re.Match[str]) -> str:
        kept = match[0][-60 if match.end() == len(location) - 1 else -24 :]
        return "*" + re.sub(r"^[^/]*(?=/)", "", re.sub(r".*[\[\]]", "", kept))

    return re.sub(_NAME_IN_LOCATION, ending, location)
