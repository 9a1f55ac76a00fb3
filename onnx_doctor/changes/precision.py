"""What was quantized or converted, and which of the other changes follow from that."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from statistics import median
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import UNCHANGING, is_among
from onnx_doctor.analysis.quantized_weights import Weight, snr_against, weight_behind
from onnx_doctor.analysis.ranges.patterns import LAYERS
from onnx_doctor.changes.change import Change
from onnx_doctor.changes.constants import constants
from onnx_doctor.changes.conversion import Conversion
from onnx_doctor.changes.elements import elements_text
from onnx_doctor.changes.plain import FLOAT_FORMS, QUANTIZERS, Plain, Step, is_quantized
from onnx_doctor.changes.weights import Progress, weight_change
from onnx_doctor.model.dtypes import DTYPES, FLOATS, dtype_name
from onnx_doctor.model.index import Declaration, Model, Node, Subject, Value
from onnx_doctor.text.wording import counted, listing, quote

_LAYERS = LAYERS | {"Attention", "GRU", "LSTM", "RNN"}
_MOST_NAMED = 12
_WORST_SHOWN = 10
_ROUNDING = 2**-5
"""More than bfloat16 changes a number by, or float16 an epsilon of 1e-6."""


class Precision(NamedTuple):
    changes: list[Change]
    explained: set[Subject]
    """The nodes, constants and outputs of both models that differ by nothing else."""


class _Outcome(NamedTuple):
    step: Step
    """Of the new model."""
    was: str
    now: str


def precision_changes(
    old: Analysis,
    new: Analysis,
    ports: Mapping[Declaration, Declaration],
    *,
    values: bool,
    progress: Progress | None = None,
) -> Precision:
    """With `values`, each converted weight is measured against its original."""
    if _signs(old.model) == _signs(new.model):
        return Precision([], set())
    conversion = Conversion(Plain(old), Plain(new), ports)
    kinds: dict[str, list[_Outcome]] = {}
    for before, after in conversion.steps:
        was, now = _precision(before, conversion.old), _precision(after, conversion.new)
        kind = _kind(before, conversion.old)
        computes = (was != now or _is_float(was)) and not is_among(before.node, UNCHANGING)
        if was and now and (kind or computes):
            kinds.setdefault(kind, []).append(_Outcome(after, was, now))
    if all(each.was == each.now for outcomes in kinds.values() for each in outcomes):
        return Precision([], set())
    layers = sorted(filter(None, kinds), key=lambda kind: -sum(each.was != each.now for each in kinds[kind]))
    texts = [
        *(_layers_text(kind, kinds[kind], conversion.new) for kind in layers),
        _others_text(kinds),
    ]
    changes = [Change("precision", "model", text, is_measurable=True) for text in texts if text]
    changes += _clipping_changes(conversion)
    if values:
        changes += _noise_changes(conversion, progress)
    return Precision(changes, conversion.explained())


def _signs(model: Model) -> Counter[object]:
    """What a plain float32 model lacks. Where these are the same, the plain forms need not be built."""
    declared = [port.proto.type.tensor_type.elem_type for port in model.graph.inputs if port.proto]
    cast = [
        node.attributes["to"].proto.i for node in model.nodes_by_op.get("Cast", ()) if "to" in node.attributes
    ]
    dtypes = (*declared, *cast, *(tensor.dtype for tensor in constants(model).values()))
    signs = Counter[object](each for each in dtypes if each in DTYPES and _is_unusual(each))
    signs.update(
        {op_type: len(model.nodes_by_op.get(op_type, ())) for op_type in (*FLOAT_FORMS, *QUANTIZERS)}
    )
    signs.update(("bits", repr(node.attribute("bits"))) for node in model.nodes_by_op.get("MatMulNBits", ()))
    return signs


def _is_unusual(dtype: int) -> bool:
    return dtype == TensorProto.DOUBLE or (dtype != TensorProto.BOOL and 0 < DTYPES[dtype].bits < 32)


def _is_float(precision: str) -> bool:
    return "float" in precision


def _weight(step: Step, plain: Plain) -> Weight | None:
    """A layer's matrix, or a lookup's table."""
    for value in step.operands[:1] if step.op_type == "Gather" else step.operands[1::-1]:
        if value and (weight := plain.weights.get(value) or weight_behind(value)):
            return weight
    return None


def _kind(step: Step, plain: Plain) -> str:
    """The operator of a layer, else an empty string."""
    op_type = FLOAT_FORMS[step.node.op_type][0] if is_quantized(step.node) else step.node.op_type
    is_table = op_type == "Gather" and (table := _weight(step, plain)) and len(table.dims) > 1
    return op_type if is_table or op_type in _LAYERS else ""


def _precision(step: Step, plain: Plain) -> str:
    """What it computes in, such as `int8` or `float32 with int4 weights`. Empty if that is not known."""
    node, kind = step.node, _kind(step, plain)
    weight = _weight(step, plain) if kind else None
    if weight and kind == "Gather":
        return weight.precision
    operands = [plain.analysis.info(value).dtype for value in node.inputs]
    integers = [
        _dequantized(value) for value, dtype in zip(node.inputs, operands, strict=True) if dtype in FLOATS
    ]
    if is_quantized(node) and node.op_type not in ("MatMulNBits", "MatMulBnb4"):
        return weight.precision if weight else dtype_name(operands[0]) if operands and operands[0] else ""
    result = next(filter(None, node.outputs), None)
    is_requantized = (
        result and result.consumers and all(each.op_type in QUANTIZERS for each in result.consumers)
    )
    if integers and all(integers[:2] if kind else integers) and (kind or is_requantized):
        dtype = plain.analysis.info(integers[0]).dtype
        return weight.precision if weight else dtype_name(dtype) if dtype else ""
    if not (dtype := plain.analysis.info(result).dtype):
        return ""
    own, held = dtype_name(dtype), "4-bit" if node.op_type == "MatMulBnb4" else weight and weight.precision
    return f"{own} with {held} weights" if held and held != own else own


def _dequantized(value: Value | None) -> Value | None:
    node = value and value.producer
    return node.inputs[0] if node and node.op_type == "DequantizeLinear" and node.inputs else None


def _layers_text(kind: str, outcomes: list[_Outcome], plain: Plain) -> str:
    """`36 MatMuls became int8; these 12 stayed float32: ...`."""
    became = Counter(each.now for each in outcomes if each.was != each.now)
    clauses = [f"{counted(count, kind)} became {now}" for now, count in became.most_common()]
    for now in dict.fromkeys(each.now for each in outcomes if each.was == each.now):
        stayed = [each.step for each in outcomes if each.was == each.now == now]
        which = ("this one" if len(stayed) == 1 else f"these {len(stayed):,}") if became else ""
        text = f"{which or counted(len(stayed), kind)} stayed {now}"
        if became and _is_float(now):
            why = "" if any(_weight(step, plain) for step in stayed) else ", having no weights"
            others = {each.step for each in outcomes}.difference(stayed)
            text += f"{why}: {_names([step.node for step in stayed], [step.node for step in others])}"
        clauses.append(text)
    return f"{'; '.join(clauses)}."


def _others_text(kinds: Mapping[str, list[_Outcome]]) -> str:
    """Where only layers were quantized, it goes without saying that the rest stayed as it was."""
    outcomes = kinds.get("", [])
    became = Counter(each.now for each in outcomes if each.was != each.now)
    layers = (each for kind in kinds if kind in _LAYERS for each in kinds[kind])
    if not became and not any(each.was != each.now and each.now.endswith("float16") for each in layers):
        return ""
    clauses = [f"{counted(count, 'other node')} became {now}" for now, count in became.most_common()]
    for now in dict.fromkeys(each.now for each in outcomes if each.was == each.now):
        stayed = Counter(each.step.op_type for each in outcomes if each.was == each.now == now)
        counts = (f"{count:,} x {op_type}" for op_type, count in stayed.most_common())
        clauses.append(
            f"{counted(stayed.total(), 'other node')} stayed {now}: {listing(counts, most=_MOST_NAMED)}"
        )
    return f"{'; '.join(clauses)}." if clauses else ""


def _names(nodes: list[Node], others: list[Node]) -> str:
    """Those that differ only in the number of their block share a pattern, unless it fits another too."""
    groups: dict[str, list[str]] = {}
    for name in map(_name, nodes):
        groups.setdefault(re.sub(r"(?<=[./])\d+(?=[./])", "*", name), []).append(name)
    words = []
    for pattern, names in groups.items():
        is_exact = len(names) > 1 and not any(fnmatchcase(_name(other), pattern) for other in others)
        words += [pattern] if is_exact else names
    return listing(map(quote, words), most=_MOST_NAMED)


def _name(node: Node) -> str:
    return node.name or next(filter(None, node.output_names), "")


def _clipping_changes(conversion: Conversion) -> Iterator[Change]:
    """Small constants that did not survive their conversion, such as an epsilon or a mask."""
    groups: dict[str, list[Value]] = {}
    for old, new in conversion.weights:
        if old.scales or new.scales or old.precision == new.precision:
            continue
        was, now = elements_text(old.stored), elements_text(new.stored)
        pairs = (
            zip(*(each.stored.values(each.size) or () for each in (old, new)), strict=True)
            if was and now
            else ()
        )
        if not all(repr(a) == repr(b) or math.isclose(a, b, rel_tol=_ROUNDING) for a, b in pairs):
            groups.setdefault(f"was {was}, and is {now} in {new.precision}", []).append(new.value)
    for text, (first, *rest) in groups.items():
        change = weight_change(first, text, conversion.readers[first])
        more = f" The same goes for {counted(len(rest), 'more constant')}." if rest else ""
        yield change._replace(kind="precision", message=change.message + more)


def _noise_changes(conversion: Conversion, progress: Progress | None) -> Iterator[Change]:
    """The worst come first, and the rest are folded."""
    pairs = [
        pair for pair in conversion.weights if pair[0].precision != pair[1].precision and pair[1].size > 1
    ]
    done, total = 0, sum(after.size for _, after in pairs)
    measured: list[tuple[float, Weight, Weight]] = []
    for before, after in pairs:
        if (ratio := _snr(before, after)) is not None:
            measured.append((ratio, before, after))
        if progress:
            progress(done := done + after.size, total)
    measured.sort(key=lambda each: each[0])
    if measured:
        text = (
            f"The signal to noise of {counted(len(measured), 'weight')} is {measured[0][0]:.1f} dB at worst, "
            f"and {median(ratio for ratio, _, _ in measured):.1f} dB at the median."
        )
        yield Change("precision", "model", text)
    for place, (ratio, _, after) in enumerate(measured):
        text = f"is at {ratio:.1f} dB as {after.precision}"
        change = weight_change(after.value, text, conversion.readers.get(after.value, []))
        yield change._replace(kind="precision", is_folded=place >= _WORST_SHOWN)
    if rest := len(pairs) - len(measured):
        why = "as neither model has the values as readable floats"
        yield Change("precision", "model", f"{counted(rest, 'weight')} could not be measured, {why}.")


def _snr(old: Weight, new: Weight) -> float | None:
    """The more precise of the two is the signal."""
    floats = [each for each in (old, new) if not each.scales]
    if not floats:
        return None
    original = max(floats, key=lambda each: DTYPES[each.stored.dtype].bits)
    return snr_against(original.stored, new if original is old else old)
