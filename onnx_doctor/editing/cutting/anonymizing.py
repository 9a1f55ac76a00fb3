"""Random numbers in place of what a model has learned, and no free text, so that it can be shared."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from onnx import TensorProto, helper

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.free_text import notes
from onnx_doctor.editing.cutting.learned_constants import (
    Stored,
    attributes_of,
    is_plain_number,
    stored_constants,
)
from onnx_doctor.editing.cutting.roles import Role
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.attributes import VALUE_FIELDS, Attribute
from onnx_doctor.model.build import reindex, side_graphs
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.model.index import Function, Model, Node, Value
from onnx_doctor.model.payloads import Payload
from onnx_doctor.storage.data_files import set_payload
from onnx_doctor.text.wording import bracketed, byte_size, counted, listing, quote

_CHUNK = 1 << 18
_LONGEST_SHOWN = 8
"""A list of up to this many numbers is read more quickly than it is looked up by its name."""
_LONGEST_SETTING = 16
"""The pads of eight axes. A longer list in an attribute is a table."""
_LONGEST_MODE = 32
"""In bytes. The name of a mode is short, and an embedded file is not."""
_MODEL_FIELDS = ("producer_name", "producer_version", "domain", "model_version")


def anonymize(model: Model) -> tuple[Model, list[str]]:
    """Also says what was replaced, and what was kept."""
    if side_graphs(model):
        raise EditError(
            "A function has a graph as the default of an attribute, whose weights are not reached."
        )
    learned: list[Stored] = []
    kept: list[Stored] = []
    for constant in stored_constants(model):
        (learned if constant.is_learned else kept).append(constant)
    nbytes = sum(constant.tensor.nbytes or 0 for constant in learned)
    said = [
        f"Replaced {counted(len(learned), 'learned tensor')} ({byte_size(nbytes)}) with random numbers, "
        "and removed doc strings and metadata.",
        "Kept the graph, all its names, and the settings of its operators.",
        *_account_of(kept, model),
    ]
    for seed, constant in enumerate(learned):
        _replace(constant, seed, model)
    _strip_text(model)
    return reindex(model), said


def _account_of(kept: Sequence[Stored], model: Model) -> Iterator[str]:
    """Nothing is left out: the thousand Constant nodes of an export hold a few dozen different values."""
    values: dict[str, None] = {}
    names = {
        _label(owner, each): None for owner, each in attributes_of(model) if each.filled and not each.is_sound
    }
    for constant in kept:
        tensor = constant.tensor
        if _is_setting(constant) or not (tensor.filled or tensor.external):
            continue
        if text := _spelled(constant):
            values[text] = None
        else:
            names[_label(tensor.owner, constant.attribute)] = None
    if values:
        yield f"Kept these values in nodes: {listing(sorted(values, key=len), most=len(values))}."
    if names:
        yield f"Kept these constants, which you may want to look at: {listing(names, most=len(names))}."


def _is_setting(constant: Stored) -> bool:
    """Whether it is such as an axis, a mode, an epsilon or a list of strides."""
    tensor = constant.tensor
    if not (constant.is_literal and constant.settings):
        return False
    if not tensor.dims:
        is_mode = tensor.dtype == TensorProto.STRING and len(tensor.proto.string_data[0]) <= _LONGEST_MODE
        return is_mode or tensor.dtype in INTEGERS or is_plain_number(tensor)
    is_standard = all(not node.domain and signature_of(node) for node, _ in constant.settings)
    return is_standard and tensor.dtype in INTEGERS and tensor.dims[0] <= _LONGEST_SETTING


def _spelled(constant: Stored) -> str | None:
    """The few numbers of a Constant node."""
    tensor = constant.tensor
    if constant.attribute is None or constant.settings or tensor.dtype == TensorProto.STRING:
        return None
    if not (elements := tensor.values(_LONGEST_SHOWN)):
        return None
    texts = [f"{each:.6g}" if isinstance(each, float) else str(each) for each in elements]
    return texts[0] if len(texts) == 1 else bracketed(texts, _LONGEST_SHOWN)


def _label(owner: Value | Node | Function, attribute: Attribute | None) -> str:
    if attribute is None:
        return quote(owner.name)
    if isinstance(owner, Node) and owner.is_op("Constant") and owner.output_names:
        return quote(owner.output_names[0])
    return f"{quote(attribute.name)} of {owner.label if isinstance(owner, Node) else quote(owner.name)}"


def _replace(constant: Stored, seed: int, model: Model) -> None:
    tensor, attribute = constant.tensor, constant.attribute
    assert tensor.size and tensor.nbytes
    chunks = partial(_random_chunks, tensor.dtype, tensor.size, tensor.nbytes, _bounds(constant), seed)
    if attribute and constant.is_literal:
        numbers = np.frombuffer(b"".join(chunks()), helper.tensor_dtype_to_np_dtype(tensor.dtype)).tolist()
        if tensor.dims:
            getattr(attribute.proto, VALUE_FIELDS[attribute.type])[:] = numbers
        else:
            setattr(attribute.proto, VALUE_FIELDS[attribute.type], numbers[0])
    else:
        payload = Payload("raw_data", tensor.nbytes, tensor.nbytes, chunks, external=bool(tensor.external))
        set_payload(tensor.proto, payload, model)


def _bounds(constant: Stored) -> tuple[float, float]:
    """Such that a run stays finite: a vector may be a variance, and a matrix keeps the data's magnitude."""
    tensor = constant.tensor
    if Role.ZERO_POINT in constant.roles:  # some kernels take only the middle of the type
        return (128, 128) if tensor.dtype == TensorProto.UINT8 else (0, 0)
    if Role.SCALE in constant.roles:
        return 0.002, 0.01
    if tensor.dtype in INTEGERS:
        return 1, 100
    longest = max(tensor.dims, default=1)
    if longest == tensor.size:
        return 0.1, 1
    limit = max(longest, (tensor.size or 1) // tensor.dims[0]) ** -0.5
    return -limit, limit


def _random_chunks(
    dtype: int, size: int, nbytes: int, bounds: tuple[float, float], seed: int
) -> Iterator[bytes]:
    """The same each time that it is called, as the writer may read a payload twice."""
    generator, bits = np.random.default_rng(seed), DTYPES[dtype].bits
    if bits < 8 or (bits == 8 and dtype in INTEGERS):
        for start in range(0, nbytes, _CHUNK):
            length = min(_CHUNK, nbytes - start)
            yield bytes([int(bounds[0])]) * length if bounds[0] == bounds[1] else generator.bytes(length)
        return
    element = helper.tensor_dtype_to_np_dtype(dtype)
    for start in range(0, size, _CHUNK):
        numbers = generator.uniform(*bounds, min(_CHUNK, size - start))
        yield (numbers > sum(bounds) / 2 if dtype == TensorProto.BOOL else numbers.astype(element)).tobytes()


def _strip_text(model: Model) -> None:
    defaults = (each for function in model.functions for each in function.proto.attribute_proto)
    for proto in (*(note.proto for note in notes(model)), *defaults):
        proto.ClearField("doc_string")
        if hasattr(proto, "metadata_props"):
            proto.ClearField("metadata_props")
    for field in _MODEL_FIELDS:
        model.proto.ClearField(field)
    model.proto.DiscardUnknownFields()
