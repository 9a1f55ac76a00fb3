"""What TensorRT's parser has against a model, going by its table of operators and types."""

from collections.abc import Iterator

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Model, Node
from onnx_doctor.targets.onnxruntime.fallback import is_integer_operator
from onnx_doctor.targets.ports import ports, refusal_of_port
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.tensorrt.limits import limits_of
from onnx_doctor.targets.type_names import parse_types, type_choice, type_name
from onnx_doctor.targets.uses import Use, op_types_of, said_once, uses

_SAME_AS_STANDARD = ("Gelu", "QuantizeLinear", "DequantizeLinear", "GridSample", "Range", "Trilu")
"""The parser goes by the name alone, so these are imported from `com.microsoft` too."""
_TYPED_BY_RESULT = ("ConstantOfShape", "OneHot", "Where", "BlackmanWindow", "HammingWindow", "HannWindow")
_ANY_TYPE = (
    "Constant",
    "If",
    "Loop",
    "Scan",
    "Shape",
    "Size",
    "Identity",
    "NonZero",
    "Clip",
    "CumSum",
    "Equal",
)
"""These hold no data of one type, or their importers take more types than the table lists."""


def refusals(analysis: Analysis, target: Target) -> Iterator[Refusal]:
    table = target.facts
    yield from _of_opset(analysis.model, table["oldest_opset"], table["newest_opset"])
    for port, info in ports(analysis):
        if info.type_string and info.type_string not in parse_types(table["types"]):
            yield refusal_of_port(port, info, "a type that {runtime} does not have")
    causes: dict[Refusal, set[Node]] = {}
    for use, sites in uses(analysis).items():
        refusal = _of_operator(use, target)
        for site in sites:
            for each in [refusal] if refusal else limits_of(site, target.resolved):
                causes.setdefault(each, set()).add(site.node)
    for cause, nodes in causes.items():
        if len(nodes) > 1:
            yield said_once(cause, nodes, f" It is one of {len(nodes):,} such nodes{op_types_of(nodes)}.")
        else:
            yield cause._replace(subject=nodes.pop())


def _of_opset(model: Model, oldest: int | None, newest: int) -> Iterator[Refusal]:
    opset = model.opsets.get("", newest)
    if not (oldest or opset) <= opset <= newest:
        text = f"The opset is {opset}, but {{runtime}} supports opsets {oldest or 'up'} to {newest}."
        rule = "runtime-opset-unsupported" if opset > newest else "runtime-opset-too-old"
        yield Refusal(text, "Export the model at one of those opsets.", rule=rule, subject=model)


def _of_operator(use: Use, target: Target) -> Refusal | None:
    domain, op_type = use.operator
    if op_type.startswith("TRT_") or op_type.endswith("_TRT"):  # its own, or a plugin that comes with it
        return None
    if op_type not in target.facts["operators"] or (domain and op_type not in _SAME_AS_STANDARD):
        text = "is not among the operators of {runtime}, and would need a plugin."
        return Refusal(text, _cure(domain, op_type), rule="operator-unsupported")
    return None if op_type in _ANY_TYPE else _of_types(use, _types(op_type, target))


def _types(op_type: str, target: Target) -> frozenset[str]:
    """Older pages list fewer types than their importers take, so they get the benefit of the newest."""
    own, newest = (each.facts["operators"].get(op_type, "") for each in (target, target.at(None)))
    return parse_types(own) | (parse_types(newest) & parse_types(target.facts["types"]))


def _cure(domain: str, op_type: str) -> str | None:
    if is_integer_operator(op_type):
        return "Quantize statically, in the QDQ format, with symmetric int8."
    if domain == "com.microsoft":
        return "Start from the model as it was before ONNX Runtime's tools optimized or quantized it."
    return None


def _of_types(use: Use, allowed: frozenset[str]) -> Refusal | None:
    op_type = use.operator[1]
    by_result = op_type in _TYPED_BY_RESULT or op_type.startswith("Random")
    for outline in (*(() if by_result else use.inputs[:1]), *use.outputs[: by_result or op_type == "Cast"]):
        actual = outline and outline.type_string
        # It computes float64 in float32.
        if actual and actual.replace("double", "float") not in allowed:
            text = f"has {type_name(actual)}, but {{runtime}} takes {type_choice(allowed)} for it."
            return Refusal(text, _type_cure(op_type, actual), rule="type-unsupported")
    return None


def _type_cure(op_type: str, actual: str) -> str | None:
    if op_type != "DequantizeLinear":
        return None
    return "Leave biases in float." if actual == "tensor(int32)" else "Quantize to symmetric int8."
