"""Where in its data file each external tensor lies."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.diagnostics_providers.onnx_spec.external_data import DataFile, data_files, described
from onnx_doctor.lint.checks import check, needing, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.external import ExternalData, Obstacle, surplus_key
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Model
from onnx_doctor.model.tensors import LARGEST_SIZE, Tensor
from onnx_doctor.text.wording import byte_size, counted, decode, quote

_COARSEST_ALIGNMENT = 2 << 20
_FINAL_ALIGNMENT = 64


class _Range(NamedTuple):
    start: int
    end: int


def _range(tensor: Tensor) -> _Range | None:
    """None where another rule finds fault with its entries."""
    external, needed = tensor.external, tensor.entries_needed("raw_data")
    if not external or external.malformed or needed is None or external.length not in (None, needed):
        return None
    return _Range(external.offset, external.offset + needed)


@needing("external data")
def _external_tensors(context: Context) -> Iterator[Tensor]:
    return (tensor for file in data_files(context) for tensor in file.tensors)


@check("external-data-invalid-entry", on=_external_tensors)
def invalid_entry(tensor: Tensor) -> Iterator[Finding]:
    assert tensor.external
    subject = f"The external data of the {tensor.label}"
    for key, text in tensor.external.malformed:
        yield Finding(tensor.owner, f"{subject} has the {key} {quote(text)}, which is no count of bytes.")
    entries = tensor.proto.external_data[:]
    for overridden in [decode(entry.value) for entry in entries if entry.key == "location"][:-1]:
        found = tensor.model.data_file(overridden)
        if overridden != tensor.external.location and found in set(Obstacle) - {Obstacle.NO_FOLDER}:
            yield Finding(
                tensor.owner, f"{subject} has a second location, {quote(overridden)}, that is unusable."
            )
            return
    if surplus := surplus_key(tensor.proto):
        message = f"{subject} has {surplus}, which ONNX Runtime refuses."
        yield Finding(
            tensor.owner,
            message,
            "Remove the entry.",
            severity="warning",
            gives_way_to="runtime-structure-refused",
        )


@check("external-data-length-mismatch", on=_external_tensors)
def length_mismatch(tensor: Tensor) -> Iterator[Finding]:
    external, needed = tensor.external, tensor.entries_needed("raw_data")
    if external and needed is not None and external.length not in (None, needed):
        yield Finding(
            tensor.owner,
            f"The external data of the {tensor.label} has the length {external.length:,}, "
            f"but {dtype_name(tensor.dtype)} {tensor.shape_text} takes {counted(needed, 'byte')}.",
        )


@check("external-data-out-of-range", on=data_files)
def out_of_range(file: DataFile) -> Iterator[Finding]:
    if file.pointer or not (isinstance(file.found, Snapshot) or file.found is Obstacle.NO_FOLDER):
        return
    size = file.found.size if isinstance(file.found, Snapshot) else LARGEST_SIZE
    ends = {tensor: span.end for tensor in file.tensors if (span := _range(tensor)) and span.end > size}
    if ends:
        has = f"has only {size:,}" if isinstance(file.found, Snapshot) else "can have no such size"
        yield Finding(
            next(iter(ends)).owner,
            f"The data of {described(list(ends))} runs to byte {max(ends.values()):,}, "
            f"but {quote(file.location)} {has}.",
        )


@check("external-data-overlap", on=data_files)
def overlap(file: DataFile) -> Iterator[Finding]:
    # Tensors with one and the same range are equal weights that are stored once.
    owners = {span: tensor for tensor in file.tensors if (span := _range(tensor)) and span.start < span.end}
    reach = None
    for span in sorted(owners):
        if reach and span.start < reach.end:
            message = (
                f"In {quote(file.location)}, the {owners[span].label} has bytes {span.start:,} to "
                f"{span.end:,}, and the {owners[reach].label} has {reach.start:,} to {reach.end:,}."
            )
            yield Finding(owners[span].owner, message)
            return
        reach = span


@check("external-data-unreferenced", on=whole_model, needs=["external data"])
def unreferenced(model: Model, context: Context) -> Iterator[Finding]:
    files = [file for file in data_files(context) if isinstance(file.found, Snapshot) and not file.pointer]
    ranges = _ranges_by_file(model) if files else {}
    for file in files:
        assert isinstance(file.found, Snapshot)
        spans = ranges.pop(file.found, [None])
        sound = [span for span in spans if span and span.end <= file.found.size]
        if len(sound) == len(spans) and (spare := sum(_spare_bytes(file.found, sound))):
            message = f"No tensor refers to {byte_size(spare)} of {quote(file.location)}"
            yield Finding(model, f"{message}, which has {byte_size(file.found.size)}.")


def _ranges_by_file(model: Model) -> dict[object, list[_Range | None]]:
    protos: Iterable[TensorProto] = (tensor.proto for tensor in model.tensors if tensor.external)
    if model.proto.training_info or any(function.defaults for function in model.functions):
        from onnx_doctor.storage.splicing import stored_tensors

        protos = stored_tensors(model.proto)
    ranges: dict[object, list[_Range | None]] = {}
    for proto in protos:
        if external := ExternalData.of(proto):
            span = _range(Tensor.unlisted(proto, model))
            ranges.setdefault(model.data_file(external.location), []).append(span)
    return ranges


def _spare_bytes(file: Snapshot, spans: list[_Range]) -> Iterator[int]:
    reach = 0
    for span in [*sorted(spans), _Range(file.size, file.size)]:
        if span.start > reach and not _is_padding(file, reach, span.start):
            yield span.start - reach
        reach = max(reach, span.end)


def _is_padding(file: Snapshot, start: int, end: int) -> bool:
    """Whether the gap is zeros that lead up to an aligned offset."""
    if end - start >= min(end & -end, _COARSEST_ALIGNMENT if end < file.size else _FINAL_ALIGNMENT):
        return False
    return not any(b"".join(file.chunks(start, min(end - start, 256))))
