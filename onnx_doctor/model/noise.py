"""How far one array is from another, as a ratio of signal to noise."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx_doctor.model.arrays import Array

NOISELESS = 200.0
"""Beyond what float32 can tell apart, which is about 150 dB. A finite limit also fits in JSON."""


def decibels(signal_power: float, noise_power: float) -> float:
    """From -200 to 200, which stands for no noise. Noise that is not finite gives -200."""
    if noise_power == 0:
        return NOISELESS
    if not (math.isfinite(noise_power) and signal_power > 0):
        return -NOISELESS
    return max(-NOISELESS, min(NOISELESS, 10 * (math.log10(signal_power) - math.log10(noise_power))))


def signal_to_noise(pieces: Iterable[tuple[Array, Array]]) -> float:
    """Over pairs of (right, approximate) elements. An infinity or a NaN on both sides is neither."""
    import numpy as np

    signal = noise = 0.0
    with np.errstate(all="ignore"):
        for right, approximate in pieces:
            wide = right.astype(np.float64).ravel()
            error = wide - (other := approximate.ravel())
            if not (finite := np.isfinite(wide)).all():
                error[(wide == other) | (np.isnan(wide) & np.isnan(other))] = 0
                wide = wide[finite]
            signal += float(wide @ wide)
            noise += float(error @ error)
    return decibels(signal, noise)
