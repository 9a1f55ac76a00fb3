"""One release's limits, operator schemas and kernels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from onnx_doctor.targets.target import Operator, Version, spell
from onnx_doctor.targets.type_names import parse_types

TITLE = "ONNX Runtime"
CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
WEBGPU = "WebGPUExecutionProvider"

Row = Sequence[Any]
"""A schema or a kernel as the probe prints it. It starts with its operator."""
Kernels = Mapping[Operator, Sequence[Row]]
"""Those of one provider."""


class Kernel(NamedTuple):
    first: int
    last: int | None
    types: Mapping[str, frozenset[str]]
    """By type variable, or by the name of a formal parameter."""

    def serves(self, version: int) -> bool:
        """A kernel with no last version serves its first alone: a later one may have changed the operator."""
        return self.first <= version <= (self.last or self.first)


def by_operator(rows: Iterable[Row]) -> dict[Operator, list[Row]]:
    grouped: dict[Operator, list[Row]] = {}
    for row in rows:
        grouped.setdefault((row[0], row[1]), []).append(row)
    return grouped


class Release:
    """Rows are decoded on demand, since a model uses few operators."""

    def __init__(
        self,
        version: Version,
        limits: Mapping[str, Any],
        schemas: Mapping[Operator, Sequence[Row]],
        kernels: Mapping[str, Kernels],
        title: str = TITLE,
    ) -> None:
        self.version = version
        self._title = title
        self.ir_version: int = limits["ir_version"]
        self.opsets: Mapping[str, int] = limits["opsets"]
        """The newest opset that it takes, for each domain that it limits."""
        self.providers = list(kernels)
        """Those that list their kernels."""
        self._schemas, self._kernels = schemas, kernels

    def __str__(self) -> str:
        return f"{self._title} {spell(self.version)}"

    @property
    def has_usual_kernels(self) -> bool:
        """Whether its CPU provider is that of the wheels, so that the later ones on record speak for it."""
        return self._title == TITLE

    def rebuilt(self, kernels: Mapping[str, Kernels], title: str | None = None) -> Release:
        """Another build of it, with these kernels for these providers."""
        limits = {"ir_version": self.ir_version, "opsets": self.opsets}
        return Release(
            self.version, limits, self._schemas, {**self._kernels, **kernels}, title or self._title
        )

    def without_type(self, name: str, title: str) -> Release:
        """A build in which no CPU kernel takes that element type."""
        rows = (
            [*head, {key: text.replace(name, "") for key, text in types.items()}]
            for own in self._kernels[CPU].values()
            for *head, types in own
        )
        return self.rebuilt({CPU: by_operator(rows)}, title)

    def operators(self, domain: str) -> list[str]:
        return [name for own, name in self._schemas if own == domain and self._schemas[own, name]]

    def schema_versions(self, operator: Operator) -> list[int]:
        return sorted(row[2] for row in self._schemas.get(operator, ()))

    def schema(self, operator: Operator, opset: int | None) -> Row | None:
        """The operator as of that opset, or the newest. None if there is none, or it was removed."""
        rows = [row for row in self._schemas.get(operator, ()) if opset is None or row[2] <= opset]
        row = max(rows, key=lambda row: row[2], default=())
        return row if len(row) > 3 else None

    def kernels(self, operator: Operator, provider: str = CPU) -> list[Kernel]:
        return [
            Kernel(first, last, {variable: parse_types(text) for variable, text in types.items()})
            for _, _, first, last, types in self._kernels[provider].get(operator, ())
        ]
