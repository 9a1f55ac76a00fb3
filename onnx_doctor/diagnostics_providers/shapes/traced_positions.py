"""A position that was traced as a number, on an axis that can be longer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.standard.reshaping import listed
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.structure.data_flow import is_literal, origins
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node

_MOST_FIELDS = 4
"""Up to here, a position is a colour, a coordinate or a class token rather than the example's length."""
_LONG = 1 << 24
"""Longer than any input. Exporters write more than that for an open end."""
_RANKING = frozenset({"TopK", "DFT"})
"""After these, the first entries are the greatest or the lowest frequencies, which models keep on purpose."""


class Cut(NamedTuple):
    """A node that reads nothing of an axis from `stop` on."""

    op: Op
    axis: int
    stop: int
    is_single: bool
    """Whether it takes the one entry before `stop`."""

    @property
    def size(self) -> Dim:
        return self.op.dim(0, self.axis)


def traced_cuts(context: Context) -> list[Cut]:
    """A size that the user fixes is looked at as a symbol, or declaring it would hide the fault."""
    analysis = context.analysis
    cuts = _lone_cuts(ops("Slice", "Gather")(context))
    if cuts and context.options.bindings.narrows:
        analysis = analyse(context.model)
        cuts = _lone_cuts(
            op for node in dict.fromkeys(cut.op.node for cut in cuts) for op in analysis.ops(node)
        )
    cuts = [cut for cut in cuts if _reaches_into_input(cut, analysis)]
    longest = _longest_input(analysis, context) if cuts else {}
    return [cut for cut in cuts if _leaves_a_rest(cut, longest) and not _is_ranked(cut)]


def _lone_cuts(candidates: Iterable[Op]) -> list[Cut]:
    """A branch may be taken only at the sizes that suit it."""
    return [cut for op in candidates if not op.node.graph.owner for cut in _cuts(op) if _is_alone(cut)]


def _cuts(op: Op) -> Iterator[Cut]:
    if op.node.op_type == "Gather":
        index = op.scalar(1)
        cuts = [Cut(op, op.attribute("axis", 0), index + 1, True)] if isinstance(index, int) else []
    else:
        starts, ends, axes, steps = (listed(op, name) for name in ("starts", "ends", "axes", "steps"))
        if not starts or not ends or axes is None or steps is None:
            return
        parts = zip(axes or range(len(ends)), starts, ends, steps or [1] * len(ends), strict=False)
        cuts = [
            Cut(op, axis, end, end == start + 1)
            for axis, start, end, step in parts
            if all(isinstance(each, int) for each in (axis, start, end, step)) and start >= 0 and step > 0
        ]
    yield from (cut for cut in cuts if _MOST_FIELDS < cut.stop < _LONG)


def _is_alone(cut: Cut) -> bool:
    """Whether no other node takes the rest. Beside a single entry, the whole may be in use too."""
    node, value = cut.op.node, cut.op.node.inputs[0]
    if not value or is_literal(value):
        return False
    others = (
        each for each in value.consumers if each is not node and not is_among(each, {Trait.READS_SHAPE})
    )
    if cut.is_single:
        return not any(is_among(reader, {"Slice", "Gather", "Split"}) for reader in others)
    return not value.is_output and all(_is_same_cut(reader, node) for reader in others)


def _is_same_cut(other: Node, node: Node) -> bool:
    """Tracing writes `x[:, :n]` anew at each use."""

    def operands(each: Node) -> list[object]:
        stored = (value and value.constant for value in each.inputs[1:])
        return [tensor.values(dims.HIGHEST_RANK) if tensor else each for tensor in stored]

    is_alike = other.is_op(node.op_type) and other.proto.attribute == node.proto.attribute
    return is_alike and operands(other) == operands(node)


def _reaches_into_input(cut: Cut, analysis: Analysis) -> bool:
    """As opposed to entries that are always there, such as queries that the model has put in front."""
    names = dims.symbols(cut.size)
    if not names or not names <= analysis.axes.keys():
        return False
    shortest = dims.substitute(cut.size, {name: analysis.axes[name].least for name in names})
    return isinstance(shortest, int) and shortest < cut.stop


def _leaves_a_rest(cut: Cut, sizes: dict[str, int]) -> bool:
    length = dims.substitute(cut.size, sizes)
    return isinstance(length, int) and length > cut.stop


def _longest_input(analysis: Analysis, context: Context) -> dict[str, int]:
    """The greatest sizes that run, of those that callers may send. Empty if none were found."""
    from onnx_doctor.analysis.sizes.solver import solve
    from onnx_doctor.analysis.sizes.traced_ranges import traced_ranges

    ends = {name: sizes.greatest or _LONG for name, sizes in traced_ranges(context.model).items()}
    for name, sizes in context.options.bindings.all_sizes(context.model).items():
        ends[name] = max(part[-1] for part in sizes)
    wanted = {name: ends.get(name, _LONG) for name in analysis.axes}
    accepted = solve(analysis).example(wanted) or {}
    return {name: min(size, wanted[name]) for name, size in accepted.items()}


def _is_ranked(cut: Cut) -> bool:
    return any(is_among(value.producer, _RANKING) for value in origins(cut.op.node.inputs[0]))


@check("traced-position", on=lambda context: context.shared(traced_cuts), needs=["Gather", "Slice"])
def traced_position(cut: Cut) -> Iterator[Finding]:
    node, place = cut.op.node, f"axis {cut.axis} of {cut.op.label(0)}"
    if cut.is_single:
        message = f"takes entry {cut.stop - 1} of {place}, which is the last only at a size of {cut.stop}."
        cure = "If the last entry is meant, index with -1. len(x) - 1 is traced to a number."
    else:
        message = f"ends at {cut.stop} on {place}, and so drops the rest of a longer input without an error."
        cure = "Take the end from x.shape, without int(), len() or min(), which are traced to a number."
    yield Finding(node, f"{node.label} {message}", cure)
