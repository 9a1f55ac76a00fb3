"""The restrictions that TensorRT's parser states for the operators that it has."""

from collections.abc import Callable, Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.model.index import Value
from onnx_doctor.targets.forms import Form
from onnx_doctor.targets.target import Refusal, Version
from onnx_doctor.targets.uses import Site
from onnx_doctor.text.wording import quote

_GREATEST_K = 3840
_MUST_BE_STORED = ("Dropout", "STFT", "Reduce")
"""The other operators' constants may also be worked out from what is stored."""
_POOL = {"dilations": (1,)}
_POOLED_RANKS: dict[Operand, tuple[int, ...]] = {0: (3, 4, 5)}
_FORMS = {
    "Attention": Form(
        {"softcap": (0,), "qk_matmul_output_mode": (0,)},
        dict.fromkeys(("Q", "K", "V", "attn_mask"), (4,)),
        without=("past_key", "past_value", "nonpad_kv_seqlen"),
        has_one_result=True,
    ),
    "AveragePool": Form(_POOL, _POOLED_RANKS),
    "BatchNormalization": Form({"training_mode": (0,)}, has_one_result=True),
    "CumSum": Form(constants=("axis",)),
    "DeformConv": Form(ranks={"X": (3, 4)}),
    "Dropout": Form(constants=("training_mode",)),
    "GridSample": Form(ranks={"X": (4,)}),
    "LayerNormalization": Form(has_one_result=True),
    "LSTM": Form({"input_forget": (0,), "layout": (0,)}),
    "LpNormalization": Form({"p": (1, 2)}),
    "LpPool": Form({"p": (1, 2), **_POOL}),
    "MaxPool": Form(_POOL, _POOLED_RANKS, has_one_result=True),
    "OneHot": Form(constants=("depth",)),
    "Resize": Form(
        {
            "antialias": (0,),
            "keep_aspect_ratio_policy": ("stretch",),
            "coordinate_transformation_mode": (
                *("half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn", "asymmetric", "align_corners"),
            ),
        }
    ),
    "ScatterND": Form({"reduction": ("none",)}),
    "STFT": Form(constants=("frame_step", "window")),
    "TensorScatter": Form({"axis": (-2, 2)}, {"past_cache": (4,)}),
    **dict.fromkeys(("Reduce", "Squeeze", "Unsqueeze"), Form(constants=("axes",))),
}
"""`Reduce` stands for all reductions."""
_NEWEST = (10, 15)
"""What changed between 10.0 and this release is put here, since none between them is on record."""
_OLDER_FORMS = dict.fromkeys(("Pad", "Slice"), Form(constants=("axes",)))
_NEWER_FORMS = {"TopK": Form({"sorted": (1,)})}


def limits_of(site: Site, version: Version) -> Iterator[Refusal]:
    op = site.op
    for value, (a, b) in site.uneven_results().items():
        ranks = f"rank {a} in one branch and {b} in the other"
        text = f"gives {quote(value.name)} {ranks}, but {{runtime}} needs them to agree."
        yield Refusal(text, "Such an If often comes from `squeeze(dim)`. Index or reshape instead.")
    name = "Reduce" if op.node.op_type.startswith("Reduce") else op.node.op_type
    if form := _FORMS.get(name) or (_OLDER_FORMS if version < _NEWEST else _NEWER_FORMS).get(name):
        yield from form.refusals(op, _is_fed if name in _MUST_BE_STORED else _is_unknown)
    if name == "Loop":
        yield from _changing_states(site)
    own = (*_inner_uint8(op), *(_BY_OPERATOR[name](op) if name in _BY_OPERATOR else ()))
    yield from (each for each in own if each.holds_in(version))


def _is_fed(op: Op, operand: Operand) -> bool:
    """Whether a node or the caller supplies it. A function's argument may be a constant after all."""
    value = op.value(operand)
    return value is not None and value.constant is None and bool(value.producer or value.graph.is_main)


def _is_unknown(op: Op, operand: Operand) -> bool:
    return _is_fed(op, operand) and op.numbers(operand) is None


def _lacks(feature: str, suggestion: str | None = None) -> Refusal:
    return Refusal(f"has {feature}, which {{runtime}} does not take.", suggestion)


def _inner_uint8(op: Op) -> Iterator[Refusal]:
    """The parser reads stored and quantized uint8 as another type."""
    if op.node.op_type not in ("Constant", "QuantizeLinear") and any(
        value and info.dtype == TensorProto.UINT8 and not value.is_output
        for value, info in zip(op.node.outputs, op.outputs, strict=False)
    ):
        text = "gives uint8 inside the graph, but {runtime} has that type only for inputs and outputs."
        yield Refusal(text, "Keep such values in int32 or in a float type.", rule="type-unsupported")


