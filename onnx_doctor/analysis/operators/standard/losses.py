"""Operators over class scores: the losses and sampling."""

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, anything
from onnx_doctor.analysis.operators.formulas import SOFTMAX, Work, per_input
from onnx_doctor.analysis.operators.requirements import positive
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, operator

allow(
    "NegativeLogLikelihoodLoss",
    "SoftmaxCrossEntropyLoss",
    reduction=Words({1: "none sum mean"}, tolerated=anything, shapes_output=True),
)


@operator("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", traits=[])
def loss(op: Op) -> Outputs:
    scores = op.at_least(0, 2)
    samples: Shape | None = op.shape(1)
    if scores is not None:
        samples = op.expect(1, (scores[0], *scores[2:]))
        op.soften(Cause.DOUBT)  # it gathers with the labels, so there may be fewer of them
        (weights,) = op.ranked(2, 1)
        if isinstance(weights, int) and isinstance(scores[1], int) and weights != scores[1]:
            message = f"has {weights} weights in {op.name(2)}, but {op.label(0)} has {scores[1]} classes."
            op.report(FaultKind.DIMENSION_MISMATCH, message, certain=False)
        _check_labels(op, scores[1])
    return [samples if op.attribute("reduction", "") == "none" else (), scores]


def _check_labels(op: Op, classes: Dim) -> None:
    """Runtimes gather with the labels, so a negative one counts from the end."""
    for label in op.numbers(1) or ():
        if (
            isinstance(classes, int)
            and not -classes <= label < classes
            and label != op.attribute("ignore_index")
        ):
            message = f"has the label {label} in {op.name(1)}, but {op.label(0)} has {classes} classes."
            op.fail(FaultKind.INDEX_OUT_OF_RANGE, message)


@cost("NegativeLogLikelihoodLoss")
def likelihood_loss_cost(op: Op) -> Work:
    return Work(other=2 * op.input(1).size)


@cost("SoftmaxCrossEntropyLoss")
def cross_entropy_loss_cost(op: Op) -> Work:
    return Work(other=SOFTMAX * op.input(0).size + 2 * op.input(1).size)


@operator("Multinomial", traits=[Trait.RANDOM])
def multinomial(op: Op) -> Outputs:
    return op.ranked(0, 2)[0], positive(op, "sample_size", 1)


cost("Multinomial")(per_input(1))
