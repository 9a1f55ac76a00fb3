"""Elements for each input, given its role and the shapes of all."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.dtypes import COMPLEX, INTEGERS, integer_range
from onnx_doctor.running.inputs.roles import Kind, Role

Shapes = Mapping[str, tuple[int, ...]]

HIDING_SCORE = -1e4
"""It leaves nothing after a Softmax, and two of them still add up within float16."""
_SMALL_INTEGERS = (1, 9)
"""For integers of unknown meaning: no divisor of 0, and no product that overflows."""
_STATE_SPREAD = 0.5
"""A recurrent state mostly lies within -1..1."""
_WORDS = ("the", "model", "runs", "well", "on", "Monday", "and", "not", "42", "café")
_WORDS_IN_SENTENCE = 6


class Filler:
    """For one sample. Padding is at the end of each row, and the rows get shorter, as packing needs."""

    def __init__(
        self, shapes: Shapes, sizes: Mapping[str, int], seed: int, *, padded: bool, is_first_step: bool
    ) -> None:
        self._shapes, self._sizes = shapes, sizes
        self._random = np.random.default_rng(seed)
        self._padded, self._is_first_step = padded, is_first_step
        self.has_padded = False

    def fill(self, role: Role, shape: tuple[int, ...], dtype: int) -> Array:
        match role.kind:
            case Kind.MASK:
                elements = self._mask(role, shape)
            case Kind.LENGTHS:
                elements = self._lengths(role, shape)
            case Kind.POSITIONS:
                elements = self._positions(role, shape)
            case Kind.TOKEN_TYPES:
                elements = self._token_types(role, shape)
            case Kind.INDICES:
                elements = self._indices(role, shape, dtype)
            case Kind.SIZES:
                elements = np.array([self._number(size) for size in role.elements]).reshape(shape[-1:])
            case Kind.STATE:
                elements = self._data(role, shape, dtype) * (0 if self._is_first_step else _STATE_SPREAD)
            case Kind.TEXT:
                elements = self._text(role, shape)
            case _:
                elements = self._data(role, shape, dtype)
        return np.broadcast_to(elements, shape).astype(helper.tensor_dtype_to_np_dtype(dtype), order="C")

    def _number(self, size: dims.Dim) -> int:
        return number if isinstance(number := dims.substitute(size, self._sizes), int) else 1

    def _length(self, axes: Mapping[str, int], default: int) -> int:
        return next((self._shapes[name][at] for name, at in axes.items() if name in self._shapes), default)

    def _padding(self, rows: int, tokens: int) -> Array:
        """For each row, how many of its tokens are padding: none in the first, and up to half."""
        most = tokens // 2 if self._padded else 0
        padding = np.ceil(np.linspace(0, most, rows)).astype(np.int64)
        self.has_padded |= bool(padding.any())
        return padding

    def _mask(self, role: Role, shape: tuple[int, ...]) -> Array:
        if role.along is None:
            return np.array(role.kept)
        width, rows = shape[role.along], shape[0] if role.along else 1
        tokens = min(width, self._length(role.covers, width))
        padding = self._padding(rows, tokens) if rows != 1 else self._padding(2, tokens)[1:]
        is_kept = _counting(shape, role.along) < width - padding.reshape(-1, *[1] * (len(shape) - 1))
        return np.where(is_kept, role.kept, max(role.hidden, HIDING_SCORE))

    def _lengths(self, role: Role, shape: tuple[int, ...]) -> Array:
        """The first row is whole even if it is alone, since models take the greatest length for the width."""
        tokens = self._length(role.covers, 1)
        return tokens - self._padding(math.prod(shape), tokens).reshape(shape)

    def _positions(self, role: Role, shape: tuple[int, ...]) -> Array:
        positions: Array = self._length(role.past, 0) + (
            np.array(0) if role.along is None else _counting(shape, role.along)
        )
        return positions if role.rows is None else np.minimum(positions, self._number(role.rows) - 1)

    def _token_types(self, role: Role, shape: tuple[int, ...]) -> Array:
        """Two segments, with the second in sight even in a padded row."""
        if role.along is None or self._number(role.rows or 1) < 2:
            return np.array(0)
        return _counting(shape, role.along) > shape[role.along] // 3

    def _indices(self, role: Role, shape: tuple[int, ...], dtype: int) -> Array:
        rows = max(1, min(self._number(role.rows or 1), integer_range(dtype).stop))
        indices = np.asarray(self._random.integers(0, rows, shape))
        if shape and indices.size and shape[-1] > 3:  # chance seldom draws the ends of a large table
            indices.flat[1:3] = rows - 1, 0
        if (
            shape and indices.size and shape[-1] > 6
        ):  # tokens that start or end a text give the largest values
            indices.flat[3:5] = min(1, rows - 1), min(2, rows - 1)
        return indices

    def _text(self, role: Role, shape: tuple[int, ...]) -> Array:
        words, count = np.array(role.choices or _WORDS, object), _WORDS_IN_SENTENCE if role.is_sentence else 1
        texts = [" ".join(self._random.choice(words, count)) for _ in range(math.prod(shape))]
        return np.array(texts, object).reshape(shape)

    def _data(self, role: Role, shape: tuple[int, ...], dtype: int) -> Array:
        if role.choices:
            return np.asarray(self._random.choice(role.choices, shape))
        if dtype == TensorProto.BOOL:
            return np.asarray(self._random.integers(0, 2, shape))
        if role.ranges:
            low, high = np.array(role.ranges).T.squeeze()
            drawn = np.asarray(self._random.uniform(low, high, shape))
            if dtype not in INTEGERS:
                return drawn
            return np.asarray(np.clip(np.ceil(drawn), integer_range(dtype)[0], integer_range(dtype)[-1]))
        if dtype in INTEGERS:
            whole = integer_range(dtype)
            low, high = (whole[0], whole[-1]) if whole.stop <= 1 << 8 else _SMALL_INTEGERS
            return np.asarray(self._random.integers(low, high, shape, endpoint=True))
        normal = np.asarray(self._random.standard_normal(shape))
        return normal + 1j * self._random.standard_normal(shape) if dtype in COMPLEX else normal


def _counting(shape: tuple[int, ...], along: int) -> Array:
    """0, 1, 2 and so on along one axis, to be broadcast."""
    return np.arange(shape[along]).reshape([size if at == along else 1 for at, size in enumerate(shape)])
