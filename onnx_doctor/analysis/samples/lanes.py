"""The axes along which an operator works on each place by itself."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.standard.linear_algebra import einsum_indices
from onnx_doctor.analysis.operators.standard.reshaping import known, listed
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.samples.layouts import shape_in


class Lane(NamedTuple):
    """A place on these axes of the results depends only on that place on these axes of the operands."""

    operands: dict[int, int]
    """The axis, by position. Every place reads the whole of an operand that is not listed."""
    results: Sequence[int]
    """It lacks the last results if that is not true of them."""
    broadcasting: Container[int] = ()
    """The operands that may have a size of 1 there."""
    column: int | None = None
    """If set, it holds only where this column of operand 1, the indices, picks each place's own."""


Lanes = Callable[[Op], Iterable[Lane]]
_ALL = range(1 << 31)


def lanes_of(op: Op) -> list[Lane] | None:
    """None if the operator is not known. The operands' shapes decide, so unknown ones give no lane."""
    node = op.node
    lanes = _LANES.get(f"{_PREFIXES.get(node.domain, '?')}{node.op_type}")
    if lanes is None and is_among(node, {Trait.ELEMENTWISE}):
        lanes = _elementwise
    if lanes is None:
        return None
    return list(lanes(op)) if shape_in(op.input(0)) is not None else []


def _rank(op: Op, position: int = 0) -> int:
    return len(shape_in(op.input(position)) or ())


def _aligned(op: Op, positions: Iterable[int], from_end: int) -> dict[int, int]:
    """Operands meet at their last axes. One of unknown rank gets an axis that it cannot be shown to fit."""
    given = [at for at in positions if op.has(at)]
    ranks = {at: -from_end if shape_in(op.input(at)) is None else _rank(op, at) for at in given}
    return {at: rank + from_end for at, rank in ranks.items() if rank >= -from_end}


def _elementwise(op: Op) -> Iterator[Lane]:
    if "axis" in op.attributes:  # before opset 7, it says where the second operand starts
        yield from (Lane({0: axis}, [axis]) for axis in range(op.attribute("axis")))
        return
    rank = op.output().rank or 0
    operands = range(1 if op.node.op_type == "CastLike" else len(op.inputs))
    for axis in range(rank):
        yield Lane(_aligned(op, operands, axis - rank), [axis] * len(op.outputs), _ALL)


def _across(
    axes_of: Callable[[Op], Iterable[int] | None], operands: int | None = 1, *, broadcasts: bool = False
) -> Lanes:
    """For an operator that works across some axes. Its results may lose those, or gain one."""

    def lanes(op: Op) -> Iterator[Lane]:
        rank, given = _rank(op), axes_of(op)
        if given is None or not rank:
            return
        gone = {axis % rank for axis in given}
        for axis in sorted(set(range(rank)) - gone):
            lost = sum(each < axis for each in gone)
            results = [axis - lost * (len(shape_in(info) or ()) < rank) for info in op.outputs]
            aligned = _aligned(op, range(operands or len(op.inputs)), axis - rank)
            yield Lane(aligned, results, _ALL if broadcasts else ())

    return lanes


def _axis(op: Op) -> list[int]:
    return [op.attribute("axis", 0)]


def _from_axis(op: Op) -> range:
    return range(op.attribute("axis", -1) % max(_rank(op), 1), _rank(op))


def _reduced(op: Op) -> Iterable[int] | None:
    axes = known(listed(op, "axes"))
    return range(_rank(op)) if axes == [] and not op.attribute("noop_with_empty_axes") else axes


def _padded(op: Op) -> Iterable[int] | None:
    pads, axes = listed(op, "pads"), known(op.elements(3)) if op.has(3) else range(_rank(op))
    if not pads or axes is None:
        return None
    return [axis for at, axis in enumerate(axes) if any(pad != 0 for pad in pads[at :: len(axes)])]


def _stepped(op: Op) -> Iterable[int] | None:
    """A slice with a step of 1 that keeps the size of an axis keeps all of it."""
    steps, axes = listed(op, "steps"), known(listed(op, "axes"))
    if steps is None or axes is None:
        return None
    return [axis for axis, step in zip(axes or range(len(steps)), steps, strict=False) if step != 1]


def _resized(op: Op) -> Iterable[int] | None:
    return None if op.attribute("coordinate_transformation_mode") == "tf_crop_and_resize" else ()


def _scaled(op: Op) -> Iterable[int] | None:
    return () if op.input(1).size == 1 else [op.attribute("axis", 1)] if op.input(1).rank == 1 else None


def _transformed(op: Op) -> Iterable[int] | None:
    axis = op.numbers(2) if op.has(2) else [op.attribute("axis", -2)]
    return axis and (*axis, -1)


