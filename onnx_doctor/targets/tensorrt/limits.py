"""The restrictions that TensorRT's parser states for the operators that it has."""

from collections.abc import Callable, Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.uses import Site
from onnx_doctor.text.wording import listing, quote

_GREATEST_K = 3840
_STORED = {"Dropout": ("training_mode",), "STFT": ("frame_step", "window"), "Reduce": ("axes",)}
"""The operands that must be stored in the model. `Reduce` stands for all reductions."""
_COMPUTABLE = {"CumSum": "axis", "OneHot": "depth", "Squeeze": "axes", "Unsqueeze": "axes"}
"""Those that may also be worked out from what is stored."""
_ATTRIBUTES: dict[str, dict[str, tuple[object, ...]]] = {
    "Attention": {"softcap": (0,), "qk_matmul_output_mode": (0,)},
    "BatchNormalization": {"training_mode": (0,)},
    "LSTM": {"input_forget": (0,), "layout": (0,)},
    "LpNormalization": {"p": (1, 2)},
    "LpPool": {"p": (1, 2)},
    "Resize": {
        "antialias": (0,),
        "keep_aspect_ratio_policy": ("stretch",),
        "coordinate_transformation_mode": (
            *("half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn", "asymmetric", "align_corners"),
        ),
    },
    "ScatterND": {"reduction": ("none",)},
    "TopK": {"sorted": (1,)},
}
_ONE_RESULT = ("Attention", "BatchNormalization", "LayerNormalization", "MaxPool")
_RANK_FOUR = {
    "Attention": ("Q", "K", "V", "attn_mask"),
    "GridSample": ("X",),
    "TensorScatter": ("past_cache",),
}


def limits_of(site: Site) -> Iterator[Refusal]:
    op = site.op
    for value, (a, b) in site.uneven_results().items():
        ranks = f"rank {a} in one branch and {b} in the other"
        text = f"gives {quote(value.name)} {ranks}, but {{runtime}} needs them to agree."
        yield Refusal(text, "Such an If often comes from `squeeze(dim)`. Index or reshape instead.")
    yield from _constant_operands(op)
    yield from _forms(op)
    if own := _BY_OPERATOR.get(op.node.op_type):
        yield from own(op)


def _constant_operands(op: Op) -> Iterator[Refusal]:
    op_type = op.node.op_type
    loose = [
        name
        for name in _STORED.get("Reduce" if op_type.startswith("Reduce") else op_type, ())
        if _is_fed(op, name)
    ]
    if (name := _COMPUTABLE.get(op_type)) and _is_fed(op, name) and op.numbers(name) is None:
        loose.append(name)
    for name in loose:
        text = f"takes its {name} from {op.name(name)}, but {{runtime}} needs a constant there."
        yield Refusal(text, rule="operand-not-constant")


def _is_fed(op: Op, operand: str) -> bool:
    """Whether a node or the caller supplies it. A function's argument may be a constant after all."""
    position = op.position(operand)
    value = None if position is None else op.node.inputs[position]
    return value is not None and value.constant is None and bool(value.producer or value.graph.is_main)


def _forms(op: Op) -> Iterator[Refusal]:
    op_type = op.node.op_type
    for name, allowed in _ATTRIBUTES.get(op_type, {}).items():
        if name in op.attributes and (value := op.attribute(name)) not in allowed:
            shown = quote(value) if isinstance(value, str) else value
            yield Refusal(f"has {name}={shown}, but {{runtime}} takes only {listing(allowed, 'or')}.")
    if op_type in _ONE_RESULT and any(op.node.outputs[1:]):
        yield Refusal("has several outputs, but {runtime} gives only the first.")
    for operand in _RANK_FOUR.get(op_type, ()):
        if op.input(operand).rank not in (None, 4):
            yield Refusal(f"has {op.label(operand)}, but {{runtime}} needs rank 4 for it.")


def _squeeze(op: Op) -> Iterator[Refusal]:
    is_dynamic = not all(isinstance(dim, int) for dim in op.shape(0) or ())
    if is_dynamic and not op.has(1) and "axes" not in op.attributes:
        text = f"names no axes of {op.label(0)}, but {{runtime}} must know the rank of every result."
        yield Refusal(text, "Name the axes, as in `squeeze(1)`.")


def _zero_point(op: Op) -> Iterator[Refusal]:
    if any(op.numbers(2) or ()):
        text = f"has the zero point {op.name(2)}, which is not 0, but {{runtime}} quantizes symmetrically."
        yield Refusal(text, "Quantize with `ActivationSymmetric` and `WeightSymmetric`, to int8.")


def _dilations(op: Op) -> Iterator[Refusal]:
    if isinstance(steps := op.attribute("dilations"), list | tuple) and any(step != 1 for step in steps):
        yield Refusal("has dilations, which {runtime} does not take for pooling.")


def _top_k(op: Op) -> Iterator[Refusal]:
    if isinstance(k := op.scalar(1) if op.has(1) else op.attribute("k"), int) and k > _GREATEST_K:
        yield Refusal(f"has k={k}, but {{runtime}} takes at most {_GREATEST_K}.")


def _cache(op: Op) -> Iterator[Refusal]:
    if given := [name for name in ("past_key", "past_value", "nonpad_kv_seqlen") if op.has(name)]:
        yield Refusal(f"has {listing(given)}, which {{runtime}} does not take.")


_BY_OPERATOR: dict[str, Callable[[Op], Iterator[Refusal]]] = {
    "Attention": _cache,
    "Squeeze": _squeeze,
    "TopK": _top_k,
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), _zero_point),
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), _dilations),
}
