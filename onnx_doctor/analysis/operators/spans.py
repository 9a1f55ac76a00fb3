"""The range of an integer tensor of any length, such as the positions that index a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import permutations

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import UNCHANGING, Trait, is_among
from onnx_doctor.analysis.value_facts import INDEX_TYPES, TO_THE_END, Info, Reach, Span, of_tensor

_Rule = Callable[[Op, Shape], Span | None]
_RULES: dict[str, _Rule] = {}
_CAPPING_STEPS = 6
"""From a count to the mask that caps it: a comparison, and a few casts, negations and new axes."""
_LONGEST_TUPLE = 5
"""An index has an integer per axis, and a video has five. Longer rows are lists, not tuples."""


def with_span(op: Op, result: Info) -> Info:
    """The node's first result, with its span if that can be told."""
    if result.dtype not in INDEX_TYPES or result.shape is None or op.node.domain:
        return result
    if result.data is not None and UNKNOWN not in result.data:
        return result
    span = _RULES.get(op.node.op_type, _passed_on)(op, result.shape)
    return result._replace(span=span) if span and (span.low, span.high) != (UNKNOWN, UNKNOWN) else result


def span_of(info: Info) -> Span | None:
    if info.data and UNKNOWN not in info.data and info.dtype in (*INDEX_TYPES, TensorProto.BOOL):
        return span_of_elements(info.data)
    return Span(0, 1, "at most") if info.dtype == TensorProto.BOOL else info.span


def span_of_elements(elements: Sequence[Dim]) -> Span:
    if all(isinstance(element, int) for element in elements):
        low, high = min(elements), max(elements)  # type: ignore[type-var]
    else:
        low, high = reduce(dims.minimum, elements), reduce(dims.maximum, elements)
    return Span(low, high, step=int(all(element == low + at for at, element in enumerate(elements))))


def column_spans(info: Info) -> tuple[Span, ...]:
    """A span for each place along the last axis, or else one for all. Empty if nothing is known."""
    depth, span = (info.shape or (1,))[-1], span_of(info)
    if (
        span
        and info.data
        and UNKNOWN not in info.data
        and isinstance(depth, int)
        and depth <= dims.HIGHEST_RANK
    ):
        return tuple(span_of_elements(info.data[at::depth]) for at in range(depth))
    return span.columns or (span,) if span else ()


def _rule(*op_types: str) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        _RULES.update(dict.fromkeys(op_types, rule))
        return rule

    return register


def _loosened(span: Span | None) -> Span | None:
    return span and Span(span.low, span.high, "at most")


def _union(spans: Iterable[Span | None]) -> Span | None:
    known = [span for span in spans if span]
    lows, highs, reaches = zip(*(span[:3] for span in known), strict=True)
    whole = Span(reduce(dims.minimum, lows), reduce(dims.maximum, highs))
    return whole if set(reaches) == {"always"} else _loosened(whole)


@_rule("Range")
def _range(op: Op, shape: Shape) -> Span | None:
    start, delta = op.scalar(0), op.scalar(2)
    if not isinstance(delta, int):
        return None
    last = op.scalar(1) - delta if abs(delta) == 1 else start + (shape[0] - 1) * delta
    return Span(start, last, step=delta) if delta > 0 else Span(last, start)


@_rule("ConstantOfShape")
def _fill(op: Op, shape: Shape) -> Span | None:
    span = span_of(of_tensor(op.attribute("value")))
    return span and span._replace(step=0)


def _passed_on(op: Op, shape: Shape) -> Span | None:
    if not is_among(op.node, UNCHANGING) or (span := span_of(op.input(0))) is None:
        return None
    repeats_none = op.node.op_type == "Expand" and dims.same(dims.product(shape), op.input(0).size)
    if repeats_none or is_among(op.node, {Trait.RESHAPES, Trait.CASTS}):
        return span if shape[-1:] == (op.dim(0, -1),) else span._replace(columns=())
    return _loosened(span) if is_among(op.node, {Trait.SELECTS}) else Span(*span[:3])


@_rule("ReduceMax", "ReduceMin", "TopK")
def _some_elements(op: Op, shape: Shape) -> Span | None:
    return _loosened(span_of(op.input(0)))


