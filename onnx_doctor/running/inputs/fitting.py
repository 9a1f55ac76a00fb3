"""Pairing a user's arrays with a model's inputs, and holding them against what it declares."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from onnx_doctor.analysis.algebra.input_axes import input_axes
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto, shape_text
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.dtypes import DTYPES, FLOATS
from onnx_doctor.model.index import Model, Value
from onnx_doctor.running.inputs.samples import Feed, InputError, fed_inputs
from onnx_doctor.text.wording import decode, listing, quote


def declared_type(value: Value) -> Info:
    proto = value.declarations[0].proto
    return from_proto(proto.type) if proto else NOTHING


def fitted(arrays: Mapping[str, Any], model: Model) -> Feed:
    """In the model's order and types. Only floats are ever rounded. Raises `InputError`."""
    inputs = {port.name: port.value for port in model.graph.inputs if port.value}
    required = fed_inputs(model)
    given: Feed = {}
    for key, array in arrays.items():
        name = key if key in inputs else _by_position(str(key), list(required))
        if name in given:
            raise InputError(f"Input {quote(name)} is given twice, by name and by position.")
        given[name] = array
    needed = (name for name, value in required.items() if declared_type(value).kind != "optional")
    if missing := [quote(name) for name in needed if name not in given]:
        raise InputError(f"Input {listing(missing)} {'is' if len(missing) == 1 else 'are'} missing.")
    return {name: _fit(name, given[name], declared_type(inputs[name])) for name in inputs if name in given}


def _by_position(key: str, names: list[str]) -> str:
    match = re.fullmatch(r"arr_([0-9]{1,9})", key)
    if not match or int(match[1]) >= len(names):
        known = listing(map(quote, names)) or "none"
        raise InputError(f"The model has no input for {quote(key)}. It takes {known}.")
    return names[int(match[1])]


def _fit(name: str, given: Any, declared: Info) -> Any:
    if declared.kind == "optional":
        return None if given is None else _fit(name, given, declared.element or NOTHING)
    if declared.kind == "sequence":
        if not isinstance(given, list | tuple):
            raise InputError(f"Input {quote(name)} is {declared}, and takes a list of arrays.")
        return [_fit(name, item, declared.element or NOTHING) for item in given]
    if declared.kind == "map":
        if not isinstance(given, Mapping):
            raise InputError(
                f"Input {quote(name)} is {declared}, and takes a dict, which only Python can give."
            )
        return dict(given)
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"What is given for input {quote(name)} is no array: {error}") from error
    _check_shape(name, array, declared)
    cast = _cast(array, declared.dtype) if declared.dtype in DTYPES else array
    if cast is None:
        held = "text" if array.dtype.kind in "US" else array.dtype.name
        raise InputError(
            f"Input {quote(name)} is {declared.type_text}, which cannot hold the given {held} values."
        )
    return cast


def _check_shape(name: str, array: Array, declared: Info) -> None:
    if declared.shape is None:
        return
    start = f"Input {quote(name)} is {declared}, and the given {shape_text(array.shape)} has"
    if array.ndim != declared.rank:
        raise InputError(f"{start} rank {array.ndim}, not {declared.rank}.")
    for at, (size, wanted) in enumerate(zip(array.shape, declared.shape, strict=True)):
        if isinstance(wanted, int) and size != wanted:
            raise InputError(f"{start} {size} on axis {at}, which is fixed at {wanted}.")


def _cast(array: Array, dtype: int) -> Array | None:
    """None if more than a float's last digits would be lost."""
    if dtype == TensorProto.STRING:
        if not all(isinstance(item, str | bytes) for item in array.flat):
            return None
        return np.array([str(decode(item)) for item in array.flat], object).reshape(array.shape)
    wanted = helper.tensor_dtype_to_np_dtype(dtype)
    if array.dtype == wanted:
        return array
    is_number = array.dtype.kind in "biuf" or array.dtype.isbuiltin == 2
    if not is_number and not array.dtype.kind == wanted.kind == "c":
        return None
    with np.errstate(all="ignore"):
        cast = array.astype(wanted)
        if array.dtype.kind == "c" or (array.dtype.kind == "f" and dtype in FLOATS):
            return cast if np.array_equal(np.isfinite(cast), np.isfinite(array)) else None
        # Between signed and unsigned, a number wraps around and comes back as it was.
        is_kept = np.array_equal(cast.astype(array.dtype), array) and np.array_equal(cast < 0, array < 0)
    return cast if is_kept else None


def sizes_of(feed: Feed, model: Model) -> dict[str, int]:
    """By the label of each dynamic axis. Raises `InputError` if two axes of one name differ."""
    sizes = {}
    for axis in input_axes(model).values():
        places = [(port, at) for port, at in axis.places if isinstance(feed.get(port.name), np.ndarray)]
        # A merged decoder takes a dummy for a cache that only the other branch reads.
        read = [(port, at) for port, at in places if not _is_for_branches(port.value)] or places[:1]
        found = {feed[port.name].shape[at]: f"axis {at} of {quote(port.name)}" for port, at in read}
        if len(found) > 1:
            both = listing(f"{size} on {place}" for size, place in found.items())
            raise InputError(f"The axes named {quote(axis.label)} must have one size, and have {both}.")
        if found:
            sizes[axis.label] = next(iter(found))
    return sizes


def _is_for_branches(value: Value | None) -> bool:
    return bool(value and value.consumers and not any(node.graph.is_main for node in value.consumers))
