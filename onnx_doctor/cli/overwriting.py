"""Keeps a picture or a page from taking the place of a model."""

from pathlib import Path

from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.model.index import Model
from onnx_doctor.storage.data_files import referenced_files


def is_model_file(path: Path, model: Model) -> bool:
    """Whether `path` is named like a model, or is one of the files of `model` under any name."""
    own = [file.path for file in (model.snapshot, *referenced_files(model).values()) if file]
    return has_model_name(path.name) or (path.exists() and any(map(path.samefile, own)))
