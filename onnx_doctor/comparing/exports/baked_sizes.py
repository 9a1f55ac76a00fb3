"""Constants that hold the size at which a model was traced, where the code computes it from its input."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from onnx import helper

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.constness import fed_by_inputs
from onnx_doctor.comparing.report import Cause, names_of
from onnx_doctor.comparing.verdict import Judge, Run
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.source import source_of
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.programs import carrier
from onnx_doctor.running.stepping import Stepper
from onnx_doctor.text.wording import counted, printable

_SIZES = range(2, 4097)
_MOST_SIZES = 8
_MOST_TRIALS = 8
"""Each costs a load and a run."""
_PRECISION = 1e-5


class _Formula(NamedTuple):
    text: str
    of: Callable[[float], float]
    inverse: Callable[[float], float]


_COUNTS = (_Formula("{}", lambda n: n, lambda c: c), _Formula("{} - 1", lambda n: n - 1, lambda c: c + 1))
_FACTORS = (
    _Formula("1 / {}", lambda n: 1 / n, lambda c: 1 / c),
    _Formula("sqrt({})", math.sqrt, lambda c: c * c),
    _Formula("1 / sqrt({})", lambda n: n**-0.5, lambda c: 1 / c / c),
)


class _Reading(NamedTuple):
    """A constant, taken for a formula of a size."""

    number: float
    formula: _Formula
    size: int


class BakedSizes:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._operands: dict[_Reading, dict[Value, Node]] = {}
        for node, value, number in _numbers(analysis := judge.model.analysis):
            for formula in _COUNTS + _FACTORS * (analysis.info(value).dtype in FLOATS):
                size = formula.inverse(number)
                if (
                    size < _SIZES.stop
                    and round(size) in _SIZES
                    and math.isclose(size, round(size), rel_tol=_PRECISION)
                ):
                    self._operands.setdefault(_Reading(number, formula, round(size)), {})[value] = node

    @property
    def sizes(self) -> list[int]:
        """The plainest readings first, and of those the greatest, since small numbers are mostly axes."""
        order = (_COUNTS + _FACTORS).index
        readings = sorted(self._operands, key=lambda each: (each.size < 4, order(each.formula), -each.size))
        return list(dict.fromkeys(each.size for each in readings))[:_MOST_SIZES]

    def cause(self, equal: Run, other: Run) -> Cause | None:
        """The constant that fits a size of `equal`, if the model agrees on `other` once it fits that."""
        trials = [
            (label, reading)
            for label, size in equal.sample.sizes.items()
            for reading in self._operands
            if reading.size == size != other.sample.sizes[label]
        ]
        for label, reading in trials[:_MOST_TRIALS]:
            size, operands = other.sample.sizes[label], self._operands[reading]
            if size and self._agrees(other, list(operands), right := reading.formula.of(size)):
                axis = printable(label)
                first, *rest = nodes = list(operands.values())
                message = (
                    f"{first.label} has the constant {reading.number:g}, where the reference computes "
                    f"{reading.formula.text.format(axis)}. "
                    f"With {right:g} in its place, the two agree at {axis}={size}."
                ) + f" It is in {counted(len(rest), 'more node')}." * bool(rest)
                return Cause(first.location, message, source_of(first), [], names_of(nodes))
        return None

    def _agrees(self, run: Run, constants: list[Value], number: float) -> bool:
        judge, side = self._judge, self._judge.model
        outputs = {name: side.model.graph.values[own] for name, own in judge.outputs.items()}
        instead = {}
        for value in constants:
            info = side.analysis.info(value)
            dtype = helper.tensor_dtype_to_np_dtype(carrier(info.dtype))
            instead[value] = np.full([1] * (info.rank or 0), number).astype(dtype)
        with suppress(ModelError):
            stepper = Stepper(side.programs, side.runner, run.feed)
            results = stepper.arrays | stepper.peek(
                [each.producer for each in outputs.values() if each.producer], instead
            )
            return all(
                judge.measure(name, run.expected[name], results.get(value)).passes
                for name, value in outputs.items()
            )
        return False


def _numbers(analysis: Analysis) -> Iterator[tuple[Node, Value, float]]:
    """Each single positive number that a node applies to what comes from the inputs."""
    fed = fed_by_inputs(analysis.model)
    for node in analysis.model.graph.nodes:
        if any(value in fed for value in node.inputs):
            for value in (each for each in node.inputs if each and each not in fed):
                info = analysis.info(value)
                if info.dtype in FLOATS | INTEGERS and info.data and len(info.data) == 1:
                    (number,) = info.data
                    if isinstance(number, int | float) and 0 < number < math.inf:
                        yield node, value, number
