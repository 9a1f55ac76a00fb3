"""Text and numbers from a model, in forms that strict JSON can hold."""

import math
import struct
from typing import Any

from onnx_doctor.inspection.facts import Metadata
from onnx_doctor.text.escaping import valid_unicode

text = valid_unicode


def metadata(proto: Any) -> Metadata:
    return [(text(entry.key), text(entry.value)) for entry in proto.metadata_props[:]]


def number(value: float) -> float | str:
    """A float32 as the shortest decimal that gives it back, so `1e-05` reads as it was typed."""
    if not math.isfinite(value):
        return str(value)
    for digits in range(6, 10):
        short = float(f"{value:.{digits}g}")
        try:
            if struct.unpack("f", struct.pack("f", short))[0] == value:
                return short
        except OverflowError:
            continue
    return value
