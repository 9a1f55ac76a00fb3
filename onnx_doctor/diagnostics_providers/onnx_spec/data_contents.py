"""What external data files hold. They are read only with `--weights`."""

from collections.abc import Iterable, Iterator

from onnx_doctor.diagnostics_providers.onnx_spec.external_data import DataFile, data_files
from onnx_doctor.lint.checks import check, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import decode, printable

_SHA1_DIGITS = 40
_LAYERS = frozenset({"Conv", "ConvTranspose", "Gather", "Gemm", "MatMul", "MatMulNBits"})


@needing("weights")
def _whole_files(context: Context) -> Iterator[tuple[DataFile, Snapshot]]:
    """Those of which no other rule says that they are missing or cut short."""
    for file in data_files(context):
        if isinstance(file.found, Snapshot) and not file.pointer and all(each.field for each in file.tensors):
            yield file, file.found


def _sha1(chunks: Iterable[bytes]) -> str:
    import hashlib

    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _checksum(tensor: Tensor) -> str | None:
    entries = {decode(entry.key): decode(entry.value) for entry in tensor.proto.external_data}
    checksum = entries.get("checksum", "")
    return checksum.lower() if len(checksum) == _SHA1_DIGITS else None


@check("external-data-checksum-mismatch", on=_whole_files)
def checksum_mismatch(subject: tuple[DataFile, Snapshot]) -> Iterator[Finding]:
    file, snapshot = subject
    stated = {tensor: checksum for tensor in file.tensors if (checksum := _checksum(tensor))}
    if not stated:
        return
    actual = _sha1(snapshot.whole())
    # The specification asks for the file's digest. That of the tensor's own bytes shows as much.
    wrong = [each for each, said in stated.items() if said != actual and said != _sha1(each.encoded_chunks())]
    if wrong:
        which = f"has the SHA-1 digest {actual}, not the checksum {printable(stated[wrong[0]])}"
        yield file._replace(tensors=wrong).finding(which)


def _is_matrix(tensor: Tensor) -> bool:
    return sum(size > 1 for size in tensor.dims) > 1


def _is_for_a_layer(tensor: Tensor) -> bool:
    owner = tensor.owner
    return isinstance(owner, Value) and any(node.op_type in _LAYERS for node in owner.consumers)


@check("external-data-all-zeros", on=_whole_files)
def all_zeros(subject: tuple[DataFile, Snapshot]) -> Iterator[Finding]:
    file, snapshot = subject
    # With a file for each tensor, a bias or an initial state may well be zeros.
    matrices = list(filter(_is_matrix, file.tensors))
    has_weights = bool(matrices) and (len(file.tensors) > 1 or _is_for_a_layer(matrices[0]))
    if has_weights and all(chunk == bytes(len(chunk)) for chunk in snapshot.whole()):
        yield file.finding("holds nothing but zeros")
