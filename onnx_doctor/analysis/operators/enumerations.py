"""Attributes that hold one of a few words."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from onnx.defs import onnx_ml_opset_version, onnx_opset_version

from onnx_doctor.analysis.faults import FaultKind, Halt
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Stage, operator
from onnx_doctor.text.wording import counted, listing, quote


class Words(NamedTuple):
    attribute: str
    since: dict[int, str]
    """By opset, all the words that are allowed from there on."""
    renamed: tuple[tuple[str, str], ...] = ()
    """(old, new) pairs."""
    tolerated: Callable[[str], bool] = lambda word: False
    """Whether ONNX Runtime takes a word that the specification does not have at this opset."""
    shapes_output: bool = False


def _anything(word: str) -> bool:
    return True


def _also(*words: str) -> Callable[[str], bool]:
    return words.__contains__


_SAMPLING = "half_pixel pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
_SCATTER = {16: "none add mul", 18: "none add mul max min", 29: "none add mul max min mean"}
_TRANSFORM = Words("post_transform", {1: "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"})
_PADDING = Words("auto_pad", {1: "NOTSET SAME_UPPER SAME_LOWER VALID"}, shapes_output=True)

_DEFAULT_DOMAIN: dict[str, list[Words]] = {
    "AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool QLinearConv": [_PADDING],
    "BitShift": [Words("direction", {1: "LEFT RIGHT"})],
    "Cast CastLike": [Words("round_mode", {24: "up down nearest"}, tolerated=_anything)],
    "CausalConvWithState": [Words("activation", {1: "none silu swish"})],
    "DepthToSpace SpaceToDepth": [Words("mode", {1: "DCR CRD"})],
    "GeGLU Gelu": [Words("approximate", {1: "none tanh"})],
    "GridSample": [
        Words(
            "mode",
            {16: "bilinear nearest bicubic", 20: "linear nearest cubic"},
            (("bilinear", "linear"), ("bicubic", "cubic")),
        ),
        Words("padding_mode", {1: "zeros border reflection"}),
    ],
    "GRU LSTM RNN": [Words("direction", {1: "forward reverse bidirectional"}, shapes_output=True)],
    "ImageDecoder": [Words("pixel_format", {1: "RGB BGR Grayscale"}, shapes_output=True)],
    "LinearAttention": [Words("update_rule", {1: "linear gated delta gated_delta"})],
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": [
        Words("reduction", {1: "none sum mean"}, tolerated=_anything, shapes_output=True)
    ],
    "Pad": [Words("mode", {1: "constant reflect edge", 19: "constant reflect edge wrap"}, (), _also("wrap"))],
    "Resize": [
        Words("mode", {10: "nearest linear", 11: "nearest linear cubic"}, (), _also("cubic")),
        Words("nearest_mode", {1: "round_prefer_floor round_prefer_ceil floor ceil"}, tolerated=_also("")),
        Words("keep_aspect_ratio_policy", {1: "stretch not_larger not_smaller"}, shapes_output=True),
        Words(
            "coordinate_transformation_mode",
            {11: f"{_SAMPLING} tf_half_pixel_for_nn", 13: _SAMPLING, 19: f"{_SAMPLING} half_pixel_symmetric"},
            tolerated=_also("tf_half_pixel_for_nn", "half_pixel_symmetric"),
        ),
    ],
    "RoiAlign": [
        Words("mode", {1: "avg max"}, tolerated=lambda word: word.lower() in ("avg", "max")),
        Words("coordinate_transformation_mode", {1: "half_pixel output_half_pixel"}, tolerated=_anything),
    ],
    "ScatterElements ScatterND": [Words("reduction", _SCATTER, tolerated=_anything)],
    "StringNormalizer": [Words("case_change_action", {1: "LOWER UPPER NONE"})],
    "TensorScatter": [Words("mode", {1: "linear circular"})],
    "TfIdfVectorizer": [Words("mode", {1: "TF IDF TFIDF"})],
    "Upsample": [
        Words(
            "mode",
            {1: "nearest bilinear", 7: "nearest linear"},
            (("bilinear", "linear"),),
            _also("cubic"),
        )
    ],
}
_ML: dict[str, list[Words]] = {
    "CastMap": [
        Words("cast_to", {1: "TO_FLOAT TO_STRING TO_INT64"}),
        Words("map_form", {1: "DENSE SPARSE"}, shapes_output=True),
    ],
    "LinearClassifier LinearRegressor TreeEnsembleClassifier": [_TRANSFORM],
    "Normalizer": [Words("norm", {1: "MAX L1 L2"})],
    "SVMClassifier SVMRegressor": [_TRANSFORM, Words("kernel_type", {1: "LINEAR POLY RBF SIGMOID"})],
    "TreeEnsembleRegressor": [_TRANSFORM, Words("aggregate_function", {1: "AVERAGE SUM MIN MAX"})],
}
_MICROSOFT: dict[str, list[Words]] = {
    "FusedConv NhwcConv NhwcFusedConv NhwcMaxPool QLinearAveragePool QLinearConv": [_PADDING],
    "DynamicQuantizeLSTM": _DEFAULT_DOMAIN["GRU LSTM RNN"],
}
TABLES = {"": _DEFAULT_DOMAIN, "ai.onnx.ml": _ML, "com.microsoft": _MICROSOFT}

_GATES = {"RNN": 1, "GRU": 2, "LSTM": 3}
_ACTIVATIONS = (
    "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus"
)


def is_newer_than_onnx(op: Op) -> bool:
    """Whether the node's opset may allow what the installed onnx has not heard of."""
    newest = onnx_ml_opset_version() if op.node.domain else onnx_opset_version()
    return (op.node.opset or 0) > newest


