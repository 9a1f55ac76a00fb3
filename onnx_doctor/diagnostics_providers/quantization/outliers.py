"""Weights that lost their values to a scale which a few far larger ones set."""

from __future__ import annotations

from collections.abc import Iterator

from onnx_doctor.analysis.quantized_weights import Weight, numbers_of, weights_of
from onnx_doctor.lint.checks import check, needing
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.text.wording import quote

_FEWEST_ELEMENTS = 64
_MOST_LEFT = 0.1
"""Rounding clears nine tenths of a bell curve once a step is more than three standard deviations."""
_SMALL = 1 / 8
"""Of the greatest magnitude."""


@needing("weights")
def _matrices(context: Context) -> list[Weight]:
    weights = {each.stored: each for node in context.model.nodes for each in weights_of(node) if each.scales}
    large = (each for each in weights.values() if len(each.dims) > 1 and each.size >= _FEWEST_ELEMENTS)
    return [each for each in large if each.is_readable]


def _what_is_left(weight: Weight) -> tuple[int, float]:
    """How many values are not zero, and their greatest magnitude. It stops once they are too many."""
    left, peak = 0, 0.0
    for piece in numbers_of(weight):
        left, peak = left + int((piece != 0).sum()), max(peak, float(abs(piece).max()))
        if left > _MOST_LEFT * weight.size:
            break
    return left, peak


@check("outlier-empties-weight", on=_matrices)
def outlier_empties_weight(weight: Weight) -> Iterator[Finding]:
    try:
        left, peak = _what_is_left(weight)
    except ValueError:  # other rules report parameters that do not fit
        return
    if left > _MOST_LEFT * weight.size:
        return
    large = sum(int((abs(piece) > _SMALL * peak).sum()) for piece in numbers_of(weight))
    # Pruning leaves many large values and few small ones, and a selection has one for each row or column.
    side = min(weight.dims[0], weight.size // weight.dims[0])
    if large and (large <= max(side // 4, 1) or 2 * large < left):
        message = (
            f"The {weight.precision} weight {quote(weight.value.name)} is zero in "
            f"{weight.size - left:,} of its {weight.size:,} values: its scale is set by an outlier "
            f"of magnitude {peak:.3g}."
        )
        yield Finding(weight.value, message)
