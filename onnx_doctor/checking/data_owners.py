"""From a data file to the models that keep weights in it."""

from __future__ import annotations

import os
from pathlib import Path

from onnx_doctor.checking.file_names import has_data_name, has_model_name
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.settings.globs import absolute


def is_stray_data(path: Path) -> bool:
    """Whether a file that no model refers to has the name of a data file, and is no model itself."""
    return has_data_name(path.name) and _locations(path) is None


class DataOwners:
    """Reads each folder's models once, however many data files are asked about."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, dict[Path, frozenset[Path] | None]] = {}

    def of(self, path: Path) -> list[Path]:
        """The models beside `path`, or above it as far as the working directory, that refer to it."""
        here, whole = Path.cwd(), absolute(path)
        above = [folder for folder in path.parents[1:] if absolute(folder).is_relative_to(here)]
        return [
            model
            for folder in (path.parent, *above)
            for model, files in self._models_in(folder).items()
            # A model that cannot be read is known by its name, so that it is reported.
            if (whole in files if files is not None else str(path).startswith(str(model)))
        ]

    def _models_in(self, folder: Path) -> dict[Path, frozenset[Path] | None]:
        if folder not in self._by_folder:
            _, _, names = next(os.walk(folder), ("", [], []))
            models = (folder / name for name in sorted(names) if has_model_name(name))
            self._by_folder[folder] = {model: _locations(model) for model in models}
        return self._by_folder[folder]


def _locations(path: Path) -> frozenset[Path] | None:
    """The data files that a model names, whether or not they exist. None if it is no model."""
    from onnx_doctor.storage.data_files import named_locations
    from onnx_doctor.storage.reader import read_model

    try:
        return frozenset(absolute(path.parent / each) for each in named_locations(read_model(path)))
    except UnreadableModelError:
        return None
