"""A tensor's type and storage, without its elements."""

from onnx_doctor.inspection.facts import StorageFacts, TensorFacts
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.value_types import stored_type
from onnx_doctor.model.external import Obstacle
from onnx_doctor.model.tensors import SparseTensor, Tensor

_PROBLEMS = {
    Obstacle.EMPTY_LOCATION: "no file is named",
    Obstacle.ABSOLUTE: "absolute path",
    Obstacle.OUTSIDE: "outside the model's folder",
    Obstacle.INACCESSIBLE: "missing or unreadable",
    Obstacle.NOT_A_FILE: "not a file",
    Obstacle.NO_FOLDER: "not checked",
}


def describe_tensor(tensor: Tensor | SparseTensor) -> TensorFacts:
    parts = [tensor] if isinstance(tensor, Tensor) else [p for p in (tensor.values, tensor.indices) if p]
    sizes = [part.nbytes for part in parts]
    return TensorFacts(
        name=text(tensor.name),
        type=stored_type(tensor),
        sparse=isinstance(tensor, SparseTensor),
        stored_elements=parts[0].size,
        bytes=None if None in sizes else sum(filter(None, sizes)),
        storage=_storage(next((part for part in parts if part.external), parts[0])),
    )


def _storage(tensor: Tensor) -> StorageFacts:
    if tensor.external is None:
        return StorageFacts(text="embedded", kind="embedded", file=None, offset=None, problem=None)
    found, file = tensor.model.data_file(tensor.external.location), text(tensor.external.location)
    if isinstance(found, Obstacle):
        problem: str | None = _PROBLEMS[found]
    else:
        problem = None if tensor.field else "its range does not fit"
    return StorageFacts(
        text=f"external: {file}" + (f" ({problem})" if problem else ""),
        kind="external",
        file=file,
        offset=tensor.external.offset,
        problem=problem,
    )
