"""The Python entry points."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path

from onnx import ModelProto

from onnx_doctor.edit_commands.operations import Changes, Prepared, Selection, prepare_edit, prepare_extract
from onnx_doctor.model.index import Model
from onnx_doctor.storage.reader import ModelSource, open_model
from onnx_doctor.targets.names import parse_targets


def extract(
    model: ModelSource,
    output: str | os.PathLike[str],
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    around: str | None = None,
    depth: int = 2,
    random_weights: bool = False,
) -> list[str]:
    """Write a part of a path, a `ModelProto` or an `ir.Model` to `output`, and return what the command says.

    The keywords are the command's options. A refusal is a `ValueError`, and then nothing is written.
    """
    sides = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    selection = Selection(next(sides), next(sides), around, depth, random_weights)
    return _write(prepare_extract(_own(model), Path(output), selection))


def edit(
    model: ModelSource,
    output: str | os.PathLike[str],
    *,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    rename: Mapping[str, str] | None = None,
    rename_dims: Mapping[str, str] | None = None,
    opset: int | None = None,
    ir_version: int | None = None,
    external_data: bool | None = None,
    targets: Iterable[str] = (),
) -> list[str]:
    """Write a changed path, `ModelProto` or `ir.Model` to `output`, and return what the command says.

    The keywords are the command's options; `external_data=False` is `--inline-data`. A refusal is a
    `ValueError`, and then nothing is written.
    """
    changes = Changes(
        dims or {}, input_shapes or {}, rename or {}, rename_dims or {}, opset, ir_version, external_data
    )
    return _write(prepare_edit(_own(model), Path(output), changes, parse_targets(targets)))


def _own(source: ModelSource) -> Model:
    """A model that may be changed."""
    return open_model(deepcopy(source) if isinstance(source, ModelProto) else source)


def _write(prepared: Prepared) -> list[str]:
    prepared.rewrite.write()
    return prepared.notes + prepared.rewrite.notes
