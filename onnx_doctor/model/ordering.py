"""Dependency order and cycles, without recursion."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def components(items: Sequence[Item], needs: Callable[[Item], Iterable[Item]]) -> list[list[Item]]:
    """The strongly connected components (Tarjan), each after those that it needs.

    Items keep their order, except that what an item needs is moved up to just before it.
    """
    place = {item: index for index, item in enumerate(items)}
    reached: dict[Item, int] = {}
    lowest: dict[Item, int] = {}  # only for items whose component is still open
    open_items: list[Item] = []
    found: list[list[Item]] = []

    def enter(item: Item) -> tuple[Item, list[Item], int]:
        reached[item] = lowest[item] = len(reached)
        open_items.append(item)
        return item, sorted(set(needs(item)), key=place.__getitem__, reverse=True), len(open_items) - 1

    for start in items:
        path = [] if start in reached else [enter(start)]
        while path:
            item, waiting, height = path[-1]
            if waiting and waiting[-1] not in reached:
                path.append(enter(waiting[-1]))
            elif waiting:
                lowest[item] = min(lowest[item], lowest.get(waiting.pop(), lowest[item]))
            else:
                path.pop()
                if lowest[item] == reached[item]:
                    found.append(sorted(open_items[height:], key=place.__getitem__))
                    del open_items[height:]
                    for member in found[-1]:
                        del lowest[member]
    return found
