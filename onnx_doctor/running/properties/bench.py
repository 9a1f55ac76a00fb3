"""One loaded model, and the means that the tests of its properties share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from onnx_doctor.analysis.algebra.input_axes import Axis, input_axes
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.data_flow import destinations
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.index import Model, Node, Value
from onnx_doctor.running.blame.origin import Judge, between_feeds
from onnx_doctor.running.errors import ModelError
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.inputs.roles import Kind
from onnx_doctor.running.inputs.samples import Feed, Sample
from onnx_doctor.running.measures import gap, holds_labels
from onnx_doctor.running.programs import Programs
from onnx_doctor.running.runner import Program, Runner
from onnx_doctor.running.runtimes import PLAIN, USUAL, Runtime
from onnx_doctor.text.wording import quote

Results = dict[Value, Any]

_TOLERANCES = (1e-3, 0.01, 0.05)
"""Of the largest element, by `Programs.coarseness`. Rounding alone stays below these."""
_STRAY_LABELS = 0.1
"""Rounding decides between scores that are all but equal, and so changes a few labels."""
_CONTENTS = (Kind.DATA, Kind.INDICES, Kind.TOKEN_TYPES, Kind.TEXT)


class Breach(NamedTuple):
    subject: Node | Value | Model
    """Where the property first breaks."""
    text: str
    cure: str | None = None
    """Where the cause is known better than the rule's page knows it."""
    severity: Literal["error", "info"] | None = None
    """Where it is not a warning."""
    is_refusal: bool = False
    """Whether the runtime does not even load the model."""
    guides: Collection[str] = ()
    """The inputs that the model must heed for the property to hold, such as its mask."""


class UntestedError(Exception):
    """The property does not apply, or cannot be tested. The text says why, in lower case."""


class Change(NamedTuple):
    """An output that differs by more than rounding explains."""

    output: Value
    gap: float
    is_of_labels: bool
    keeps_shape: bool

    def __str__(self) -> str:
        name = quote(self.output.name)
        if np.isinf(self.gap):
            return f"{name} {'is finite in one run only' if self.keeps_shape else 'changes its shape'}"
        share = f"{self.gap:.0%}" if self.gap >= _STRAY_LABELS else f"{self.gap * 100:.2g}%"
        amount = f"in {share} of its labels" if self.is_of_labels else f"by {share} of its largest value"
        return f"{name} changes {amount}"


