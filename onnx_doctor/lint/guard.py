"""Fixing with a check after every round, so that a fix which causes an error is left out alone.

A new error need not be the fix's doing. A fault stops the checks of its node and leaves what follows
unknown, so mending it can bring the next one to light.
"""

from collections.abc import Callable, Hashable, Sequence

from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.frames import walk
from onnx_doctor.analysis.inference.policy import AS_CHECKER
from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.fixer import ContextOf, Find, Fixer, FixFailedError, Round
from onnx_doctor.lint.new_errors import Anchored, anchor_of, name_of, new_errors
from onnx_doctor.model.build import copy_of
from onnx_doctor.model.index import Declaration, Model, Node, Subject, Value
from onnx_doctor.text.wording import counted

MOST_HALVINGS = 64
"""Of batches, to find the fixes at fault. After that, a batch is left out as a whole."""

ErrorsOf = Callable[[Model, Sequence[Finding]], list[Anchored]]


class GuardedFixer(Fixer):
    def __init__(
        self, model: Model, find: Find, errors_of: ErrorsOf, *, unsafe: bool, context_of: ContextOf
    ) -> None:
        super().__init__(model, find, unsafe=unsafe, context_of=context_of)
        self.refusals: dict[Hashable, str] = {}
        """Why each fix that was left out was."""
        self._errors_of = errors_of
        self._halvings = MOST_HALVINGS

    def _apply(self, batch: list[Finding]) -> Round:
        """Apply the batch, or else the first part of it that does no harm."""
        waiting = [key for key in dict.fromkeys(map(_key, batch)) if key not in self.refusals]
        size = len(waiting)
        while waiting:
            tried = set(waiting[:size])
            try:
                return self._apply_or_undo([each for each in self._fixable() if _key(each) in tried])
            except FixFailedError as error:
                if size > 1 and self._halvings:
                    size, self._halvings = size // 2, self._halvings - 1
                else:
                    self.refusals |= dict.fromkeys(tried, str(error))
                    waiting = waiting[size:]
                    size = len(waiting)
        return Round(self.model, [])

    def _apply_or_undo(self, batch: list[Finding]) -> Round:
        original, before = copy_of(self.model), self._errors_of(self.model, self.findings)
        try:
            result = super()._apply(batch)
            after = self._errors_of(result.model, self._find(result.model))
            if caused := _caused_errors(original, before, result.model, after):
                codes = ",".join(dict.fromkeys(finding.rule.code for finding in batch))
                more = f" There would be {counted(len(caused) - 1, 'more new error')}." if caused[1:] else ""
                raise FixFailedError(
                    f"the fix of {codes} would cause an error: {caused[0]}{more} --ignore {codes} skips it."
                )
        except FixFailedError:
            self.model, self.findings = original, self._find(original)
            raise
        return result


def _key(finding: Finding) -> Hashable:
    return finding.rule.code, finding.as_diagnostic().anchor


def _caused_errors(old: Model, before: list[Anchored], new: Model, after: list[Anchored]) -> list[Anchored]:
    """The new errors, less those that an error which is now gone had been hiding."""
    dropped_nodes = len(new.nodes) < len(old.nodes)
    added = new_errors(before, after, dropped_nodes=dropped_nodes)
    gone = new_errors(after, before, dropped_nodes=dropped_nodes)
    if not added or not gone or _loose_ends(new) > _loose_ends(old):
        return added
    edited = {name_of(node.proto) for node in new.nodes} - _untouched_nodes(old, new)
    stopped = _stopped_at(old, {name_of(error.anchor) for error in gone})
    hidden = _names(stopped) | (_names(_following(stopped)) - edited)
    # Many rules report only the first of several like faults, so the next one takes its place.
    rules = {error.rule for error in gone}
    return [
        error
        for error in added
        if (name := name_of(error.anchor)) not in hidden and (name in edited or error.rule not in rules)
    ]


def _loose_ends(model: Model) -> int:
    """The faults of wiring. Nothing hides these, since the index records them all."""
    return sum(
        len(graph.dangling)
        + len(graph.redefinitions)
        + len(graph.early_reads)
        + sum(bool(port.name) and port.value is None for port in graph.outputs)
        for graph in model.graphs
    )


def _untouched_nodes(old: Model, new: Model) -> set[Hashable]:
    known = {node.proto.SerializeToString() for node in old.nodes}
    return {name_of(node.proto) for node in new.nodes if node.proto.SerializeToString() in known}


def _stopped_at(model: Model, mended: set[Hashable]) -> set[Subject]:
    """Where checking did not get through: at the mended errors, and where inference gave up."""
    things: list[Subject] = [model, *model.graphs, *model.nodes]
    for graph in model.graphs:
        things += [*graph.values.values(), *graph.inputs, *graph.outputs, *graph.value_info]
    stopped = {thing for thing in things if name_of(anchor_of(thing)) in mended}
    stopped.update(node for frame, _, _ in walk(reading(model).main) for node in frame.skipped)
    stopped.update(fault.subject for fault, _ in reading(model, AS_CHECKER).faults())
    for node in [thing for thing in stopped if isinstance(thing, Node)]:
        while node.graph.owner:
            node = node.graph.owner
            stopped.add(node)
    return stopped


def _following(things: set[Subject]) -> set[Subject]:
    """The values that are computed from these, with their readers and their declarations."""
    values: list[Value | None] = []
    for thing in things:
        if isinstance(thing, Node):
            bodies = (thing.function,) if thing.function else thing.subgraphs
            values += [*thing.outputs, *(value for body in bodies for value in body.values.values())]
        elif isinstance(thing, Value | Declaration):
            values.append(thing if isinstance(thing, Value) else thing.value)
    following: set[Subject] = set()
    for value in downstream(values):
        following.update([value], value.consumers, value.declarations)
    return following


def _names(things: set[Subject]) -> set[Hashable]:
    return {name_of(anchor_of(thing)) for thing in things}
