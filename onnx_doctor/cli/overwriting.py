"""Writing a picture, a page or a package: whole, and never in the place of a model."""

from pathlib import Path

from onnx_doctor.checking.file_names import has_model_name
from onnx_doctor.cli.options import Failure
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.storage.atomic import write_file
from onnx_doctor.storage.data_files import referenced_files
from onnx_doctor.text.wording import printable


def is_model_file(path: Path, model: Model) -> bool:
    """Whether `path` is named like a model, or is one of the files of `model` under any name."""
    own = [file.path for file in (model.snapshot, *referenced_files(model).values()) if file]
    return has_model_name(path.name) or (path.exists() and any(map(path.samefile, own)))


def write_whole(path: Path, content: bytes) -> None:
    try:
        write_file(path, content)
    except UnwritableModelError as error:
        raise Failure(printable(str(error))) from error
