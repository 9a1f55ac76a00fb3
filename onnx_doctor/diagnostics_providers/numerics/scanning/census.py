"""Counts a tensor's special values in one pass.

It works on the bits. Without its sign, a float sorts as an unsigned integer does, with zero and the
subnormals first and infinity and NaN last. That is one method for every format, and far faster than
NumPy's arithmetic on the narrow ones.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from onnx_doctor.model.arrays import Array, chunks
from onnx_doctor.model.tensors import Tensor

_BLOCK_BYTES = 1 << 18  # stays in the CPU's cache between the passes


class Format(NamedTuple):
    bits: int
    first_normal: int
    first_nan: int
    """The lowest pattern that is NaN, with the sign cleared. The sign bit alone in the FNUZ formats."""
    has_infinity: bool = True

    @classmethod
    def ieee(cls, bits: int, mantissa: int) -> "Format":
        return cls(bits, 1 << mantissa, (1 << bits - 1) - (1 << mantissa) + 1)


FORMATS: dict[int, Format] = {
    TensorProto.DOUBLE: Format.ieee(64, 52),
    TensorProto.COMPLEX128: Format.ieee(64, 52),
    TensorProto.FLOAT: Format.ieee(32, 23),
    TensorProto.COMPLEX64: Format.ieee(32, 23),
    TensorProto.FLOAT16: Format.ieee(16, 10),
    TensorProto.BFLOAT16: Format.ieee(16, 7),
    TensorProto.FLOAT8E5M2: Format.ieee(8, 2),
    TensorProto.FLOAT8E4M3FN: Format(8, 1 << 3, 0x7F, has_infinity=False),
    TensorProto.FLOAT8E4M3FNUZ: Format(8, 1 << 3, 0x80, has_infinity=False),
    TensorProto.FLOAT8E5M2FNUZ: Format(8, 1 << 2, 0x80, has_infinity=False),
    TensorProto.FLOAT8E8M0: Format(8, 0, 0xFF, has_infinity=False),
}
"""The 4-bit and 6-bit floats have neither NaN nor infinity, and use their subnormals as ordinary steps."""


class Census:
    """Real and imaginary parts count apart."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.size = self.zeros = self.subnormals = self.nans = self.infinities = self.negative_infinities = 0
        self.peak = self.at_peak = 0
        """In float16, the pattern of the greatest magnitude, and how many elements have it."""
        layout = FORMATS[tensor.dtype]
        step = _BLOCK_BYTES * 8 // layout.bits
        for chunk in chunks(tensor):
            patterns = chunk.view(f"u{layout.bits // 8}")
            for start in range(0, len(patterns), step):
                self._count(patterns[start : start + step], layout)

    def _count(self, patterns: Array, layout: Format) -> None:
        sign = 1 << layout.bits - 1
        self.size += len(patterns)
        magnitudes = patterns & patterns.dtype.type(sign - 1)
        nans, peak = 0, int(magnitudes.max())
        if self.tensor.dtype == TensorProto.FLOAT16 and peak >= self.peak:
            self.at_peak = _count(magnitudes == peak) + (self.at_peak if peak == self.peak else 0)
            self.peak = peak
        if layout.first_nan >= sign:  # a single pattern, in which the top bit is no sign
            nans = _count(patterns == layout.first_nan)
        elif peak >= layout.first_nan - 1:
            nans = _count(magnitudes >= layout.first_nan)
            if layout.has_infinity:
                self.infinities += _count(magnitudes == layout.first_nan - 1)
                self.negative_infinities += _count(patterns == sign + layout.first_nan - 1)
        self.nans += nans
        if magnitudes.min() < layout.first_normal:
            zeros = _count(magnitudes == 0)
            self.subnormals += _count(magnitudes < layout.first_normal) - zeros
            self.zeros += zeros - (nans if layout.first_nan == sign else 0)


def _count(selected: Array) -> int:
    return int(np.count_nonzero(selected))
