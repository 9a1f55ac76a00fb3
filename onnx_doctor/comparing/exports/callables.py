"""A Python function as the reference: how it gets its arguments, and how its results pair with outputs."""

import dataclasses
import inspect
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.comparing.sides import RefusalError, Results, paired
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.source import Source
from onnx_doctor.running.inputs.samples import InputError, Sample, fed_inputs
from onnx_doctor.text.wording import counted, listing, printable, quote

_Parameter = inspect.Parameter
_CACHE_PARTS = ("self_attention_cache", "cross_attention_cache")
_LONGEST_ERROR = 300


class Sighting(NamedTuple):
    """A tensor on its way into or out of a part of the reference."""

    title: str
    """Such as `the result of 'encoder.0' (Linear)`."""
    source: Source | None


class _Leaf(NamedTuple):
    path: str
    content: Any
    is_cached: bool = False


class FunctionSide:
    """A function of NumPy arrays."""

    has_halves = False
    libraries: tuple[str, ...] = ("numpy",)
    """The packages that compute for it. Their branches are not the author's."""

    def __init__(self, function: Callable[..., Any], analysis: Analysis) -> None:
        self._function = function
        self._outputs = {port.name: analysis.info(port.value).kind for port in analysis.model.graph.outputs}
        self._required = list(fed_inputs(analysis.model))
        self._by_position, self._by_keyword = _binding(self._parameters(), self._required)
        self.notes: list[str] = []
        self.gives_cache = False
        self.has_keys_first = False
        """Whether a cache is flattened to all keys and then all values, and not layer by layer."""

    def _parameters(self) -> list[_Parameter]:
        return parameters_of(self._function)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """All calls go in here, which leaves the caller's random numbers as they were."""
        python, numpy = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)

    def expect(self, sample: Sample) -> Results:
        feed = {name: self._argument(array) for name, array in sample.feed.items()}
        keywords = {name: name for name in feed if name not in self._required} | self._by_keyword
        try:
            result = self._call(
                [feed[name] for name in self._by_position],
                {key: feed[name] for key, name in keywords.items()},
            )
        except Exception as error:
            reason = printable(str(error).strip().partition("\n")[0][:_LONGEST_ERROR])
            raise RefusalError(f"the reference raises {type(error).__name__}: {reason}") from error
        return self._named(result)

    def release(self) -> None:
        pass

    def watch(self, sample: Sample, see: Callable[[Sighting, Array], object]) -> None:
        """Run it, and show what passes between its parts. A function has none that can be seen."""

    def _argument(self, array: Any) -> Any:
        """A copy, since the function may write to it."""
        return deepcopy(array)

    def _call(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):
            return self._function(*arguments, **keywords)

    def _array(self, leaf: Any) -> Any:
        """A copy, since the function may use its buffer again."""
        array = np.asarray(leaf).copy()
        if array.dtype == object and not all(isinstance(each, str | bytes) for each in array.flat):
            raise TypeError(f"The reference returns a {type(leaf).__name__}, which is no array.")
        return array

    def _named(self, result: Any) -> Results:
        """Under the model's names. A cache that the model does not give was turned off for the export."""
        leaves = self._leaves(result)
        if len(leaves) > len(self._outputs) == sum(not leaf.is_cached for leaf in leaves):
            leaves = [leaf for leaf in leaves if not leaf.is_cached]
        self.gives_cache = any(leaf.is_cached for leaf in leaves)
        found = {leaf.path or "result": leaf.content for leaf in leaves}
        names = paired(list(found), list(self._outputs))
        return {names.get(path, path): content for path, content in found.items()}

    def _leaves(self, result: Any) -> list[_Leaf]:
        """Flat, as the exporters make it, but for a list or a dict where the model gives one."""
        kinds, leaves, waiting = list(self._outputs.values()), list[_Leaf](), [_Leaf("", result)]
        while waiting:
            path, content, is_cached = leaf = waiting.pop()
            kind = self._outputs.get(path) or next(iter(kinds[len(leaves) :]), None)
            is_whole = (path or len(kinds) == 1) and kind in ("sequence", "map")
            if is_whole and isinstance(content, list) and kind == "sequence":
                items = [each if isinstance(each, Mapping) else self._array(each) for each in content]
                leaves.append(leaf._replace(content=items))
            elif is_whole and isinstance(content, Mapping) and kind == "map":
                leaves.append(leaf)
            elif (parts := self._parts(content)) is not None:
                is_cached = is_cached or is_cache(content)
                inner = [_Leaf(f"{path}.{key}" if path else str(key), each, is_cached) for key, each in parts]
                waiting += reversed(inner)
            elif content is not None:
                leaves.append(leaf._replace(content=self._array(content)))
        return leaves

    def _parts(self, content: Any) -> list[tuple[object, Any]] | None:
        """None for what is no container."""
        if isinstance(content, Mapping):
            return list(content.items())
        if isinstance(content, list | tuple):
            return list(zip(getattr(content, "_fields", range(len(content))), content, strict=True))
        if dataclasses.is_dataclass(content):
            return [(field.name, getattr(content, field.name)) for field in dataclasses.fields(content)]
        if is_cache(content):
            layers = _cached(content)
            return list(enumerate(zip(*layers, strict=False) if self.has_keys_first else layers))
        return None


def is_cache(content: Any) -> bool:
    """Of the transformers package."""
    return hasattr(content, "get_seq_length")


def _cached(cache: Any) -> list[tuple[Any, ...]]:
    """For each layer its keys and values, and then those of its cross-attention."""
    if hasattr(cache, _CACHE_PARTS[0]):
        own, cross = (_cached(getattr(cache, part)) for part in _CACHE_PARTS)
        return [first + second for first, second in zip(own, cross, strict=False)]
    return [tuple(layer[:2]) for layer in cache]


def parameters_of(function: Callable[..., Any]) -> list[_Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # compiled functions have no signature
        return [_Parameter("arguments", _Parameter.VAR_POSITIONAL)]


def _binding(parameters: Sequence[_Parameter], inputs: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The inputs that go by position, and by keyword the others.

    An input goes to the parameter of its name. The rest fill the parameters that are left, in order.
    """
    kinds = {each.kind for each in parameters}
    single = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    given = {each.name: each.name for each in single if each.name in inputs}
    rest = [name for name in inputs if name not in given]
    ordered = [each for each in single if each.kind != each.KEYWORD_ONLY]
    for each in ordered:
        if rest and each.name not in given:
            given[each.name] = rest.pop(0)
    if lacking := [
        quote(each.name) for each in single if each.name not in given and each.default is each.empty
    ]:
        raise InputError(
            f"The reference needs {listing(lacking)}, and the model has no such input. "
            "An exporter drops an argument that is no tensor, or that the traced path does not read."
        )
    if rest and _Parameter.VAR_POSITIONAL in kinds:
        return [given.pop(each.name) for each in ordered] + rest, given
    if rest and _Parameter.VAR_KEYWORD not in kinds:
        raise InputError(
            f"The model has {counted(len(inputs), 'input')}, and the reference has no parameter for "
            f"{listing(map(quote, rest))}. Wrap it in one that takes each input by itself."
        )
    leading: list[str] = []
    for each in (each for each in ordered if each.name in given):
        if each is ordered[len(leading)] and (each.kind == each.POSITIONAL_ONLY or each.name not in inputs):
            leading.append(given.pop(each.name))
    return leading, given | {name: name for name in rest}
