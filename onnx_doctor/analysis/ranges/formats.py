"""What each floating-point type holds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from onnx import TensorProto


class FloatFormat(NamedTuple):
    largest: float
    digits: int
    """Binary ones, with the leading 1."""
    smallest: float

    @property
    def overflows_above(self) -> float:
        """Halfway to the next step, where rounding goes up."""
        return self.largest + self._step(self.largest) / 2

    def erases(self, number: float) -> bool:
        return 0 < abs(number) <= self.smallest / 2

    def above(self, number: float) -> float:
        """The least value of the type that is not below `number`."""
        return math.inf if number > self.largest else self._snap(number, math.ceil)

    def below(self, number: float) -> float:
        return -math.inf if number < -self.largest else self._snap(number, math.floor)

    def _snap(self, number: float, direction: Callable[[float], int]) -> float:
        if abs(number) > self.largest:
            return number if math.isinf(number) else math.copysign(self.largest, number)
        step = self._step(number)
        return direction(number / step) * step

    def _step(self, number: float) -> float:
        return max(math.ldexp(1, math.frexp(number)[1] - self.digits), self.smallest)


FLOAT_FORMATS: dict[int, FloatFormat] = {
    TensorProto.FLOAT: FloatFormat(2.0**128 - 2.0**104, 24, 2.0**-149),
    TensorProto.BFLOAT16: FloatFormat(2.0**128 - 2.0**120, 8, 2.0**-133),
    TensorProto.FLOAT16: FloatFormat(65504, 11, 2.0**-24),
    TensorProto.FLOAT8E4M3FN: FloatFormat(448, 4, 2.0**-9),
    TensorProto.FLOAT8E4M3FNUZ: FloatFormat(240, 4, 2.0**-10),
    TensorProto.FLOAT8E5M2: FloatFormat(57344, 3, 2.0**-16),
    TensorProto.FLOAT8E5M2FNUZ: FloatFormat(57344, 3, 2.0**-17),
}
"""The types that are narrower than Python's own."""
HALF = FLOAT_FORMATS[TensorProto.FLOAT16]
