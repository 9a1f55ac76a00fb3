"""How far two results are apart."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import CASTS, MOVING, is_among
from onnx_doctor.analysis.structure.data_flow import before
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.dtypes import DTYPES, FLOATS, INTEGERS
from onnx_doctor.model.index import Value
from onnx_doctor.model.noise import NOISELESS, decibels
from onnx_doctor.text.wording import bracketed, counted

EQUAL, UNRELATED = NOISELESS, -NOISELESS
_MASK = -1e4
_MASK_LEVELS = (_MASK, -65504.0)
"""What masks add, beside numbers below `_HUGE`. Scores move an element by less than a hundredth of it."""
_HUGE = -1e8
_STRAY = 30
"""No element of ordinary noise is this many times its average."""
_CREST = 10
"""A peak counts as the scale of an output up to this many times its average size."""
_MOST_AXES = 16


class Difference(NamedTuple):
    snr: float | None
    """In dB. None where the shapes differ. For labels, each that differs is a unit of noise."""
    flaw: str = ""
    """What no average may hide. It goes on from the output's name."""
    passes: bool = False

    @property
    def level(self) -> float:
        return UNRELATED if self.snr is None else self.snr


def is_float(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind == "f"


def is_mask(array: Array) -> Array:
    """Which elements hide a position. Their size says nothing, and would drown all the others."""
    hidden: Array = array <= _HUGE if array.dtype != np.float16 else np.isneginf(array)
    for level in _MASK_LEVELS:
        hidden |= np.abs(array / level - 1) < 0.01
    return hidden


def _comparable(expected: Array, got: Array) -> tuple[Array, Array]:
    """Flat and wide. Elements that both mask, or that are the same infinity or NaN, are 0."""
    a, b = (
        np.array(each, np.complex128 if each.dtype.kind == "c" else np.float64).ravel()
        for each in (expected, got)
    )
    if a.dtype.kind == "c" or b.dtype.kind == "c":
        a, b = (each.astype(np.complex128).view(np.float64) for each in (a, b))
    if a.size and not (a.min() > _MASK / 2 and a.max() < np.inf):
        masked = is_mask(a)
        alike = (masked & (b < _MASK / 2)) | (~np.isfinite(a) & ((a == b) | (np.isnan(a) & np.isnan(b))))
        a[masked] = _MASK
        a[alike] = b[alike] = 0
    return a, b


def _power(array: Array) -> float:
    return float(np.einsum("i,i", array, array))  # a dot product would wake a pool of threads


def snr(expected: Array, got: Array) -> float:
    """Signal to noise in dB, of two numeric arrays of one size."""
    a, b = _comparable(expected, got)
    with np.errstate(all="ignore"):
        return decibels(_power(a), _power(b - a))


def peak(array: Any) -> float:
    """The size of its largest finite element that is no mask."""
    if not is_float(array):
        return 0
    sizes = np.abs(array)
    if (largest := float(sizes.max(initial=0))) < -_MASK / 2:
        return largest
    return float(sizes.max(initial=0, where=np.isfinite(array) & ~is_mask(array)))


def gap(expected: Any, got: Any, *, labels: bool = False) -> float:
    """The greatest difference as a share of the largest element. Of labels, the share that differs."""
    (form, a), (other_form, b) = _flat(expected), _flat(got)
    if form != other_form:
        return np.inf
    if labels or a.dtype.kind not in "fiuc":
        return float(np.count_nonzero(a != b) / max(a.size, 1))
    with np.errstate(all="ignore"):
        a, b = _comparable(a, b)
        noise = float(np.abs(b - a).max(initial=0))
    return noise and (noise / max(peak(a), peak(b), noise / 2) if np.isfinite(noise) else np.inf)


def holds_labels(analysis: Analysis, output: Value | None) -> bool:
    """Whether it holds integers of which each must be right, and not a signal rounded to 8 or 16 bits."""
    dtype, origin = analysis.info(output).dtype, before(output, MOVING)
    if dtype not in INTEGERS or DTYPES[dtype].bits > 16 or not (origin and (node := origin.producer)):
        return dtype in INTEGERS or dtype in (TensorProto.BOOL, TensorProto.STRING)
    is_rounded = is_among(node, CASTS) and analysis.info(node.inputs[0]).dtype in FLOATS
    return not (is_rounded or node.op_type.startswith(("Quantize", "QLinear", "QGemm")))


def difference(expected: Any, got: Any, min_snr: float, *, labels: bool = False) -> Difference:
    """Of two tensors, sequences or maps."""
    (form, a), (other_form, b) = _flat(expected), _flat(got)
    if form != other_form:
        return Difference(None, f"is {other_form}, and not {form}")
    if "f" not in (a.dtype.kind, b.dtype.kind) and (labels or a.dtype.kind not in "iuc"):
        wrong = np.flatnonzero(a.ravel() != b.ravel())
        flaw = (
            f"differs in {wrong.size:,} of {counted(a.size, 'label')}: {_first(a, b, wrong[0])}"
            if wrong.size
            else ""
        )
        return Difference(decibels(a.size, wrong.size), flaw, passes=not flaw)
    if not {a.dtype.kind, b.dtype.kind} <= set("fiubc"):
        return Difference(None, "holds text in one, and numbers in the other")
    return _of_signals(a, b, min_snr)


def _of_signals(expected: Array, got: Array, min_snr: float) -> Difference:
    a, b = _comparable(expected, got)
    with np.errstate(all="ignore"):
        noise = b - a
        level = decibels(_power(a), _power(noise))
    if level == UNRELATED and (broken := np.flatnonzero(~np.isfinite(noise))).size:
        what = "NaN" if np.isnan(b[broken]).any() else "infinite" if np.isinf(b[broken]).any() else "finite"
        return Difference(
            level, f"is {what} in {broken.size:,} of {counted(a.size, 'element')}, unlike the reference"
        )
    if level < min_snr or level == EQUAL or a.size != expected.size:
        return Difference(level, passes=level >= min_snr)
    sizes = np.abs(a)
    scale = min(sizes.max(), _CREST * np.sqrt(_power(a) / a.size))
    allowed = np.maximum(sizes, scale) * min(1, _STRAY * 10 ** (-min_snr / 20))
    if (gross := np.flatnonzero(np.abs(noise) > allowed)).size:
        worst = gross[np.abs(noise[gross]).argmax()]
        return Difference(
            level, f"is far off in {counted(gross.size, 'element')}: {_first(expected, got, worst)}"
        )
    return Difference(level, passes=True)


def _first(expected: Array, got: Array, at: Any) -> str:
    place = bracketed(np.unravel_index(at, expected.shape), _MOST_AXES) if expected.ndim else "it"
    right, wrong = (_element(each.flat[at]) for each in (expected, got))
    return f"{place} is {wrong}, and not {right}"


def _element(element: Any) -> str:
    return f"{element:.6g}" if isinstance(element, np.floating) else repr(np.asarray(element).item())[:60]


def _flat(result: Any) -> tuple[str, Array]:
    """Its structure in words, and all of its elements."""
    if result is None:
        return "absent", np.zeros(0)
    if not isinstance(result, Mapping | list | tuple):
        array = np.asarray(result)
        return bracketed(array.shape, array.ndim), array
    keys = sorted(result) if isinstance(result, Mapping) else range(len(result))
    parts = [_flat(result[key]) for key in keys]
    forms = [form for form, _ in parts]
    if isinstance(result, Mapping):
        form = f"a map of {', '.join(map(str, keys))}"
    else:
        form = f"a sequence of {len(parts)}: {', '.join(forms if len(set(forms)) > 1 else forms[:1])}"
    return form, np.concatenate([array.ravel() for _, array in parts] or [np.zeros(0)])