def _fixed(pattern: str) -> Lanes:
    """The batch axis of each operand, then `>` and that of each result.

    An operand with `.` has none, and one with `?` may broadcast. A negative axis needs that high a rank.
    """
    operands, results = (side.split() for side in pattern.split(">"))
    axes = {at: int(word.rstrip("?")) for at, word in enumerate(operands) if word != "."}
    broadcasting = {at for at, word in enumerate(operands) if word.endswith("?")}

    def lanes(op: Op) -> Iterator[Lane]:
        found = {at: axis for at, axis in axes.items() if axis >= 0 and op.has(at)}
        for at in (at for at, axis in axes.items() if axis < 0):
            found |= _aligned(op, [at], axes[at])
        yield Lane(found, list(map(int, results)), broadcasting)

    return lanes


def _either(attribute: str, if_unset: Lanes, if_set: Lanes) -> Lanes:
    return lambda op: (if_set if op.attribute(attribute) else if_unset)(op)


def _no_lanes(op: Op) -> Iterable[Lane]:
    return ()


def _batch_normalization(op: Op) -> Iterable[Lane]:
    is_training = op.attribute("training_mode") or any(op.node.outputs[1:])
    return () if is_training else [Lane({0: 0}, [0])]


def _transpose(op: Op) -> Iterator[Lane]:
    for place, axis in enumerate(op.attribute("perm") or range(_rank(op))[::-1]):
        yield Lane({0: axis}, [place])


def _expand(op: Op) -> Iterator[Lane]:
    gained = (op.output().rank or 0) - _rank(op)
    yield from (Lane({0: axis}, [axis + gained]) for axis in range(_rank(op)) if gained >= 0)


def _matmul(op: Op, right: int = 1) -> Iterator[Lane]:
    rank, a, b = op.output().rank or 0, _rank(op), _rank(op, right)
    if not (a and b and rank) or op.attribute("transBatchA") or op.attribute("transBatchB"):
        return
    stacked = max(a, b, 2) - 2
    for axis in range(stacked):
        yield Lane(_aligned(op, (0, right), axis - stacked - 2), [axis], _ALL)
    if a > 1:
        yield Lane({0: a - (1 if op.attribute("transA") else 2)}, [stacked])
    if b > 1:
        yield Lane({right: b - (2 if op.attribute("transB") else 1)}, [rank - 1])


def _gemm(op: Op, right: int = 1, bias: int = 2) -> Iterator[Lane]:
    for lane in _matmul(op, right):
        yield Lane(lane.operands | _aligned(op, [bias], lane.results[0] - 2), lane.results, {bias})


def _einsum(op: Op) -> Iterator[Lane]:
    terms, result = einsum_indices(op) or ([], [])
    for axis, index in enumerate(result):
        if all(term.count(index) < 2 for term in terms):
            yield Lane({at: term.index(index) for at, term in enumerate(terms) if index in term}, [axis])


def _gather(op: Op) -> Iterator[Lane]:
    rank, picked = _rank(op), op.input(1).rank
    if not rank or picked is None:
        return
    axis = op.attribute("axis", op.attribute("gather_axis", 0)) % rank
    yield from (Lane({0: at}, [at if at < axis else at + picked - 1]) for at in range(rank) if at != axis)
    for at in range(picked):
        yield Lane({1: at}, [axis + at])
        yield Lane({0: axis, 1: at}, [axis + at], column=0)


def _gather_nd(op: Op) -> Iterator[Lane]:
    shared, depth, picked = op.attribute("batch_dims", 0), op.dim(1, -1), _rank(op, 1) - 1
    if not isinstance(depth, int):
        return
    yield from (Lane({0: at, 1: at}, [at]) for at in range(shared))
    yield from (Lane({0: at}, [at - shared - depth + picked]) for at in range(shared + depth, _rank(op)))
    for at in range(shared, picked):
        yield Lane({1: at}, [at])
        yield from (Lane({0: shared + column, 1: at}, [at], column=column) for column in range(depth))


def _scatter_nd(op: Op) -> Iterator[Lane]:
    depth, picked = op.dim(1, -1), _rank(op, 1) - 1
    if not isinstance(depth, int):
        return
    yield from (Lane({0: at, 2: at - depth + picked}, [at]) for at in range(depth, _rank(op)))
    for at in range(picked):
        yield from (Lane({0: column, 1: at, 2: at}, [column], column=column) for column in range(depth))


