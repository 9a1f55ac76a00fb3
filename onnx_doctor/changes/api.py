"""The Python entry point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.changes.listing import compare
from onnx_doctor.checking.checker import Checker
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.settings.values import Settings
from onnx_doctor.storage.reader import ModelSource, open_model
from onnx_doctor.targets.names import parse_targets


def diff(
    old: ModelSource,
    new: ModelSource,
    *,
    weights: bool = False,
    targets: Iterable[str] = (),
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """What differs between two paths, `ModelProto`s or `ir.Model`s, as `diff` prints it in JSON.

    The keywords are the command's options. The built-in rules run with their defaults. Raises `ValueError`
    for a file that is no model, a target that is not on record, and sizes that do not fit `new`.
    """
    settings = Settings(
        weights=weights, targets=parse_targets([targets] if isinstance(targets, str) else targets)
    )
    before, after = open_model(old), open_model(new)
    bindings = Bindings.for_model(after, dims, input_shapes, input_values)
    checker = partial(Checker, Path(), settings, bindings, Plugins(builtin_providers()))
    return compare(before, after, checker, weights=weights).as_json()