class Bench:
    def __init__(self, analysis: Analysis, runner: Runner) -> None:
        self.analysis, self.model, self.runner = analysis, analysis.model, runner
        self.programs = Programs(analysis, seeds=False)
        self.outputs = list(dict.fromkeys(port.value for port in self.model.graph.outputs if port.value))
        self.axes = input_axes(self.model)
        self._unrounded = Programs(analysis, seeds=False, rounds=False)
        self._loaded: dict[object, Program] = {}
        self._needs_optimizer = False

    @cached_property
    def generator(self) -> Generator:
        """Raises `InputError`."""
        return Generator(self.analysis)

    @property
    def tolerance(self) -> float:
        return _TOLERANCES[self.programs.coarseness]

    def run(self, feed: Feed) -> Results:
        """Each node as it is written, in true float16. Raises `ModelError`."""
        if not self._needs_optimizer:
            try:
                return self._run(self.programs, PLAIN, feed)
            except ModelError as error:
                # The optimizer may remove or replace the node that fails, and then no user sees that.
                self._needs_optimizer = error.is_at_load
        return self.run_on(USUAL, feed)

    def run_on(self, runtime: Runtime, feed: Feed) -> Results:
        """As a user of that runtime would."""
        return self._run(self._unrounded if self.programs.writer.has_halves else self.programs, runtime, feed)

    def _run(self, programs: Programs, runtime: Runtime, feed: Feed) -> Results:
        if (key := (programs, runtime, frozenset(feed))) not in self._loaded:
            self._loaded[key] = programs.whole(runtime, feed)
        results = self.runner.run([self._loaded[key]], feed)
        return {value: results[value.name] for value in self.outputs}

    def sample(self, sizes: Mapping[str, int], seed: int = 0) -> Sample | None:
        """With a batch of 1 if that works, since it is the cheapest. None if the sizes are refused."""
        single = {axis.label: 1 for axis in self.axes.values() if self.generator.is_batch(axis)}
        found = self.generator.sample({**single, **sizes}, seed=seed)
        return found or self.generator.sample(sizes, seed=seed)

    @cached_property
    def sweep(self) -> dict[str, list[int]]:
        """By the label of each axis, the sizes worth trying, rising. Some are refused ones."""
        found: dict[str, list[int]] = {}
        for label, size in (pair for sizes in self.generator.sweep() for pair in sizes.items()):
            found.setdefault(label, []).append(size)
        return found

    @cached_property
    def contents(self) -> list[str]:
        """The inputs that hold data, as opposed to those that describe it or are carried over."""
        return [name for name, role in self.generator.roles.items() if role.kind in _CONTENTS]

    def lengths(self) -> list[Axis]:
        """The dynamic axes of the contents, but for the batch."""
        own = (axis for axis in self.axes.values() if places_of(axis).keys() & set(self.contents))
        return [axis for axis in own if axis.least and not self.generator.is_batch(axis)]

    def reached_from(self, inputs: Iterable[str]) -> set[Value]:
        """The values that their elements go into."""
        return set(destinations(self.model.graph.values[name] for name in inputs))

    def require_own_scales(self) -> None:
        dynamic = (op_type for op_type in self.model.nodes_by_op if op_type.startswith("DynamicQuantize"))
        if op_type := next(dynamic, None):
            raise UntestedError(f"{op_type} takes one scale for a whole tensor")

    def change(self, value: Value, expected: Any, got: Any) -> Change | None:
        labels = holds_labels(self.analysis, value)
        found = gap(expected, got, labels=labels)
        if found <= (_STRAY_LABELS if labels else self.tolerance):
            return None
        return Change(value, found, labels, differing_axes(expected, got) == [])

    def origin(
        self, feeds: Sequence[Feed], output: Value, is_broken: Judge, inputs: Collection[str] | None = None
    ) -> Node | Value:
        """The node at which a property breaks. With `inputs`, only what their elements go into counts."""
        reached = None if inputs is None else self.reached_from(inputs)

        def judge(value: Value, arrays: Sequence[Any]) -> bool | None:
            if reached is not None and value not in reached:
                return False
            are_tensors = all(isinstance(each, np.ndarray) for each in arrays)
            return value is output or (is_broken(value, arrays) if are_tensors else None)

        found = output
        with suppress(ModelError):  # a node may not load by itself, and the breach stands all the same
            found = between_feeds(self.programs, self.runner, feeds, output, judge) or output
        return found.producer or found


def label_of(subject: Node | Value) -> str:
    return subject.label if isinstance(subject, Node) else quote(subject.name)


def is_attention(subject: object) -> bool:
    return isinstance(subject, Node) and subject.op_type.endswith(("Softmax", "Attention"))


def worst(changes: Iterable[Change | None]) -> Change | None:
    return max(filter(None, changes), key=lambda each: (not each.is_of_labels, each.gap), default=None)


def places_of(axis: Axis) -> dict[str, int]:
    """By input, where it has the axis."""
    return {port.name: at for port, at in axis.places}


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """An index that takes `part` of one axis."""
    return (*[slice(None)] * axis, part)


def spliced(array: Array, other: Array, axis: int, part: Any) -> Array:
    """A copy, with that part of `other`."""
    result = array.copy()
    result[along(axis, part)] = other[along(axis, part)]
    return result


def differing_axes(a: Any, b: Any) -> list[int] | None:
    """Two runs at different sizes show where an axis of the inputs has gone. None unless ranks agree."""
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim == b.ndim):
        return None
    return [at for at in range(a.ndim) if a.shape[at] != b.shape[at]]


def overlap(arrays: Sequence[Array], *, at_end: bool = False) -> list[Array]:
    """Tensors of one rank, cut to the shape that they all have."""
    shape = [min(sizes) for sizes in zip(*(each.shape for each in arrays), strict=True)]

    def cut(array: Array) -> Array:
        starts = (size - kept if at_end else 0 for size, kept in zip(array.shape, shape, strict=True))
        return np.asarray(array[tuple(slice(at, at + kept) for at, kept in zip(starts, shape, strict=True))])

    return list(map(cut, arrays))