@_rule("Slice")
def _slice(op: Op, shape: Shape) -> Span | None:
    span, source, start = span_of(op.input(0)), op.shape(0), op.scalar(1)
    ends = op.data(2) or (UNKNOWN,)
    if (
        span
        and span.reach == "counted"
        and all(dims.at_most(TO_THE_END, end) for end in ends)
        and (not op.has(4) or op.scalar(4) == 1)
    ):
        return span  # a count is greatest at the end
    long = [axis for axis, size in enumerate(source or ()) if size != 1]
    if not (span and span.step and source and len(long) == 1) or (op.has(4) and op.scalar(4) != 1):
        return _loosened(span)
    axis = op.scalar(3) if op.has(3) else 0
    if not isinstance(axis, int) or axis % len(source) != long[0]:
        return _loosened(span)
    low, high = dims.bounds(start)
    skipped = start if low >= 0 else dims.maximum(source[axis] + start, 0) if high < 0 else UNKNOWN
    first = span.low + skipped * span.step
    return Span(first, first + (shape[axis] - 1) * span.step, span.reach, span.step)


@_rule("Concat")
def _concat(op: Op, shape: Shape) -> Span | None:
    operands = range(len(op.inputs))
    spans = [span_of(op.input(at)) for at in operands]
    is_tuples = op.attribute("axis", 1) in (-1, len(shape) - 1) and all(
        op.dim(at, -1) == 1 for at in operands
    )
    columns = tuple(span or Span(UNKNOWN, UNKNOWN) for span in spans) if is_tuples else ()
    whole = _union(spans) if all(spans) else None
    if any(dims.bounds(op.input(at).size)[0] < 1 for at in operands):
        whole = _loosened(whole)
    if whole is None and any(spans) and columns:
        whole = Span(-dims.LARGEST, dims.LARGEST, "at most")
    return whole and whole._replace(columns=columns)


def _keeps_count(op: Op, span: Span) -> bool:
    """Whether an operand's span is counted, and no other operand comes from it, which could cap it."""
    if span.reach != "counted":
        return False
    op.reusable = False
    values = op.node.inputs
    count = next(value for at, value in enumerate(values) if op.input(at).span is span)
    reached = {value for value in values if value is not count}
    for _ in range(_CAPPING_STEPS):
        reached |= {read for value in reached if value and value.producer for read in value.producer.inputs}
    return count not in reached


@_rule("Where")
def _where(op: Op, shape: Shape) -> Span | None:
    spans = [span_of(op.input(at)) for at in (1, 2)]
    for count, filler in permutations(spans):
        # The positions of padding are overwritten.
        if count and filler and _keeps_count(op, count) and filler.low == filler.high:
            return Span(dims.minimum(count.low, filler.low), dims.maximum(count.high, filler.high), "counted")
    return _loosened(_union(spans)) if all(spans) else None


@_rule("ScatterElements", "ScatterND", "Pad")
def _overwritten(op: Op, shape: Shape) -> Span | None:
    if op.node.op_type != "Pad":
        written = span_of(op.input(2)) if op.attribute("reduction", "none") == "none" else None
    else:
        written = span_of(op.input(2)) if op.has(2) else Span(0, 0)
    spans = [span_of(op.input(0)), written]
    return _loosened(_union(spans)) if all(spans) else None


@_rule("ReduceSum")
def _sum(op: Op, shape: Shape) -> Span | None:
    if (span := span_of(op.input(0))) is None or 0 in shape:
        return None
    count = op.input(0).size // dims.product(shape)
    return Span(span.low * count, span.high * count, "at most")


@_rule("ArgMax", "ArgMin")
def _position(op: Op, shape: Shape) -> Span | None:
    return Span(0, op.dim(0, op.attribute("axis")) - 1, "at most")


@_rule("CumSum")
def _count(op: Op, shape: Shape) -> Span | None:
    span, axis = span_of(op.input(0)), op.scalar(1)
    if not (span and isinstance(axis, int) and dims.at_most(0, span.low)) or op.attribute("exclusive"):
        return None
    counts_ones = span.high == 1 and not op.attribute("reverse")
    reach: Reach = "always" if span.low == span.high else "counted" if counts_ones else "at most"
    return Span(span.low, span.high * shape[axis], reach)


