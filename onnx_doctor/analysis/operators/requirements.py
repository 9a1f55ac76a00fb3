"""Requirements that operators of several families state in the same words."""

from collections.abc import Iterable
from itertools import product

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.clauses import Cause, Comparison, is_known, simplified
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.analysis.operators.spans import span_of
from onnx_doctor.analysis.value_facts import Span, shape_text
from onnx_doctor.text.wording import counted, listing, quote


def any_of(
    op: Op,
    message: str,
    *alternatives: Comparison,
    kind: FaultKind = FaultKind.DIMENSION_MISMATCH,
    cause: Cause = Cause.SHAPE,
) -> None:
    """One of these must hold."""
    if is_known(alternatives) and simplified(alternatives) == ():
        op.fail(kind, message)
    op.require(message, *alternatives, cause=cause)


def any_shape_of(op: Op, operand: Operand, shapes: Iterable[Shape], message: str) -> None:
    """Keep, for the contract, that the operand has one of these shapes. `UNKNOWN` in them takes any size."""
    own = op.shape(operand)
    if own is None:
        return
    alike = [zip(own, shape, strict=True) for shape in shapes if len(shape) == len(own)]
    for pairs in product(*alike) if alike else ():
        if all(wanted is not UNKNOWN for _, wanted in pairs):
            op.require(message, *(Comparison(size, "==", wanted) for size, wanted in pairs))


def positive(op: Op, attribute: str, default: int = 0) -> int:
    """An attribute that counts something."""
    count: int = op.attribute(attribute, default)
    if count < 1:
        found = f"but it is {count}" if attribute in op.attributes else "but has none"
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"needs a positive {quote(attribute)}, {found}.")
    return count


def per_axis(op: Op, attribute: str, count: int, least: int) -> list[int]:
    """A list of `count` values, which default to the least that is allowed."""
    values: list[int] = op.attribute(attribute, []) or [least] * count
    if len(values) != count or not all(isinstance(value, int) and value >= least for value in values):
        wanted = f"{counted(count, 'value')} of {least} or more"
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE, f"has {attribute} {shape_text(values)}, but needs {wanted}."
        )
    return values


def quotient(
    op: Op, size: Dim, divisor: int, what: str, parts: str, kind: FaultKind = FaultKind.DIMENSION_MISMATCH
) -> Dim:
    """`size / divisor`, which must be whole: "cannot divide the 10 `what` into 3 `parts`"."""
    op.divisible(size, divisor, f"cannot divide the {size} {what} into {divisor} {parts}.", kind)
    return size // divisor


def head_size(op: Op, operand: Operand, heads: int) -> Dim:
    """The width of each head in an operand whose last axis holds them all."""
    return quotient(op, op.dim(operand, -1), heads, f"features of {op.label(operand)}", "heads")


def one_element(op: Op, operand: Operand, *, flat: bool = False) -> None:
    """A scalar by the specification. Runtimes take any tensor of one element, and exporters rely on it.

    With `flat`, they take a vector at most.
    """
    if (size := op.input(operand).size) not in (1, UNKNOWN):
        message = f"needs a single number for {op.label(operand)}."
        if isinstance(size, int):
            op.fail(FaultKind.RANK_MISMATCH, message)
        op.require(message, Comparison(size, "==", 1))
    if flat:
        op.ranked(operand, 0, 1)


def list_of(op: Op, operand: Operand, count: Dim, what: str) -> None:
    """The operand, whose values may not be known, must have so many: "needs 4 `what`"."""
    if isinstance(size := op.input(operand).size, int) and isinstance(count, int) and size != count:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"needs {count} {what}, but gets {op.label(operand)}.")


def index_within(op: Op, operand: Operand, span: Span | None, size: Dim, axis: str) -> None:
    """The operand's elements index `size` things, from either end. `axis` names those things."""
    is_empty = Comparison(op.input(operand).size, "==", 0)
    if not dims.at_most(1, size):
        op.require(
            f"has indices in {op.name(operand)} when {axis} is empty.",
            Comparison(1, "<=", size),
            is_empty,
            cause=Cause.WINDOW,
        )
    if span is None or UNKNOWN in (span.low, span.high):
        op.require(f"has indices in {op.name(operand)} whose range is not known.", cause=Cause.UNKNOWN_INDEX)
        return
    cause = {"always": Cause.INDEX, "counted": Cause.COUNT, "at most": Cause.DOUBT}[span.reach]
    if span.low == -dims.LARGEST or span.high == dims.LARGEST:
        cause = Cause.UNKNOWN_INDEX
    for index, fits in (
        (span.high, Comparison(span.high + 1, "<=", size)),
        (span.low, Comparison(-size, "<=", span.low)),
    ):
        if verdict := fits.verdict:
            continue
        if verdict is False and is_empty.verdict is False:
            message = f"the index {index} in {op.name(operand)}, but {axis} has size {size}."
            if cause == Cause.INDEX:
                op.fail(FaultKind.INDEX_OUT_OF_RANGE, f"has {message}")
            if cause == Cause.COUNT and index is span.high:
                op.report(
                    FaultKind.INDEX_OUT_OF_RANGE,
                    f"counts, if no token is padding, up to {message}",
                    certain=False,
                )
        op.require(f"has the index {index} in {op.name(operand)} for {axis}.", fits, is_empty, cause=cause)


