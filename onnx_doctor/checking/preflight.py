"""Usage errors that take the models or the runtime to see. They come before any file is changed."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.checking.file_names import EXTENSIONS
from onnx_doctor.lint.rule import builtin_rules
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.files import open_regular
from onnx_doctor.model.index import Model
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.limits import RunOptions
from onnx_doctor.settings.values import Settings
from onnx_doctor.storage.reader import read_model

_SAMPLE_BYTES = 4096


class PreflightError(ValueError):
    """The flags or the settings cannot be followed."""


def validate_outputs(models: Sequence[Path], destination: Path | None, report: Path | None) -> None:
    if destination and len(models) > 1:
        raise PreflightError(f"-o writes one model, but {len(models):,} were found.")
    if report is None:
        return
    precious = {os.path.realpath(path) for path in (*models, destination) if path}
    if (
        report.name.lower().endswith((*EXTENSIONS, ".onnx.data", ".onnx_data"))
        or os.path.realpath(report) in precious
    ):
        raise PreflightError(
            f"--output-file takes the findings, and {report} names a model. To write one, use --fix -o."
        )
    if _is_binary_file(report):  # a data file may have any name
        raise PreflightError(
            f"--output-file would overwrite {report}, which is not text and may hold weights."
        )


def _is_binary_file(path: Path) -> bool:
    try:
        with open_regular(path) as file:
            return "\0" in codecs.getincrementaldecoder("utf-8")().decode(file.read(_SAMPLE_BYTES))
    except UnicodeDecodeError:
        return True
    except OSError:
        return False


def validate_bindings(bindings: Bindings, paths: Sequence[Path], *, names_may_lack: bool = False) -> None:
    """Each shape must fit wherever its input is. Each name must be in some model, unless `names_may_lack`."""
    unseen, first = bindings, None
    for path in paths:
        if not (any(unseen) or bindings.input_shapes or bindings.values):
            break
        try:
            model = read_model(path)
            known = bindings.known_to(model)
            known.validate(model)
        except UnreadableModelError:
            continue  # the check reports it
        except BindingError as error:
            raise PreflightError(f"{path}: {error}") from error
        first = first or (path, model)
        unseen = unseen.without(known)
    if first is None or names_may_lack:
        return
    try:
        unseen.validate(first[1])
    except BindingError as error:
        others = " No other model has that name either." if len(paths) > 1 else ""
        raise PreflightError(f"{first[0]}: {error}{others}") from error


def require_runnable(model: Model, options: RunOptions) -> None:
    """Raises `RunError` without the runtime, and `InputError` for inputs that do not fit."""
    from onnx_doctor.running.inputs.files import read_samples
    from onnx_doctor.running.runtimes import USUAL

    USUAL.require_installed()
    read_samples(options.inputs, model)


def validate_runs(paths: Sequence[Path], options: RunOptions) -> None:
    """For the models that are to be run. Without inputs, one tells for all."""
    for path in paths if options.inputs else paths[:1]:
        from onnx_doctor.running.inputs.samples import InputError

        try:
            require_runnable(read_model(path), options)
        except UnreadableModelError:
            continue  # the check reports it
        except InputError as error:
            raise PreflightError(f"{path}: {error}") from error
        except RunError as error:
            raise PreflightError(f"{error} --no-run checks without it.") from error


def runtime_descriptions(all_settings: Iterable[Settings]) -> list[str]:
    """A sentence for each runtime that models are checked against."""
    rules = [rule for rule in builtin_rules().values() if rule.family == "ORT"]
    is_selected = cache(lambda selection: any(map(selection.enables, rules)))
    wanted = [each for each in all_settings if each.ort or each.targets or is_selected(each.selection())]
    if not wanted:
        return []
    from onnx_doctor.targets.target import TargetError

    descriptions: set[str] = set()
    for runtimes, file in dict.fromkeys((each.runtimes, each.source) for each in wanted):
        try:
            descriptions.update(target.describe() for target in runtimes)
        except TargetError as error:
            source = f" (Settings: {file})" if file else ""
            raise PreflightError(f"{error}{source}") from error
    return sorted(descriptions)