@_rule("Neg")
def _negated(op: Op, shape: Shape) -> Span | None:
    span = span_of(op.input(0))
    return span and Span(-span.high, -span.low, "always" if span.reach == "always" else "at most")


@_rule("Abs")
def _magnitude(op: Op, shape: Shape) -> Span | None:
    span = span_of(op.input(0)) or Span(UNKNOWN, UNKNOWN)
    return span if dims.at_most(0, span.low) else Span(0, dims.maximum(span.high, -span.low), "at most")


@_rule("Clip")
def _clip(op: Op, shape: Shape) -> Span | None:
    span = span_of(op.input(0)) or Span(-dims.LARGEST, dims.LARGEST, "at most")
    low, high = span.low, span.high
    for operand, limit in ((1, dims.maximum), (2, dims.minimum)):
        if op.has(operand):
            low, high = limit(low, op.scalar(operand)), limit(high, op.scalar(operand))
    return Span(low, high, span.reach)


@_rule("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")
def _arithmetic(op: Op, shape: Shape) -> Span | None:
    a, b, name = span_of(op.input(0)), span_of(op.input(1)), op.node.op_type
    if name == "Mod" and b and dims.at_most(1, b.low) and not op.attribute("fmod"):
        return Span(0, b.high - 1, "at most")
    if not (a and b) or len(op.inputs) != 2 or (ends := _ends(name, a, b)) is None:
        return None
    counts = (a, b) if name in ("Add", "Mul") else (a,) if name == "Sub" and b.low == b.high else ()
    if any(_keeps_count(op, each) for each in counts):
        return Span(*ends, "counted")
    if (a.reach, b.reach) != ("always", "always") or not _vary_apart(op, a, b):
        return Span(*ends, "at most", columns=_combined_columns(op, shape))
    is_shift = name in ("Add", "Sub") and op.input(1).size == 1
    step = a.step if is_shift else b.step if name == "Add" and op.input(0).size == 1 else 0
    return Span(*ends, step=step, columns=_combined_columns(op, shape))


def _combined_columns(op: Op, shape: Shape) -> tuple[Span, ...]:
    """For tuples of indices, such as those of one sample plus `arange(batch) * [1, 0]`."""
    a, b = column_spans(op.input(0)), column_spans(op.input(1))
    if len(shape) < 2 or shape[-1] != (depth := max(len(a), len(b))) or not 1 < depth <= _LONGEST_TUPLE:
        return ()
    ends = [_ends(op.node.op_type, a[at % len(a)], b[at % len(b)]) for at in range(depth)]
    return tuple(Span(*pair, "at most") for pair in ends if pair) if all(ends) else ()


def _ends(name: str, a: Span, b: Span) -> tuple[Dim, Dim] | None:
    if name == "Add":
        return a.low + b.low, a.high + b.high
    if name == "Sub":
        return a.low - b.high, a.high - b.low
    if name in ("Min", "Max"):
        choose = dims.minimum if name == "Min" else dims.maximum
        return choose(a.low, b.low), choose(a.high, b.high)
    if name == "Mul" and not (dims.at_most(0, a.low) and dims.at_most(0, b.low)):
        return _signed_product(a, b) or _signed_product(b, a)
    if name == "Mod" or not (dims.at_most(0, a.low) and dims.at_most(int(name == "Div"), b.low)):
        return None
    return (a.low * b.low, a.high * b.high) if name == "Mul" else (a.low // b.high, a.high // b.low)


def _signed_product(span: Span, factor: Span) -> tuple[Dim, Dim] | None:
    if not dims.same(factor.low, factor.high):
        return None
    ends = span.low * factor.low, span.high * factor.low
    return ends if dims.at_most(0, factor.low) else ends[::-1] if dims.at_most(factor.low, 0) else None


def _vary_apart(op: Op, a: Span, b: Span) -> bool:
    """Whether each element of one operand meets each value of the other, so that the extremes meet."""
    if dims.same(a.low, a.high) or dims.same(b.low, b.high):
        return True
    first, second = op.shape(0), op.shape(1)
    if first is None or second is None or 1 in (op.input(0).size, op.input(1).size):
        return False  # one element with several values is a Loop's counter, which the other may follow
    return all(1 in pair for pair in zip(reversed(first), reversed(second), strict=False))