def length_operand(op: Op, operand: Operand, what: str, least: int = 1) -> Dim:
    """The value of an operand that gives one length."""
    one_element(op, operand)
    length: Dim = op.scalar(operand)
    if isinstance(length, int) and length < least:
        message = f"needs a {what} of at least {least}, but {op.name(operand)} is {length}."
        op.fail(FaultKind.INVALID_OPERAND_VALUE, message)
    value_at_least(op, operand, length, least, what)
    return length


def value_at_least(op: Op, operand: Operand, value: Dim, least: int, what: str) -> None:
    """For the contract, where that value of the operand is computed from sizes."""
    if dims.symbols(value):
        op.require(
            f"needs a {what} of at least {least} in {op.name(operand)}.", Comparison(least, "<=", value)
        )


def lengths_within(op: Op, operand: Operand, steps: Dim) -> None:
    """For the contract: the operand holds lengths of sequences, which have so many steps at most."""
    span = span_of(op.input(operand))
    if span is None or UNKNOWN in (span.low, span.high):
        if op.has(operand):
            op.require(
                f"has lengths in {op.name(operand)} whose range is not known.", cause=Cause.UNKNOWN_INDEX
            )
        return
    message = f"has lengths from {span.low} to {span.high} in {op.name(operand)} for {steps} steps."
    for fits in (Comparison(0, "<=", span.low), Comparison(span.high, "<=", steps)):
        op.require(message, fits, cause=Cause.INDEX if span.reach == "always" else Cause.DOUBT)


def indices_below(op: Op, operand: Operand, size: Dim, what: str) -> None:
    """The elements of an operand, as far as they are known, must count from 0 among `size` things."""
    span, count = span_of(op.input(operand)), op.input(operand).size
    extremes = span[:2] if span and span.reach == "always" and dims.at_most(1, count) else ()
    for index in op.data(operand) or extremes:
        if not isinstance(index, int):
            continue
        if index < 0:
            op.fail(FaultKind.INDEX_OUT_OF_RANGE, f"has the negative index {index} in {op.name(operand)}.")
        if isinstance(size, int) and index >= size:
            op.fail(
                FaultKind.INDEX_OUT_OF_RANGE,
                f"has the index {index} in {op.name(operand)}, but only {size} {what}.",
            )
    if op.has(operand) and size is not UNKNOWN:
        index_within(op, operand, span, size, f"the {what}")
    if span and span.low not in (UNKNOWN, -dims.LARGEST):
        message = f"has the index {span.low} in {op.name(operand)}, which must not be negative."
        cause = Cause.INDEX if span.reach == "always" else Cause.DOUBT
        op.require(message, Comparison(0, "<=", span.low), Comparison(count, "==", 0), cause=cause)


def together(op: Op, first: Operand, second: Operand, what: str) -> None:
    if op.has(first) != op.has(second):
        given = op.name(first if op.has(first) else second)
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, f"needs both {what} or neither, but has only {given}.")


def one_attribute_of(op: Op, *names: str, first_wins: bool = False) -> str:
    """The one of these lists that is given. With `first_wins`, runtimes tolerate several."""
    given = [name for name in names if name in op.attributes and op.attributes[name].filled]
    if not given:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS, f"needs one of {listing(map(quote, names), 'or')}, but has none."
        )
    if len(given) > 1:
        message = f"has {listing(map(quote, given))}, which exclude each other."
        if not first_wins:
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=False)
    return given[0]


def list_length(op: Op, attribute: str) -> int:
    """The entries in a list or tensor attribute, without copying them; 0 if it is absent."""
    stored = op.attributes.get(attribute)
    if stored is None:
        return 0
    if stored.tensors:
        return stored.tensors[0].size or 0
    return len(stored.proto.ints) + len(stored.proto.floats) + len(stored.proto.strings)
