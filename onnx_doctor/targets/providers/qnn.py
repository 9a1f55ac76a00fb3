"""What the QNN provider leaves to the CPU on its default backend, the NPU (HTP).

It also asks Qualcomm's closed library about each node, so more may fall back than is known here.
"""

from collections.abc import Iterator
from functools import partial

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.targets.forms import Form
from onnx_doctor.targets.onnxruntime.fallback import is_integer_operator
from onnx_doctor.targets.providers.placing import DYNAMIC, Placing, is_dynamic
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.type_names import parse_types, type_name
from onnx_doctor.targets.uses import Use

_LACKING_TYPES = parse_types("double string complex64 complex128")
_NOT_ON_THE_NPU = frozenset({"MatMulNBits", "ReduceProd"})
_MAY_BE_TAKEN = ("EPContext", "Erf")
"""A partition that is compiled already, and the heart of a GELU, which it fuses."""
_NOT_QDQ = Refusal(
    "is quantized dynamically or as an integer operator, but {runtime} takes only the QDQ format.",
    "Quantize the float model statically, with `get_qnn_qdq_config` of ONNX Runtime's quantizer.",
)

_WINDOW: dict[Operand, tuple[int, ...]] = {0: (3, 4, 5)}
_FORMS = {
    "AveragePool": Form({"dilations": (1,)}, _WINDOW),
    "BatchNormalization": Form(ranks={0: (2, 3, 4)}, has_one_result=True),
    "Conv": Form(ranks=_WINDOW),
    "ConvTranspose": Form({"dilations": (1,)}, _WINDOW),
    "CumSum": Form({"exclusive": (0,), "reverse": (0,)}, constants=("axis",)),
    "Expand": Form(constants=("shape",)),
    "Gemm": Form({"alpha": (1,), "beta": (1,)}),
    "GlobalAveragePool": Form(ranks=_WINDOW),
    "GlobalMaxPool": Form(ranks={0: (3, 4)}),
    "LayerNormalization": Form(has_one_result=True),
    "LSTM": Form({"layout": (0,), "clip": (0,)}, constants=("sequence_lens",)),
    "MaxPool": Form({"dilations": (1,)}, {0: (3, 4)}, has_one_result=True),
    "Pad": Form({"mode": ("constant", "reflect", "edge")}, constants=("pads",)),
    "Resize": Form(
        {
            "mode": ("nearest", "linear"),
            "antialias": (0,),
            "coordinate_transformation_mode": (
                "half_pixel",
                "pytorch_half_pixel",
                "align_corners",
                "asymmetric",
            ),
        }
    ),
    "RMSNormalization": Form(ranks={0: (1, 2, 3, 4)}),
    "Slice": Form(constants=(1, 2, 3, 4)),
    "Split": Form(constants=("split",)),
    "Tile": Form(constants=("repeats",)),
    "TopK": Form(constants=("K",)),
    **dict.fromkeys(("ArgMax", "ArgMin"), Form({"select_last_index": (0,)})),
    **dict.fromkeys(("InstanceNormalization", "LRN"), Form(ranks={0: (3, 4)})),
    **dict.fromkeys(
        ("ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"), Form(constants=("axes",))
    ),
}


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    op_types = frozenset(target.facts) - _NOT_ON_THE_NPU
    return Placing(analysis, target).refusals(partial(_objections, op_types))


def _objections(op_types: frozenset[str], placing: Placing, use: Use, op: Op) -> Iterator[Refusal]:
    op_type = op.node.op_type
    infos = [info for info in (*op.inputs, *op.outputs) if info]
    yield from placing.of_control_flow(op.node)
    has_live_scale = op_type in ("QuantizeLinear", "DequantizeLinear") and placing.is_computed(op, 1)
    if has_live_scale or is_integer_operator(op_type):
        yield _NOT_QDQ
    if op_type not in _MAY_BE_TAKEN:
        yield from placing.of_operator(use, op_types)
    if any(map(is_dynamic, infos)):
        yield DYNAMIC
    if op_type not in op_types:
        return
    lacking = [info.type_string for info in infos if info.type_string in _LACKING_TYPES]
    if lacking and op_type != "Cast":
        text = f"has {type_name(lacking[0])}, a type that {{runtime}} does not have."
        yield Refusal(text, "Compute these steps in float32 or in integers.")
    yield from placing.of_form(op, _FORMS.get(op.node.op_type))
    if op_type in ("Max", "Min", "Sum") and len(op.inputs) > 2:
        yield Refusal("has more than the two operands that {runtime} takes.", "Chain several such nodes.")
    if op_type in ("LayerNormalization", "RMSNormalization") and _spans_several_axes(op):
        yield Refusal(
            "normalizes several axes, but {runtime} takes only the last.", "Merge them with a Reshape."
        )


def _spans_several_axes(op: Op) -> bool:
    rank = op.input(0).rank
    return rank is not None and op.attribute("axis") not in (None, -1, rank - 1)