def _changing_states(site: Site) -> Iterator[Refusal]:
    for body in site.frame.inner.get(site.node, ()):
        states = zip(site.op.inputs[2:], body.graph.inputs[2:], body.graph.outputs[1:], strict=False)
        for first, before, after in states:
            sizes = zip((first and first.shape) or (), body.info(after.value).shape or (), strict=False)
            is_resized = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes)
            if is_resized or _is_appended_to(before.value, after.value):
                text = (
                    f"changes the shape of its state {quote(before.name)}, but {{runtime}} needs one shape."
                )
                yield Refusal(text, "Allocate the state at its full size, or collect a scan output instead.")


def _is_appended_to(before: Value | None, after: Value | None) -> bool:
    seen = set()
    while after and after.producer and after.producer.is_op("Identity") and after not in seen:
        seen.add(after)
        after = next(iter(after.producer.inputs), None)
    node = after.producer if after else None
    return node is not None and node.is_op("Concat") and before in node.inputs and len(node.inputs) > 1


def _loop(op: Op) -> Iterator[Refusal]:
    if not op.has("M") and len(op.node.outputs) > len(op.inputs[2:]):
        yield _lacks("a scan output without a trip count", "Give the Loop its `M`.")._replace(since=_NEWEST)


def _is_dynamic(op: Op, axis: int | None = None) -> bool:
    shape = op.shape(0) or ()
    return not all(isinstance(dim, int) for dim in (shape if axis is None else shape[axis:][:1]))


def _squeeze(op: Op) -> Iterator[Refusal]:
    if _is_dynamic(op) and not op.has(1) and "axes" not in op.attributes:
        text = f"names no axes of {op.label(0)}, but {{runtime}} must know the rank of every result."
        yield Refusal(text, "Name the axes, as in `squeeze(1)`.")


def _eye(op: Op) -> Iterator[Refusal]:
    if _is_dynamic(op):
        yield _lacks("a dynamic shape", "Compare two Ranges instead.")


def _hardmax(op: Op) -> Iterator[Refusal]:
    if isinstance(axis := op.attribute("axis"), int) and _is_dynamic(op, axis):
        yield _lacks("a dynamic size on its axis")


def _zero_point(op: Op) -> Iterator[Refusal]:
    if any(op.numbers(2) or ()):
        text = "has a zero point that is not 0, but {runtime} quantizes symmetrically."
        yield Refusal(text, "Quantize with `ActivationSymmetric` and `WeightSymmetric`, to int8.")


def _top_k(op: Op) -> Iterator[Refusal]:
    if isinstance(k := op.scalar(1) if op.has(1) else op.attribute("k"), int) and k > _GREATEST_K:
        yield Refusal(f"has k={k}, but {{runtime}} takes at most {_GREATEST_K}.")


def _constant(op: Op) -> Iterator[Refusal]:
    yield from (
        _lacks(name) for name in ("sparse_value", "value_string", "value_strings") if name in op.attributes
    )


def _halves_differ(values: object) -> bool:
    return isinstance(values, list | tuple) and values[: len(values) // 2] != values[len(values) // 2 :]


def _deformable_convolution(op: Op) -> Iterator[Refusal]:
    if _halves_differ(op.attribute("pads")):
        yield _lacks("uneven padding", "Pad the input beforehand.")


def _recurrent(op: Op) -> Iterator[Refusal]:
    if op.attribute("direction") == "bidirectional" and _halves_differ(op.attribute("activations")):
        yield _lacks("other activations backward than forward", "Use a node for each direction.")


def _dropout(op: Op) -> Iterator[Refusal]:
    if any(op.numbers("training_mode") or ()):
        yield _lacks("training_mode set", "Export in eval mode.")


def _einsum(op: Op) -> Iterator[Refusal]:
    equation = str(op.attribute("equation")).replace(" ", "")
    terms = equation.partition("->")[0].split(",")
    if "..." in equation or any(len(set(term)) < len(term) for term in terms):
        yield _lacks("an ellipsis or a diagonal in its equation")._replace(lifted=(10, 0))


def _resize(op: Op) -> Iterator[Refusal]:
    axes, rank = op.attribute("axes"), op.input(0).rank
    if isinstance(axes, list | tuple) and rank and _is_unknown(op, "scales") and len(axes) < rank:
        yield _lacks("computed scales for only some axes", "Give a scale for every axis, and no `axes`.")


def _stft(op: Op) -> Iterator[Refusal]:
    if op.input(0).rank == 3 and op.dim(0, -1) == 2:
        yield _lacks("a complex signal")


_BY_OPERATOR: dict[str, Callable[[Op], Iterator[Refusal]]] = {
    "Constant": _constant,
    "DeformConv": _deformable_convolution,
    "Dropout": _dropout,
    "Einsum": _einsum,
    "EyeLike": _eye,
    "Hardmax": _hardmax,
    "Loop": _loop,
    "Resize": _resize,
    "Squeeze": _squeeze,
    "STFT": _stft,
    "TopK": _top_k,
    **dict.fromkeys(("GRU", "LSTM", "RNN"), _recurrent),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), _zero_point),
}
