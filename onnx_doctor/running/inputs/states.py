"""Which inputs carry something over from the last run, and which output continues each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import UNCHANGING, is_among
from onnx_doctor.analysis.structure.data_flow import destinations
from onnx_doctor.analysis.value_facts import Info, shapes_clash, types_clash
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.inputs.uses import Uses

_CACHE = re.compile(r"past|cache|^(?:kv|mems?)(?![a-z])", re.IGNORECASE)
_STATE = re.compile(r"state|hidden|memory|^(?:init\w*_)?[hc](?:_?(?:\d+|in|x|prev))?$", re.IGNORECASE)
_INITIAL_STATES = {"LSTM": (5, 6), "GRU": (5,), "RNN": (5,)}
_ROLE_WORDS = re.compile(r"past_key_values|present|past|new|next|prev|out(?:put)?|in(?:put)?(?![a-z])")


def growing_axis(analysis: Analysis, info: Info) -> int | None:
    """The position of the axis that is empty before the first step."""
    axes = (analysis.axes.get(dims.symbol_name(size) or "") for size in info.shape or ())
    return next((at for at, axis in enumerate(axes) if axis and not axis.least), None)


def is_cache(analysis: Analysis, uses: Uses) -> bool:
    """Keys or values of earlier tokens. Those of a cross-attention, and a buffer, do not grow."""
    if uses.info.dtype not in FLOATS and (uses.info.rank or 0) < 4:
        return False
    is_named = _CACHE.search(uses.value.name) and "mask" not in uses.value.name.lower()
    is_wide = (uses.info.rank or 0) > 2
    return is_wide and bool(is_named or (growing_axis(analysis, uses.info) is not None and not uses.is_truth))


def is_recurrent_state(uses: Uses) -> bool:
    return uses.is_operand(_INITIAL_STATES)


def continuations(analysis: Analysis, inputs: Mapping[str, Uses]) -> dict[str, str]:
    """By input, the output to feed it in the next run. The best evidence is served first."""
    if min(len(inputs), len(analysis.model.graph.outputs)) < 2:
        return {}
    pairs = [pair for uses in inputs.values() for pair in _candidates(analysis, uses)]
    found: dict[str, str] = {}
    for _, name, output in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if name not in found and output not in found.values():
            found[name] = output
    return found


def _candidates(analysis: Analysis, uses: Uses) -> Iterator[tuple[tuple[float, ...], str, str]]:
    value, info = uses.value, uses.info
    is_kept = is_cache(analysis, uses) or is_recurrent_state(uses)
    has_length = sum(not isinstance(size, int) for size in info.shape or ()) > 1
    if not is_kept and (has_length or not info.shape or info.dtype not in FLOATS):
        return
    near = set(destinations([value], _hands_on))
    is_named = bool(_STATE.search(value.name))
    is_shifted = uses.is_only_for({"Concat"})
    fitting = {
        port: result
        for port, result in zip(analysis.model.graph.outputs, analysis.main.outputs, strict=False)
        if not types_clash(info, result) and not shapes_clash(info, result)
    }
    for port in [port for port in fitting if port.value in near] or fitting:
        is_near, is_same = port.value in near, fitting[port].shape == info.shape
        alike = likeness(value.name, port.name)
        is_alike = alike > 1 / 2
        is_told = (is_near or is_alike) if is_kept else is_named and (is_alike or (is_near and is_same))
        if is_told or (is_shifted and is_near and is_same):
            yield (is_near, is_kept, alike, -port.index), value.name, port.name


def _hands_on(node: Node, result: Value) -> bool:
    is_layer = node.op_type.endswith("Attention") or node.op_type in _INITIAL_STATES
    is_joining = is_among(node, UNCHANGING | {"Concat", "If", "TensorScatter", "ScatterND"})
    return is_joining or (is_layer and result.index > 0)


def likeness(name: str, output: str) -> float:
    """From 0 to 1, without the words that tell the old from the new."""
    a, b = (_ROLE_WORDS.sub("", each.lower()).strip("._") for each in (name, output))
    return 1 if a == b else SequenceMatcher(None, a, b).ratio()
