"""Pairing the things of two lists by a key."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Thing = TypeVar("Thing")


def alike(
    old: Iterable[Thing], new: Iterable[Thing], key: Callable[[Thing], Hashable]
) -> Iterator[tuple[list[Thing], list[Thing]]]:
    """For each key that both sides have, their things with it."""
    groups: defaultdict[Hashable, tuple[list[Thing], list[Thing]]] = defaultdict(lambda: ([], []))
    for side, things in enumerate((old, new)):
        for thing in things:
            groups[key(thing)][side].append(thing)
    return filter(all, groups.values())


def paired(
    old: Iterable[Thing], new: Iterable[Thing], *keys: Callable[[Thing], Hashable]
) -> dict[Thing, Thing]:
    """From old to new. Each key takes what those before it left, and equal things pair up in their order."""
    pairs: dict[Thing, Thing] = {}
    old, new = list(old), list(new)
    for key in keys:
        for group in alike(old, new, key):
            pairs.update(zip(*group, strict=False))
        taken = set(pairs.values())
        old, new = [each for each in old if each not in pairs], [each for each in new if each not in taken]
    return pairs


def both_ways(pairs: Iterable[tuple[Thing, Thing]]) -> dict[Thing, Thing]:
    return {one: other for old, new in pairs for one, other in ((old, new), (new, old))}
