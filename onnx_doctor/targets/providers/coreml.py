"""What the CoreML provider leaves to the CPU in both of its formats, NeuralNetwork and MLProgram."""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.forms import Form
from onnx_doctor.targets.onnxruntime.fallback import is_integer_operator
from onnx_doctor.targets.providers.placing import DYNAMIC, Placing, is_dynamic
from onnx_doctor.targets.target import Refusal, Target, Version
from onnx_doctor.targets.type_names import parse_types, type_choice, type_name
from onnx_doctor.targets.uses import Use

_GREATEST_RANK = 5
_LONGEST_AXIS = 16384
_LONG_AXES_SINCE = (1, 23)
"""From this release on, only convolutions are held to `_LONGEST_AXIS`."""
_TYPES = parse_types("float float16 int64")
_WIDER_TYPES = dict.fromkeys(("Cast", "Shape"), _TYPES | parse_types("int32"))
_QUANTIZED = Refusal(
    "has quantized operands or results, which {runtime} does not take.", "Use the float or float16 model."
)

_POOL = Form({"dilations": (1,), "storage_order": (0,)}, ranks={0: (4,)}, has_one_result=True)
_NORMALIZATION = Form({"stash_type": (1,)}, constants=(1, 2), has_one_result=True)
_FORMS = {
    "ArgMax": Form({"select_last_index": (0,)}),
    "BatchNormalization": Form(ranks={0: (4,)}, constants=(1, 2, 3, 4), has_one_result=True, oldest_opset=7),
    "Clip": Form(constants=("min", "max")),
    "Conv": Form(ranks={"W": (3, 4)}, constants=("B",)),
    "ConvTranspose": Form({"auto_pad": ("NOTSET", "VALID"), "output_padding": (0,)}, constants=("W", "B")),
    "Gemm": Form({"transA": (0,), "alpha": (1,), "beta": (1,)}, constants=("B", "C")),
    "GridSample": Form({"mode": ("linear", "bilinear")}, ranks={0: (4,)}),
    "LRN": Form(ranks={0: (3, 4)}),
    "Pad": Form({"mode": ("constant",)}, constants=(1, 2, 3), oldest_opset=11),
    "PRelu": Form(ranks={0: (3, 4)}, constants=("slope",)),
    "Resize": Form(
        {
            "mode": ("nearest", "linear"),
            "antialias": (0,),
            "exclude_outside": (0,),
            "keep_aspect_ratio_policy": ("stretch",),
        },
        ranks={0: (3, 4, 5)},
        constants=("scales", "sizes"),
        oldest_opset=11,
    ),
    "Slice": Form(constants=(1, 2, 3, 4), oldest_opset=10),
    "Split": Form(constants=("split",), oldest_opset=13),
    **dict.fromkeys(("AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool"), _POOL),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization", "LayerNormalization"), _NORMALIZATION),
    **dict.fromkeys(
        ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "Squeeze", "Unsqueeze"),
        Form(constants=("axes",)),
    ),
}
_NEAREST = Form({"nearest_mode": ("floor",), "coordinate_transformation_mode": ("asymmetric",)})


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    return Placing(analysis, target).refusals(partial(_objections, frozenset(target.facts)))


def _objections(op_types: frozenset[str], placing: Placing, use: Use, op: Op) -> Iterator[Refusal]:
    yield from placing.of_control_flow(op.node)
    if _is_quantized(op):
        yield _QUANTIZED
    yield from placing.of_operator(use, op_types)
    if op.node.op_type not in op_types:
        return
    yield from _of_types(op)
    yield from _of_shapes(op, placing.version)
    if _needs_fixed_sizes(op):
        yield DYNAMIC
    yield from placing.of_form(op, _FORMS.get(op.node.op_type))
    if op.node.op_type == "Resize" and op.attribute("mode") == "nearest":
        yield from placing.of_form(op, _NEAREST)
    if feature := _lacking_feature(op):
        yield Refusal(f"has {feature}, which {{runtime}} does not take.")


def _is_quantized(op: Op) -> bool:
    """Or it needs a constant, and gets it from a DequantizeLinear, which the runtime does not fold."""
    op_type = op.node.op_type
    if op_type in ("QuantizeLinear", "DequantizeLinear", "MatMulNBits") or is_integer_operator(op_type):
        return True
    values = map(op.value, _FORMS[op_type].constants if op_type in _FORMS else ())
    return any(each and each.producer and each.producer.op_type == "DequantizeLinear" for each in values)


def _of_types(op: Op) -> Iterator[Refusal]:
    op_type = op.node.op_type
    allowed = _WIDER_TYPES.get(op_type, _TYPES)
    for info in (op.input(0), op.output()) if op_type == "Cast" else (op.input(0),):
        if info.type_string and info.type_string not in allowed:
            text = f"has {type_name(info.type_string)}, which {{runtime}} does not take for it."
            yield Refusal(text, f"Compute these steps in {type_choice(_TYPES)}.")


def _of_shapes(op: Op, version: Version) -> Iterator[Refusal]:
    op_type = op.node.op_type
    operands = [info.shape for info in op.inputs if info and info.shape]
    result = op.output().shape or ()
    ranked = [*operands, result] if op_type in ("Gather", "Reshape", "Unsqueeze") else operands
    if any(len(shape) > _GREATEST_RANK for shape in ranked):
        text = f"has a tensor with more than the {_GREATEST_RANK} axes that {{runtime}} takes."
        yield Refusal(text, "Merge axes with a Reshape before these steps, and part them after.")
    if op_type != "Resize" and any(0 in shape for shape in operands):
        yield Refusal("has an empty operand, which {runtime} does not take.", "Leave that operand out.")
    if op_type in ("Conv", "ConvTranspose") or version < _LONG_AXES_SINCE:
        bounded = [*operands, result] if op_type == "Conv" and version >= _LONG_AXES_SINCE else operands
        if any(isinstance(dim, int) and dim > _LONGEST_AXIS for shape in bounded for dim in shape):
            text = f"has an axis longer than the {_LONGEST_AXIS:,} that {{runtime}} takes."
            yield Refusal(text, "Work on pieces of that axis.")


def _needs_fixed_sizes(op: Op) -> bool:
    """Whether it has dynamic ones where it may not."""
    op_type, data = op.node.op_type, op.input(0)
    if op_type == "Split" and op.has("split") and isinstance(axis := op.attribute("axis"), int):
        return is_dynamic(data._replace(shape=(op.dim(0, axis),)))
    if op_type == "Resize" and not op.has("sizes"):
        return is_dynamic(data._replace(shape=(op.dim(0, -2), op.dim(0, -1))))
    return is_dynamic(data) and (
        op_type in ("Reshape", "Slice")
        or (op_type == "Softmax" and op.version < 13)
        or (op_type == "DepthToSpace" and op.attribute("mode") == "CRD")
    )


def _lacking_feature(op: Op) -> str | None:
    op_type, first, second = op.node.op_type, op.input(0), op.input(1)
    if op_type == "Gather" and second.rank == 0:
        return "a scalar index"
    if op_type == "Pow" and first.dtype and second.dtype not in (0, first.dtype):
        return "an exponent of another type than its base"
    if op_type == "MatMul" and first.rank and second.rank and (first.rank == 1) != (second.rank == 1):
        return "a vector for one operand"
    if op_type == "Pad" and not op.has("constant_value"):
        return "an implicit `constant_value`"
    return None
