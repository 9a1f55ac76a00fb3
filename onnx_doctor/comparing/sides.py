"""The two things that are compared, and which of their ports belong together."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from onnx import helper

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.model.index import Model, Node
from onnx_doctor.running.errors import ModelError, RunError
from onnx_doctor.running.inputs.samples import Feed, InputError, Sample
from onnx_doctor.running.programs import Programs, carrier
from onnx_doctor.running.runner import Program, Runner
from onnx_doctor.running.runtimes import Runtime
from onnx_doctor.text.wording import listing, quote

Results = dict[str, Any]


class RefusalError(Exception):
    """The reference does not take this input, so there is nothing to compare with."""


class Reference(Protocol):
    def expect(self, sample: Sample) -> Results:
        """Raises `RefusalError`."""

    def release(self) -> None:
        """Free what it has loaded."""


class ModelSide:
    """A model on a runtime."""

    def __init__(
        self, name: str, analysis: Analysis, runner: Runner, runtime: Runtime, *, rounds: bool = True
    ):
        self.name, self.analysis, self.runner, self.runtime = name, analysis, runner, runtime
        self.model = analysis.model
        self.programs = Programs(analysis, rounds=rounds)
        self.originals: dict[Node, Node] = {}
        """For a copy that was opened, the user's own node for each."""
        self._loaded: dict[frozenset[str], Program] = {}

    def original(self, node: Node) -> Node:
        return self.originals.get(node, node)

    def run(self, feed: Feed) -> Results:
        """Raises `ModelError` where it loads and fails."""
        if (fed := frozenset(feed)) not in self._loaded:
            self._loaded[fed] = self.programs.whole(self.runtime, fed)
        try:
            results = self.runner.run([self._loaded[fed]], feed)
        except ModelError as error:
            if not error.is_at_load:
                raise
            advice = "`onnx-doctor check` says more."
            raise RunError(f"{self.runtime.label} does not load {self.name}: {error}\n{advice}") from None
        except RunError as error:
            raise RunError(f"{self.name}: {error}") from None
        return {port.name: results[port.name] for port in self.model.graph.outputs if port.name in results}

    def expect(self, sample: Sample) -> Results:
        try:
            return self.run(sample.feed)
        except ModelError as error:
            raise RefusalError(f"{self.name} fails: {error}") from None

    def release(self) -> None:
        self.runner.drop(self._loaded.values())

    def fitted(self, feed: Feed, names: Mapping[str, str]) -> Feed:
        """Another model's feed, in this one's types. `names` has this one's name for each input."""
        own = {names[name]: array for name, array in feed.items() if name in names}
        for name, array in own.items():
            info = self.analysis.info(self.model.graph.values.get(name))
            if isinstance(array, np.ndarray) and array.dtype.kind in "fiub" and info.kind == "tensor":
                if array.dtype.kind == "f" and info.dtype not in FLOATS:
                    raise InputError(
                        f"Input {quote(name)} is {info.type_text} in {self.name}, and float in the other."
                    )
                with np.errstate(over="ignore"):
                    own[name] = array.astype(helper.tensor_dtype_to_np_dtype(carrier(info.dtype)), copy=False)
        return own


class StoredResults:
    """The expected outputs of one run."""

    def __init__(self, arrays: Results) -> None:
        self._arrays = arrays

    def expect(self, sample: Sample) -> Results:
        return self._arrays

    def release(self) -> None:
        pass


def paired(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """By name. The rest pair by position, unless some did pair by name and the rest are not as many."""
    pairs = {name: name for name in names if name in set(others)}
    left = [[name for name in dict.fromkeys(side) if name not in pairs] for side in (names, others)]
    if not pairs or len(left[0]) == len(left[1]):
        pairs |= dict(zip(*left, strict=False))
    return {name: pairs[name] for name in names if name in pairs}


def paired_inputs(reference: Model, model: Model) -> dict[str, str]:
    """For each input of the reference that both have, the model's name."""
    required = [
        [port.name for port in each.graph.inputs if port.value and not port.value.initializer]
        for each in (reference, model)
    ]
    pairs = paired(*required)
    shared = {port.name for port in reference.graph.inputs} & {port.name for port in model.graph.inputs}
    pairs |= {name: name for name in sorted(shared - pairs.keys() - set(pairs.values()))}
    if lacking := [quote(name) for name in required[1] if name not in pairs.values()]:
        raise InputError(f"The reference has no input for the model's {listing(lacking)}.")
    return pairs