def _check_words(entries: list[Words], op: Op) -> None:
    for entry in entries:
        if entry.attribute not in op.attributes:
            continue
        word, opset = op.attribute(entry.attribute, ""), op.node.opset or 0
        start = max((first for first in entry.since if first <= opset), default=min(entry.since))
        allowed = entry.since[start].split()
        # Converters leave `auto_pad` empty for NOTSET, and runtimes read it so.
        if word in allowed or (entry is _PADDING and not word):
            continue
        message = f"has {entry.attribute} {quote(word)}, which is not {listing(map(quote, allowed), 'or')}."
        certain = not entry.tolerated(word) and not is_newer_than_onnx(op)
        history, better = _history(entry, word, start)
        op.report(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            message + history,
            certain=certain,
            suggestion=_advice(better or word, allowed),
        )
        if entry.shapes_output:
            raise Halt


def _history(entry: Words, word: str, start: int) -> tuple[str, str]:
    """What other opsets say of the word, and its name at this one."""
    having = [first for first, words in entry.since.items() if word in words.split()]
    if not having:
        return "", ""
    if having[0] > start:
        old = next((old for old, new in entry.renamed if new == word), "")
        return (
            f" That value came with opset {having[0]}{f', and was {quote(old)} before' if old else ''}.",
            old,
        )
    end = min(first for first in entry.since if first > having[-1])
    new = dict(entry.renamed).get(word, "")
    return f" Opset {end} {f'renamed it to {quote(new)}' if new else 'removed that value'}.", new


def _advice(word: str, allowed: list[str]) -> str | None:
    by_lower_case = {each.lower(): each for each in allowed}
    nearest = get_close_matches(word[:100].lower(), by_lower_case, 1, 0.75)
    return f"Did you mean {quote(by_lower_case[nearest[0]])}?" if nearest else None


for _domain, _table in TABLES.items():
    for _op_types, _entries in _table.items():
        operator(*_op_types.split(), domain=_domain, stage=Stage.WORDS)(partial(_check_words, _entries))


@operator(*_GATES, stage=Stage.WORDS)
def recurrent_activations(op: Op) -> None:
    if "activations" not in op.attributes or not (names := op.attribute("activations", [])):
        return
    known = _ACTIVATIONS.split()
    plain = op.node.op_type == "RNN"
    for name in names:
        # ONNX Runtime ignores case for the gated operators, and exporters rely on it.
        if name not in known and (plain or name.lower() not in _ACTIVATIONS.lower().split()):
            message = f"has the activation {quote(name)}, which is not {listing(known, 'or', len(known))}."
            op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, suggestion=_advice(name, known))
            return
    direction = op.attribute("direction", "")
    wanted = _GATES[op.node.op_type] * (2 if direction == "bidirectional" else 1)
    # The schema's own default for RNN has two entries, whatever the direction.
    if len(names) != wanted and not (plain and len(names) == 2):
        message = (
            f"has {counted(len(names), 'activation')}, but needs {wanted} for direction {quote(direction)}."
        )
        op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
