"""What the statistics of nodes, trees and tensors have in common."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np


class Figures(Mapping[str, Any]):
    """Figures by name, worked out when the first is asked for."""

    # A mapping's own equality would compare arrays, and make it unhashable.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def _measure(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def _figures(self) -> dict[str, Any]:
        return self._measure()

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dict_values})"

    def add(self, name: str, value: Any) -> None:
        """Record a figure of your own."""
        self._figures[name] = value

    @property
    def dict_values(self) -> dict[str, Any]:
        """One row of a table: numbers and strings only. Lists of further statistics are left out."""
        row: dict[str, Any] = {}
        for name, value in self.items():
            if name == "hist":
                counts, edges = value
                row |= {f"hist_x_{index}": edge for index, edge in enumerate(edges.tolist())}
                row |= {f"hist_y_{index}": count for index, count in enumerate(counts.tolist())}
            elif isinstance(value, Counter):
                row |= {f"{name}__{key}": value[key] for key in sorted(value)}
            elif isinstance(value, set):
                row[name] = ",".join(map(str, sorted(value)))
            elif isinstance(value, np.dtype):
                row[name] = value.name
            elif isinstance(value, tuple):
                row[name] = "x".join(map(str, value))
            elif not isinstance(value, list):
                row[name] = value
        return row
