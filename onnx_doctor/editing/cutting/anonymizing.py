"""Random numbers in place of what a model has learned, and no free text, so that it can be shared."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
from onnx import AttributeProto, helper

from onnx_doctor.analysis.structure.free_text import notes
from onnx_doctor.editing.cutting.learned_constants import LearnedConstants, uses_of
from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.build import reindex, side_graphs
from onnx_doctor.model.dtypes import DTYPES, INTEGERS
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import Payload
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.storage.data_files import set_payload
from onnx_doctor.text.wording import byte_size, counted, listing, quote

_CHUNK = 1 << 18
_WORTH_NAMING = 16
"""A kept constant with more elements than this is named to the user."""
_TAKES_SCALES = re.compile("[Qq]uantize|^QLinear")
_MODEL_FIELDS = ("producer_name", "producer_version", "domain", "model_version")


def anonymize(model: Model) -> tuple[Model, list[str]]:
    """Also says what was replaced, and what was kept."""
    if side_graphs(model):
        raise EditError(
            "A function has a graph as the default of an attribute, whose weights are not reached."
        )
    learned = LearnedConstants(model)
    tensors = [tensor for tensor in model.tensors if learned.has_tensor(tensor)]
    for seed, tensor in enumerate(tensors):
        assert tensor.nbytes
        chunks = partial(_random_chunks, tensor.dtype, tensor.size or 0, tensor.nbytes, _bounds(tensor), seed)
        payload = Payload("raw_data", tensor.nbytes, tensor.nbytes, chunks, external=bool(tensor.external))
        set_payload(tensor.proto, payload, model)
    replaced, nbytes = len(tensors), sum(tensor.nbytes or 0 for tensor in tensors)
    kept = [
        (tensor.size or 0, quote(tensor.name or tensor.owner.name or tensor.owner.location))
        for tensor in dict.fromkeys(model.tensors).keys() - tensors
    ]
    generator = np.random.default_rng(0)
    for node in model.nodes:
        for attribute in node.attributes.values():
            proto = attribute.proto
            if learned.has_list(node, attribute):
                proto.floats[:] = generator.uniform(0.1, 1, len(proto.floats)).tolist()
                replaced, nbytes = replaced + 1, nbytes + 4 * len(proto.floats)
            elif (size := _length(proto)) > _WORTH_NAMING:
                kept.append((size, f"{quote(attribute.name)} of {node.label}"))
    _strip_text(model)
    said = [
        f"Replaced {counted(replaced, 'learned tensor')} ({byte_size(nbytes)}) with random numbers, "
        "and removed doc strings and metadata.",
        "Kept the graph, all names, scalars, strings, zero points, indices, and what sets a size.",
    ]
    if large := [name for size, name in sorted(kept, reverse=True) if size > _WORTH_NAMING]:
        said.append(f"Look at these kept constants before you share it: {listing(large)}.")
    return reindex(model), said


def _length(attribute: AttributeProto) -> int:
    """A string counts in words of 8 bytes: the name of a mode is short, and an embedded file is not."""
    return max(len(attribute.floats), len(attribute.ints), len(attribute.strings), len(attribute.s) // 8)


def _bounds(tensor: Tensor) -> tuple[float, float]:
    """Such that a run stays finite: a vector may be a variance, and a matrix keeps the data's magnitude."""
    if tensor.dtype in INTEGERS:
        return 0, 100
    if any(position and _TAKES_SCALES.search(op_type) for op_type, position in uses_of(tensor.owner)):
        return 0.002, 0.01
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
        yield from (generator.bytes(min(_CHUNK, nbytes - start)) for start in range(0, nbytes, _CHUNK))
        return
    element = helper.tensor_dtype_to_np_dtype(dtype)
    for start in range(0, size, _CHUNK):
        yield generator.uniform(*bounds, min(_CHUNK, size - start)).astype(element).tobytes()


def _strip_text(model: Model) -> None:
    defaults = (each for function in model.functions for each in function.proto.attribute_proto)
    for proto in (*(note.proto for note in notes(model)), *defaults):
        proto.ClearField("doc_string")
        if hasattr(proto, "metadata_props"):
            proto.ClearField("metadata_props")
    for field in _MODEL_FIELDS:
        model.proto.ClearField(field)
    model.proto.DiscardUnknownFields()
