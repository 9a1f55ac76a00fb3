"""The linear models and support vector machines of `ai.onnx.ml`, as ONNX Runtime runs them."""

from onnx_doctor.analysis.algebra.clauses import Comparison
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, at_least
from onnx_doctor.analysis.operators.formulas import Work, entry_count
from onnx_doctor.analysis.operators.ml.features import (
    COEFFICIENTS,
    LABELS,
    ML,
    POST_TRANSFORM,
    feature_rows,
    label_count,
    row_count,
)
from onnx_doctor.analysis.operators.requirements import list_length, positive
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.text.wording import counted

_LABEL_LISTS = ("classlabels_strings", "classlabels_ints")
_KERNEL = Words({1: "LINEAR POLY RBF SIGMOID"})


def _check_count(op: Op, attribute: str, needed: Dim, reason: str, *, exact: bool = False) -> None:
    """Unless `exact`, a runtime reads as many as it needs and ignores the rest."""
    count = list_length(op, attribute)
    if isinstance(needed, int) and count != needed and not op.faults:
        message = f"has {counted(count, 'value')} in {attribute}, but needs {needed:,} for {reason}."
        op.report(COEFFICIENTS, message, certain=exact or count < needed)


def _check_matrix(op: Op, attribute: str, rows: int, noun: str, *, exact: bool = False) -> None:
    """An attribute that holds a row of features for each class, target or support vector."""
    features, count = feature_rows(op)[1], list_length(op, attribute)
    if isinstance(features, int):
        _check_count(
            op,
            attribute,
            rows * features,
            f"{rows} {noun} and the {features} features of {op.label(0)}",
            exact=exact,
        )
    elif not count or count % rows:
        message = f"cannot divide the {counted(count, 'value')} in {attribute} among {rows} {noun}."
        op.report(COEFFICIENTS, message, certain=exact or count < rows)
    else:
        message = f"has {attribute} for {count // rows} features, and gets {op.label(0)}."
        op.require(message, Comparison(features, "==" if exact else "<=", count // rows))


allow("LinearClassifier", domain=ML, post_transform=POST_TRANSFORM)


@operator("LinearClassifier", domain=ML, traits=[])
def linear_classifier(op: Op) -> Outputs:
    samples, classes = feature_rows(op)[0], list_length(op, "intercepts")
    if not classes:
        op.fail(COEFFICIENTS, "has no intercepts, and a runtime counts the classes by them.")
    is_ragged = list_length(op, "coefficients") % classes > 0
    if classes == 1 and not any(list_length(op, name) for name in _LABEL_LISTS):
        width = 1
    else:
        labels, width = label_count(op, *_LABEL_LISTS), max(classes, 2)
        if labels != width:
            message = f"has {counted(labels, 'label')}, but intercepts for {width} classes."
            if labels < width or classes == 1 or is_ragged:
                op.fail(LABELS, message)
            op.report(LABELS, message, certain=False)
    _check_matrix(op, "coefficients", classes, "class" if classes == 1 else "classes", exact=is_ragged)
    return [(samples,), (samples, width)]


allow("LinearRegressor", domain=ML, post_transform=POST_TRANSFORM)


@operator("LinearRegressor", domain=ML, traits=[])
def linear_regressor(op: Op) -> Outputs:
    samples, targets = feature_rows(op)[0], positive(op, "targets", 1)
    _check_matrix(op, "coefficients", targets, "target" if targets == 1 else "targets")
    if (intercepts := list_length(op, "intercepts")) not in (0, targets):
        message = (
            f"has {counted(intercepts, 'intercept')} for {counted(targets, 'target')}, so none is added."
        )
        op.report(COEFFICIENTS, message, certain=False)
    return samples, targets


def _check_kernel(op: Op) -> None:
    if list_length(op, "kernel_params") or op.attribute("kernel_type", "") != "LINEAR":
        _check_count(op, "kernel_params", 3, "gamma, coef0 and degree", exact=True)


allow("SVMClassifier", domain=ML, post_transform=POST_TRANSFORM, kernel_type=_KERNEL)


@operator("SVMClassifier", domain=ML, traits=[])
def svm_classifier(op: Op) -> Outputs:
    samples, classes = feature_rows(op)[0], label_count(op, *_LABEL_LISTS, first_wins=True)
    _check_kernel(op)
    per_class = op.attribute("vectors_per_class", [])
    if min(per_class, default=0) < 0:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has the negative count {min(per_class)} in vectors_per_class.",
        )
    if not (vectors := sum(per_class)):
        _check_matrix(op, "coefficients", classes, "classes", exact=True)
        return [(samples,), (samples, classes)] if classes > 1 else [(samples,), None]
    if len(per_class) != classes:
        op.fail(
            LABELS, f"has {counted(classes, 'label')}, but vectors_per_class for {len(per_class)} classes."
        )
    pairs, with_probabilities = classes * (classes - 1) // 2, list_length(op, "prob_a")
    _check_matrix(op, "support_vectors", vectors, "vectors", exact=True)
    _check_count(op, "coefficients", vectors * (classes - 1), f"{vectors} vectors and {classes} classes")
    for attribute in ("rho", "prob_a") if with_probabilities else ("rho",):
        _check_count(op, attribute, max(pairs, 1), f"the pairs of {classes} classes")
    _check_count(op, "prob_b", with_probabilities, "those in prob_a", exact=True)
    # Without probabilities, there is a score for each pair of classes.
    return [(samples,), (samples, classes if with_probabilities else max(pairs, 2))]


allow("SVMRegressor", domain=ML, post_transform=POST_TRANSFORM, kernel_type=_KERNEL, n_supports=at_least(0))


@operator("SVMRegressor", domain=ML, traits=[])
def svm_regressor(op: Op) -> Outputs:
    samples = feature_rows(op)[0]
    _check_kernel(op)
    if (vectors := op.attribute("n_supports", 0)) > 0:
        _check_matrix(op, "support_vectors", vectors, "vectors", exact=True)
        _check_count(op, "coefficients", vectors, "its support vectors")
    else:
        _check_matrix(op, "coefficients", 1, "target", exact=True)
    _check_count(op, "rho", 1, "its one target")
    return samples, 1


@cost("LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor", domain=ML)
def linear_model_cost(op: Op) -> Work:
    weights = entry_count(op, "coefficients") + entry_count(op, "support_vectors")
    offsets = entry_count(op, "intercepts") + entry_count(op, "rho")
    return Work(row_count(op) * weights, row_count(op) * offsets)
