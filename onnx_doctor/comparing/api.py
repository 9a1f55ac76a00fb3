"""The Python entry point."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.comparing import comparison
from onnx_doctor.comparing.comparison import Named, Request
from onnx_doctor.editing.errors import EditError
from onnx_doctor.running.inputs.files import read_arrays
from onnx_doctor.running.limits import Limits
from onnx_doctor.storage.reader import ir_model_of, open_model, read_model
from onnx_doctor.storage.writer import write_model

_Path = str | os.PathLike[str]
_Inputs = _Path | Mapping[str, Any]


def compare(
    reference: Any,
    model: Any = None,
    *,
    inputs: _Inputs | Sequence[_Inputs] = (),
    min_snr: float | None = None,
    runtime: str | None = None,
    output: _Path | None = None,
    save_inputs: _Path | None = None,
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
    timeout: float = Limits().seconds,
    max_memory: float | None = None,
) -> dict[str, Any]:
    """Run both on the same inputs, and return what `onnx-doctor compare --output-format json` prints.

    The keywords are the command's options. Where it cannot tell, or cannot write the cure, it raises a
    `ValueError` or a `RuntimeError`.
    """
    if model is None and runtime is None:
        raise TypeError("Pass two models, or one and a `runtime`.")
    sources = [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else inputs
    request = Request(
        [each if isinstance(each, Mapping) else Path(each) for each in sources],
        Bindings.from_keywords(dims, input_shapes, input_values),
        min_snr,
        runtime,
        None if output is None else Path(output),
        None if save_inputs is None else Path(save_inputs),
        Limits(timeout, max_memory or 0),
    )
    with TemporaryDirectory() as scratch:
        first = None if model is None else _reference(reference, Path(scratch))
        second = _in_a_file(reference if model is None else model, "the model", Path(scratch))
        report = comparison.compare(first, second, request, lambda *_: None)
    if report.refusal:
        raise EditError(report.refusal)
    return report.as_json()


def _reference(source: Any, scratch: Path) -> Named:
    if isinstance(source, Mapping):
        return Named("the expected outputs", dict(source))
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz":
        return Named(os.fspath(source), read_arrays(Path(source)))
    if callable(source) and ir_model_of(source) is None:
        return Named(getattr(source, "__name__", type(source).__name__), source)
    return _in_a_file(source, "the reference", scratch)


def _in_a_file(source: Any, name: str, scratch: Path) -> Named:
    """The runtime maps the weights from files, so they are not copied for each part of the model."""
    model = open_model(source)
    if model.snapshot:
        return Named(os.fspath(source), model)
    (folder := scratch / name).mkdir()
    *_, path = write_model(model, folder / "model.onnx", spill=True)
    return Named(name, read_model(path))
