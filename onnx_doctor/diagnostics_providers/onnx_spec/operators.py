"""Operators that the imported opset does not have."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from onnx.defs import get_all_schemas

from onnx_doctor.analysis.schemas import LATEST_OPSETS, Signature, signature_of, versions
from onnx_doctor.diagnostics_providers.onnx_spec.schema_findings import schema_finding
from onnx_doctor.lint.checks import check, forms, nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node
from onnx_doctor.text.suggestions import Speller
from onnx_doctor.text.wording import domain_label, quote

EXPERIMENTAL = {
    "ATen": "standard operators, by exporting without the ATen fallback",
    "Affine": "Mul and Add",
    "ConstantFill": "ConstantOfShape",
    "Crop": "Slice",
    "DynamicSlice": "Slice",
    "GRUUnit": "GRU",
    "GivenTensorFill": "Constant",
    "ImageScaler": "Mul and Add",
    "ParametricSoftplus": "Softplus and Mul",
    "Scale": "Mul",
    "ScaledTanh": "Tanh and Mul",
}
"""The operators that `onnx.checker` still lets through, and what replaces each."""

REPLACEMENTS = {
    "GroupNormalization": "the GroupNormalization of opset 21, whose scale and bias are per channel",
    "Scatter": "ScatterElements",
    "TreeEnsembleClassifier": "TreeEnsemble",
    "TreeEnsembleRegressor": "TreeEnsemble",
    "Upsample": "Resize",
}

ONLY_IN_ONNX_RUNTIME = frozenset(
    {
        "DisentangledAttention_TRT",
        "EfficientNMS_TRT",
        "MemcpyFromHost",
        "MemcpyToHost",
        "MultilevelCropAndResize_TRT",
        "PyramidROIAlign_TRT",
        "SimplifiedLayerNormalization",
    }
)
EARLY_IN_ONNX_RUNTIME = frozenset({"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"})
MOST_GUESSES = 200


def _unavailable(context: Context) -> Iterable[tuple[Node, Signature | None]]:
    """The nodes of standard domains whose operator is missing or deprecated."""
    return context.shared(_find_unavailable)


def _find_unavailable(context: Context) -> list[tuple[Node, Signature | None]]:
    return [(node, signature_of(node)) for node in forms(_is_unavailable)(context)]


def _is_unavailable(node: Node) -> bool:
    return node.domain in LATEST_OPSETS and ((formal := signature_of(node)) is None or formal.deprecated)


@check("experimental-op", on=nodes(*EXPERIMENTAL))
def experimental_op(node: Node) -> Iterator[Finding]:
    message = f"{node.label} is an experimental operator that never became part of the standard."
    yield Finding(node, message, f"Replace it with {EXPERIMENTAL[node.op_type]}.")


@check("deprecated-op", on=_unavailable)
def deprecated_op(subject: tuple[Node, Signature | None]) -> Iterator[Finding]:
    node, formal = subject
    if formal:
        message = (
            f"{node.label} is deprecated since opset {formal.version}, and opset {node.opset} is imported."
        )
        if replacement := REPLACEMENTS.get(node.op_type):
            message += f" It is replaced by {replacement}."
        yield Finding(node, message)


@check("unregistered-op", on=lambda context: context.model.nodes_by_op.get("", ()))
def missing_op_type(node: Node) -> Iterator[Finding]:
    yield Finding(node, f"Node {node.index} has no op_type.", "Set the node's op_type.")


@check("unregistered-op", on=_unavailable)
def unregistered_op(subject: tuple[Node, Signature | None], context: Context) -> Iterator[Finding]:
    node, formal = subject
    if formal or not node.op_type or (node.opset or 0) < 1:
        return
    if not node.domain and (node.function or node.op_type in EXPERIMENTAL):
        return  # `function-missing-domain` or `experimental-op`
    if node.function and node.domain.startswith("ai.onnx.preview"):
        return  # `onnx.checker` lets a model define those
    cause, suggestion = _explain(node, may_guess=len(context.shared(_find_unavailable)) <= MOST_GUESSES)
    yield schema_finding(node, f"{node.label} {cause}")._replace(suggestion=suggestion)


def _explain(node: Node, may_guess: bool) -> tuple[str, str | None]:
    domain = _standard_operators().get(node.op_type)
    if domain == node.domain:
        first = versions(node.domain, node.op_type)[0].version
        early = " Only ONNX Runtime runs it there." if node.op_type in EARLY_IN_ONNX_RUNTIME else ""
        return (
            f"was introduced in opset {first}, but opset {node.opset} is imported.{early}",
            f"Export with opset {first} or later (opset_version in PyTorch, target_opset in skl2onnx).",
        )
    missing = f"is no operator of {domain_label(node.domain)} in any opset."
    if not node.domain and node.op_type in ONLY_IN_ONNX_RUNTIME:
        if node.op_type.endswith("_TRT"):
            return (
                f"{missing} Only TensorRT runs it, also from ONNX Runtime.",
                "For any other runtime, export without TensorRT's plugins. Else ignore this rule.",
            )
        return (
            f"{missing} Only ONNX Runtime runs it.",
            "For other runtimes, export without fusing operators. With --target onnxruntime it is no error.",
        )
    if domain is not None:
        return f"{missing} It is in {domain_label(domain)}.", f"Set the node's domain to {quote(domain)}."
    guess = _nearest_operator(node.domain, node.op_type) if may_guess else None
    return (f"{missing} Did you mean {guess}?" if guess else missing), None


@lru_cache(maxsize=MOST_GUESSES)
def _nearest_operator(domain: str, op_type: str) -> str | None:
    return _operator_speller(domain).nearest(op_type, cutoff=0.75)


@cache
def _standard_operators() -> dict[str, str]:
    """The domain of each."""
    return {schema.name: schema.domain for schema in get_all_schemas() if schema.domain in LATEST_OPSETS}


@cache
def _operator_speller(domain: str) -> Speller:
    return Speller(name for name, its_domain in _standard_operators().items() if its_domain == domain)
