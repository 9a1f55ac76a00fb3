"""What happens at a place, in words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from onnx_doctor.analysis.operators.table import CASTS
from onnx_doctor.analysis.quantized_weights import is_quantized
from onnx_doctor.analysis.ranges.formats import FLOAT_FORMATS
from onnx_doctor.analysis.ranges.patterns import operator_of
from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.structure.data_flow import before, final_uses
from onnx_doctor.changes.attributes import attribute_changes
from onnx_doctor.comparing.report import decibel_text
from onnx_doctor.comparing.suspects import Suspects
from onnx_doctor.model.arrays import array
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.running.blame.places import is_conversion, working
from onnx_doctor.running.blame.record import Record
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.measures import EQUAL, UNRELATED, is_float, is_mask, peak, snr
from onnx_doctor.running.programs import Programs, Slot
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import NAMED
from onnx_doctor.text.wording import bracketed, listing, quote

_BESIDE_THE_WORST = 6
"""In dB. What is this much better than the worst adds only a quarter to its noise."""
_MOST_ELEMENTS = 8
_IRRELEVANT = 40
"""In dB. A smaller loss does not explain the place's own. An outlier can flatter a weight by nearly this."""
_NARROW_FLOATS = FLOAT_FORMATS.keys() - {TensorProto.FLOAT}
_DB_PER_BIT = 6.02
_PRODUCTS = frozenset({"MatMulInteger", "ConvInteger", "QLinearMatMul", "QLinearConv"})
_POLES = {"Log": 0, "Reciprocal": 0, "Div": 1}
_STEPS = 128
"""Of 8 bits, on either side of zero."""


