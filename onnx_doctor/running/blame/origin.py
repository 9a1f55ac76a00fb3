"""Where two runs of one graph part."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.measures import Difference, difference, holds_labels
from onnx_doctor.running.programs import Programs, Slot
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import Runtime
from onnx_doctor.running.stepping import Stepper
from onnx_doctor.text.wording import listing

_WINDOWS = (1, 2, 4, 8, 16, 32, 64)
"""Of nodes. The largest fusion, an attention, takes in about forty."""
_MOST_NAMED = 12


class Parting(NamedTuple):
    nodes: list[Node]
    """The fewest that were found to differ by themselves. The last gives `value`."""
    value: Value
    difference: Difference
    is_isolated: bool = True
    """False if no nodes differ by themselves, so that these are only where small differences add up."""

    @property
    def what(self) -> str:
        """Such as `what Transpose and MatMul give`."""
        operators = listing(dict.fromkeys(node.op_type for node in self.nodes[-_MOST_NAMED:]), most=5)
        return f"what {operators} {'give' if self.nodes[1:] else 'gives'}"


def between_runtimes(
    programs: Programs,
    runner: Runner,
    runtimes: tuple[Runtime, Runtime],
    feed: Mapping[str, Any],
    output: Value,
    min_snr: float,
    progress: Callable[[], object],
) -> Parting | None:
    """The first runtime is the one to trust. None if no part of the model shows the difference.

    Making every value an output would keep a runtime from fusing nodes, and so hide what a fusion gets wrong.
    So the model is cut short, at the node that bisection finds, and then cut from the other side.
    """
    stepper = Stepper(programs, runner, feed, [output])
    nodes, inputs = stepper.nodes, dict(stepper.arrays)

    def run(runtime: Runtime, ends: Collection[Value], given: Mapping[Value, Any]) -> dict[Value, Any]:
        program = programs.part(_slots(ends), _slots(given), runtime)
        results = runner.run([program], {value.name: given[value] for value in given}, keep=False)
        progress()
        return {value: results[value.name] for value in ends}

    def worst(ends: Collection[Value], given: Mapping[Value, Any]) -> tuple[Value, Difference] | None:
        expected = run(runtimes[0], ends, given)
        try:
            got = run(runtimes[1], ends, given)
        except ModelError as error:
            return list(ends)[-1], Difference(None, f"is not computed: {error}")
        found = [
            (end, difference(expected[end], got[end], min_snr, labels=holds_labels(programs.analysis, end)))
            for end in ends
        ]
        return min(
            (each for each in found if not each[1].passes), key=lambda each: each[1].level, default=None
        )

    seen: dict[int, tuple[Value, Difference] | None] = {}

    def differs_after(last: int) -> bool:
        seen[last] = worst(_leaving(nodes[: last + 1], nodes[last + 1 :]) or [output], inputs)
        return seen[last] is not None

    if not (found := seen.get(bisect_left(range(len(nodes)), True, key=differs_after))):
        return None
    value, _ = found
    _, needed = upstream([value])
    before = [node for node in nodes if node in needed]
    for size in _WINDOWS:
        starts = _leaving(before[:-size], before[-size:])
        given = run(runtimes[0], starts, inputs) if starts else {}
        for start, array in given.items():
            programs.note(start, array)
        if (own := worst([value], inputs | given)) and own[1].level < found[1].level + 20:
            return Parting(before[-size:], *own)
    return Parting(before[-1:], *found, is_isolated=False)


Judge = Callable[[Value, Sequence[Any]], bool | None]
"""Whether a property is broken in a value, given its array in each run. None if that does not show."""


def between_feeds(
    programs: Programs, runner: Runner, feeds: Sequence[Mapping[str, Any]], output: Value, is_broken: Judge
) -> Value | None:
    """The first value behind `output` in which a property breaks, and stays broken all the way there.

    An earlier one is often innocent: scores differ until their mask is added. Raises `NodeError`.
    """
    traces = (Stepper(programs, runner, feed, [output]).trace() for feed in feeds)
    starts: dict[Value, tuple[int, Value]] = {}
    for turn, results in enumerate(zip(*traces, strict=True)):
        values, arrays = zip(*results, strict=True)
        value = values[0]
        earlier = min((starts[each] for each in value.producer.reads if each in starts), default=None)
        verdict = is_broken(value, arrays)
        if verdict or (verdict is None and earlier):
            starts[value] = earlier or (turn, value)
    return starts[output][1] if output in starts else None


def _slots(values: Collection[Value]) -> dict[Value, Slot]:
    return {value: Slot(value.name) for value in values}


def _leaving(earlier: Sequence[Node], later: Sequence[Node]) -> list[Value]:
    read = {value for node in later for value in node.reads}
    return [value for node in earlier for value in node.outputs if value and value in read]