_PREFIXES = {"": "", "com.microsoft": "ms.", "ai.onnx.ml": "ml."}
_TABLE: dict[str, Lanes] = {
    # The size of the result shows whether these leave an axis as it is.
    "Tile RandomNormalLike RandomUniformLike SequenceAt": _across(lambda op: ()),
    "Resize Upsample": _across(_resized),
    "Slice": _across(_stepped),
    "Expand": _expand,
    "Transpose": _transpose,
    "Pad": _across(_padded),
    "ArgMax ArgMin TopK Split SplitToSequence LpNormalization": _across(_axis),
    "Concat GatherElements ScatterElements Scatter": _across(_axis, None),
    "SequenceConstruct": _across(lambda op: (), None),
    "ConcatFromSequence": _either("new_axis", _across(_axis), _no_lanes),
    "Softmax LogSoftmax Hardmax": _across(lambda op: _from_axis(op) if op.version < 13 else _axis(op)),
    "CumSum CumProd": _across(lambda op: op.numbers(1)),
    "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2": _across(_reduced),
    "ReduceLogSum ReduceLogSumExp ReduceSumSquare": _across(_reduced),
    "MeanVarianceNormalization": _across(lambda op: op.attribute("axes")),
    "LayerNormalization RMSNormalization SimplifiedLayerNormalization": _across(
        _from_axis, None, broadcasts=True
    ),
    "Trilu Det": _across(lambda op: (-2, -1)),
    "OneHot": lambda op: [Lane({0: 0}, [int(op.attribute("axis") in (0, -_rank(op) - 1))])],
    "DFT": _across(_transformed),
    "QuantizeLinear DequantizeLinear ms.QuantizeLinear ms.DequantizeLinear": _across(_scaled),
    "DynamicQuantizeLinear ms.DynamicQuantizeMatMul ms.DynamicQuantizeLSTM": _no_lanes,
    "MatMul MatMulInteger ms.FusedMatMul": _matmul,
    "QLinearMatMul": partial(_matmul, right=3),
    "Gemm ms.FusedGemm": _gemm,
    "ms.QGemm": partial(_gemm, right=3, bias=6),
    "Einsum": _einsum,
    "Gather ms.GatherBlockQuantized": _gather,
    "GatherND": _gather_nd,
    "ScatterND": _scatter_nd,
    "BatchNormalization": _batch_normalization,
    "Conv ConvTranspose ConvInteger QLinearConv DepthToSpace SpaceToDepth Col2Im STFT": _fixed("0 > 0"),
    # The indices that MaxPool gives count through the whole batch.
    "MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool GlobalLpPool": _fixed("0 > 0"),
    "InstanceNormalization GroupNormalization LRN Multinomial": _fixed("0 > 0"),
    "ms.QLinearAveragePool ms.QLinearGlobalAveragePool ms.GroupNorm ms.NhwcConv": _fixed("0 > 0"),
    "ms.FusedConv": _fixed("0 . . 0 > 0"),
    "GridSample": _fixed("0 0 > 0"),
    "DeformConv": _fixed("0 . 0 . 0 > 0"),
    "LSTM GRU RNN": _either("layout", _fixed("1 . . . 0 1 1 > 2 1 1"), _fixed("0 . . . 0 0 0 > 0 0 0")),
    "Attention": _fixed("0 0 0 -4? 0 0 0 > 0 0 0 0"),
    "RotaryEmbedding": _fixed("0 -3 -3 0 > 0"),
    "ms.RotaryEmbedding": _fixed("0 -2 > 0"),
    "ms.Attention": _fixed("0 . . 0 1 0? > 0 1"),
    "ms.MultiHeadAttention": _fixed("0 0 0 . 0 0? 0 0 > 0 0 0"),
    "ms.GroupQueryAttention": _fixed("0 0 0 0 0 0 . . . 0 0? > 0 0 0"),
    "ms.EmbedLayerNormalization": _fixed("0 0 . . . . . 0 0? > 0 0 0"),
    "ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization": _fixed("-3 -3? > 0 0 0 0"),
    "ms.Gelu ms.QuickGelu ms.FastGelu ms.BiasGelu ms.QLinearAdd ms.QLinearMul": _elementwise,
    "ms.QLinearSigmoid ms.QLinearLeakyRelu": _elementwise,
    "ms.MatMulNBits ms.MatMulBnb4 ml.Scaler ml.Imputer ml.Normalizer": _across(lambda op: [-1]),
    "ml.LinearClassifier ml.SVMClassifier ml.TreeEnsembleClassifier ml.ZipMap": _fixed("-2 > 0 0"),
    "ml.LinearRegressor ml.SVMRegressor ml.TreeEnsembleRegressor ml.TreeEnsemble": _fixed("-2 > 0"),
    "ml.ArrayFeatureExtractor TfIdfVectorizer": _fixed("-2 > 0"),
    "ml.OneHotEncoder": _fixed("0 > 0"),
    "StringNormalizer": _either("stopwords", _across(lambda op: ()), _no_lanes),
}
_LANES = {name: lanes for names, lanes in _TABLE.items() for name in names.split()}