class Explanation:
    def __init__(
        self,
        suspects: Suspects,
        model: Programs,
        partners: Mapping[Value, Value],
        record: Record,
        runner: Runner,
    ) -> None:
        """`partners` has the reference's value for each paired one of the model."""
        self._suspects, self._place = suspects, suspects.place
        self._model, self._partners, self._record, self._runner = model, partners, record, runner

    @property
    def message(self) -> str:
        tellings = self._out_of_range, self._rounding, self._changes, self._saturation, self._losses
        clauses = next(filter(None, (list(telling()) for telling in tellings)), [])
        sentence = f"{self._suspects.operator} {listing(clauses)}." if clauses else self._other_operators()
        level = self._place.snr
        return sentence if level == UNRELATED else f"{sentence} Its result is at {decibel_text(level)}."

    def _other_operators(self) -> str:
        ours, theirs = (
            Counter(
                node.op_type for node in working(nodes) if not (node.is_op("Identity") or is_conversion(node))
            )
            for nodes in (self._place.nodes, self._place.reference_nodes)
        )
        extra, lacking = (listing(each, most=5) for each in (ours - theirs, theirs - ours))
        if extra and lacking:
            return f"The model has {extra} where the reference has {lacking}."
        if extra or lacking:
            return f"The model {'adds' if extra else 'leaves out'} {extra or lacking} here."
        return f"{self._suspects.operator} gives something else than in the reference, from the same values."

    @cached_property
    def _narrow_type(self) -> int:
        """The float of few bits that the place computes in, or 0."""
        values = (value for node in self._place.nodes for value in (*node.reads, *node.outputs) if value)
        return next((dtype for dtype in map(self._model.dtype, values) if dtype in _NARROW_FLOATS), 0)

    def _rounding(self) -> Iterator[str]:
        dtype = self._narrow_type
        if dtype and self._place.snr > _DB_PER_BIT * (FLOAT_FORMATS[dtype].digits - 1):
            yield f"is only rounded to {dtype_name(dtype)}"

    def _saturation(self) -> Iterator[str]:
        """Without VNNI, x86 adds pairs of 8-bit products in 16 bits. onnx's evaluator adds them exactly."""
        place = self._place
        explained = min((level for level, _ in self._known_losses), default=EQUAL)
        if place.snr > explained - _BESIDE_THE_WORST or not any(
            each.op_type in _PRODUCTS for each in place.nodes
        ):
            return
        starts, _ = self._model.cone([place.value], self._partners)
        feed = {each: self._record[self._partners[each]] for each in starts if each in self._partners}
        slots = {each: Slot(each.name, helper.np_dtype_to_tensor_dtype(feed[each].dtype)) for each in feed}
        program = self._model.part({place.value: Slot(0)}, slots, NAMED["onnx"])
        with suppress(ModelError):
            exact = self._runner.run([program], {each.name: feed[each] for each in feed}, keep=False)[0]
            if (level := snr(self._record[place.reference_value], exact)) > place.snr + _BESIDE_THE_WORST:
                yield (
                    f"overflows the 16-bit sums of this CPU's 8-bit kernel, where exact ones give "
                    f"{decibel_text(level)}. Quantize with reduce_range=True, or with QUInt8 weights"
                )

    def _out_of_range(self) -> Iterator[str]:
        if not (dtype := self._narrow_type):
            return
        place = self._place
        limits, name = FLOAT_FORMATS[dtype], dtype_name(dtype)
        read = max((peak(self._record[each]) for each in place.reads if each in self._record), default=0)
        if max(read, place.peak) > limits.largest:
            verb, size = ("reaches", place.peak) if place.peak >= read else ("reads", read)
            yield f"{verb} {_number(size)}, past {name}'s {_number(limits.largest)}"
        elif 0 < place.peak < limits.smallest * 2**limits.digits:
            yield f"gives at most {place.peak:.2g}, where {name} runs out of digits"
        else:
            for tensor in _small_constants(place.reference_nodes):
                for number in tensor.values(_MOST_ELEMENTS) or ():
                    if isinstance(number, float) and (
                        limits.erases(number) or limits.largest < abs(number) < np.inf
                    ):
                        yield f"has the constant {number:.3g}, which {name} cannot hold"
                        return

    @cached_property
    def _known_losses(self) -> list[tuple[float, str]]:
        losses = list(self._quantized_operands())
        for level, tensor in self._suspects.weights[:2]:
            why = _why_coarse(array(tensor, widen=True)) if any(map(is_quantized, self._place.nodes)) else ""
            losses.append((level, f"has the weight {quote(tensor.owner.name)} at {decibel_text(level)}{why}"))
        return sorted(losses)

    def _losses(self) -> Iterator[str]:
        losses = self._known_losses
        for level, clause in losses[:2]:
            if level < min(losses[0][0] + _BESIDE_THE_WORST, self._place.snr + _IRRELEVANT):
                yield clause

    def _quantized_operands(self) -> Iterator[tuple[float, str]]:
        for node in self._place.nodes:
            operand = before(node.inputs[0], {"QuantizeLinear", *CASTS}) if node.inputs else None
            is_lossy = node.op_type == "DequantizeLinear" or node.is_op("DynamicQuantizeLinear")
            partner = self._partners.get(operand) if operand and is_lossy else None
            if operand and partner and partner in self._record and is_float(right := self._record[partner]):
                with suppress(ModelError):
                    rounded = self._rounded(node, operand, right)
                    level = snr(right, rounded)
                    how = f"quantized to {decibel_text(level)}"
                    if _has_a_pole(node) and (lost := np.count_nonzero((rounded == 0) & (right != 0))):
                        level, how = (
                            min(level, self._place.snr),
                            f"with {lost:,} of its elements quantized to 0",
                        )
                    yield level, f"reads {quote(partner.name)} {how}{_why_coarse(right)}"

    def _rounded(self, node: Node, operand: Value, numbers: Any) -> Any:
        results = {value: Slot(at) for at, value in enumerate(node.outputs) if value}
        dtype = helper.np_dtype_to_tensor_dtype(numbers.dtype)
        program = self._model.part(results, {operand: Slot("operand", dtype)})
        arrays = self._runner.run([program], {"operand": numbers}, keep=False)
        return arrays[0] if len(arrays) < 3 else (arrays[0].astype(np.float32) - arrays[2]) * arrays[1]

    def _changes(self) -> Iterator[str]:
        if not self._suspects.counterparts or any(map(is_conversion, self._suspects.counterparts)):
            return
        old, new = self._suspects.counterparts
        if is_quantized(new) and not is_quantized(old):
            return
        if old.op_type != new.op_type:
            yield f"stands in place of {old.op_type}"
            return
        defaults = (formal.defaults if (formal := signature_of(node)) else {} for node in (old, new))
        for clause in attribute_changes(old.attributes, new.attributes, *defaults):
            yield f"has another attribute: {clause}"
        if self._suspects.is_local:
            yield from self._other_operands(old, new)

    def _other_operands(self, old: Node, new: Node) -> Iterator[str]:
        now = [self._partners.get(value, value) if value else None for value in new.inputs]
        if now != old.inputs and set(now) == set(old.inputs):
            yield "has its operands in another order"
            return
        for was, value in zip(old.inputs, now, strict=False):
            texts = _operand_text(was), _operand_text(value)
            is_comparable = all(each and (each.constant or each.graph is old.graph) for each in (was, value))
            if is_comparable and texts[0] != texts[1] and "weight" not in texts:
                yield f"reads {texts[1]} in place of {texts[0]}"


def _has_a_pole(dequantize: Node) -> bool:
    """Whether its result goes where a 0 gives infinity, however little noise that is."""
    uses = final_uses(dequantize.outputs[0], CASTS)
    return any(_POLES.get(operator_of(node)) == position for node, position in uses)


def _number(size: float) -> str:
    return f"{size:,.0f}" if size < 1e9 else f"{size:.2g}"


def _why_coarse(numbers: Any) -> str:
    """Steps are as coarse as the extremes are far out."""
    if is_mask(numbers).any():
        return ", since a mask stretches its range"
    usual = float(np.median(np.abs(numbers))) if numbers.size else 0
    if peak(numbers) > _STEPS * usual > 0:
        return f", since it reaches {peak(numbers):,.4g} where most is below {usual:.2g}"
    return ""


def _small_constants(nodes: list[Node]) -> Iterator[Tensor]:
    yield from (tensor for node in nodes for value in node.reads if (tensor := value.constant))


def _operand_text(value: Value | None) -> str:
    if not (value and (tensor := value.constant)):
        return quote(value.name) if value else "nothing"
    elements = tensor.values(_MOST_ELEMENTS)
    if elements is None:
        return "weight"
    texts = [f"{each:.6g}" if isinstance(each, float) else repr(each) for each in elements]
    return bracketed(texts, _MOST_ELEMENTS) if tensor.dims else texts[0]
