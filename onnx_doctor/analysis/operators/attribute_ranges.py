"""Numeric attributes whose allowed values do not depend on any shape."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.enumerations import is_newer_than_onnx
from onnx_doctor.analysis.operators.table import Stage, operator
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.text.wording import listing


class Range(NamedTuple):
    wording: str
    holds: Callable[[float], bool]
    enforced: bool = True
    """False where ONNX Runtime and onnx.checker take other values, and compute something else."""

    @property
    def tolerated(self) -> "Range":
        return self._replace(enforced=False)


def _one_of(*values: int) -> Range:
    return Range(listing(values, "or"), values.__contains__)


def _at_least(least: int) -> Range:
    return Range(f"{least} or more", lambda value: value >= least)


_FLAG = _one_of(0, 1)
_LAX_FLAG = _FLAG.tolerated
_POSITIVE = Range("positive", lambda value: value > 0)
_EPSILON = _at_least(0).tolerated
_PRECISION = _one_of(TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.BFLOAT16)

_REDUCTION = {"keepdims": _LAX_FLAG, "noop_with_empty_axes": _LAX_FLAG}


_DEFAULT_DOMAIN: dict[str, dict[str, Range]] = {
    "AffineGrid GridSample": {"align_corners": _LAX_FLAG},
    "ArgMax ArgMin": {"keepdims": _LAX_FLAG, "select_last_index": _LAX_FLAG},
    "Attention": {
        "is_causal": _LAX_FLAG,
        "scale": _POSITIVE,
        "softmax_precision": _PRECISION.tolerated,
        "left_window_size": _at_least(-1),
        "right_window_size": _at_least(-1),
    },
    "AveragePool": {"count_include_pad": _LAX_FLAG},
    "AveragePool LpPool MaxPool": {"ceil_mode": _LAX_FLAG},
    "BatchNormalization GroupNormalization InstanceNormalization": {"epsilon": _EPSILON},
    "BlackmanWindow HammingWindow HannWindow": {"periodic": _LAX_FLAG},
    "Celu": {"alpha": Range("other than 0", lambda value: value != 0).tolerated},
    "CumProd CumSum": {"exclusive": _FLAG, "reverse": _FLAG},
    "DFT": {"inverse": _LAX_FLAG, "onesided": _LAX_FLAG},
    "Dropout": {"ratio": Range("at least 0 and below 1", lambda value: 0 <= value < 1).tolerated},
    "GlobalLpPool LpPool": {"p": _POSITIVE.tolerated},
    "GRU LSTM": {"clip": _POSITIVE, "layout": _FLAG},
    "LayerNormalization RMSNormalization": {"epsilon": _EPSILON},
    "LpNormalization": {"p": _one_of(1, 2)},
    "LRN": {"size": _POSITIVE},
    "MaxPool": {"storage_order": _FLAG},
    "MaxRoiPool": {"spatial_scale": _POSITIVE},
    "Mod": {"fmod": _FLAG},
    "NonMaxSuppression": {"center_point_box": _FLAG},
    "RandomNormal RandomNormalLike": {"scale": _at_least(0).tolerated},
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean": _REDUCTION,
    "ReduceMin ReduceProd ReduceSum ReduceSumSquare": _REDUCTION,
    "Resize": {"antialias": _LAX_FLAG, "exclude_outside": _LAX_FLAG},
    "RNN": {"layout": _FLAG},
    "RoiAlign": {"output_height": _at_least(0), "output_width": _at_least(0), "sampling_ratio": _at_least(0)},
    "RotaryEmbedding": {"interleaved": _LAX_FLAG},
    "STFT": {"onesided": _LAX_FLAG},
    "TfIdfVectorizer": {"max_skip_count": _at_least(0), "min_gram_length": _POSITIVE},
    "TopK": {"largest": _LAX_FLAG, "sorted": _LAX_FLAG},
    "Unique": {"sorted": _LAX_FLAG},
}
_ML: dict[str, dict[str, Range]] = {
    "SVMRegressor": {"n_supports": _at_least(0)},
    "TreeEnsemble": {"aggregate_function": _one_of(0, 1, 2, 3), "post_transform": _one_of(0, 1, 2, 3, 4)},
}
TABLES = {"": _DEFAULT_DOMAIN, "ai.onnx.ml": _ML}


def _check_ranges(ranges: dict[str, Range], op: Op) -> None:
    for name, allowed in ranges.items():
        if name in op.attributes and (value := op.attribute(name)) is not None and not allowed.holds(value):
            shown = f"{value:g}" if isinstance(value, float) else value
            certain = allowed.enforced and not is_newer_than_onnx(op)
            op.report(
                FaultKind.INVALID_ATTRIBUTE_VALUE,
                f"has {name} {shown}, which must be {allowed.wording}.",
                certain=certain,
            )


for _domain, _table in TABLES.items():
    for _op_types, _ranges in _table.items():
        operator(*_op_types.split(), domain=_domain, stage=Stage.RANGES)(partial(_check_ranges, _ranges))


@operator("Mod", stage=Stage.RANGES)
def remainder_of_floats(op: Op) -> None:
    if op.version < 28 and op.input(0).dtype in FLOATS and not op.attribute("fmod"):
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"needs fmod 1 for {op.name(0)}, which is {op.input(0).type_text}: "
            "fmod 0 takes floats from opset 28.",
            suggestion="Set fmod to 1 for C's fmod, or compute Python's remainder as a - floor(a / b) * b.",
        )


@operator("RandomUniform", "RandomUniformLike", stage=Stage.RANGES)
def uniform_bounds(op: Op) -> None:
    low, high = op.attribute("low", 0.0), op.attribute("high", 1.0)
    if low > high:
        op.report(FaultKind.CONFLICTING_ARGUMENTS, f"has low {low:g} above high {high:g}.", certain=False)
