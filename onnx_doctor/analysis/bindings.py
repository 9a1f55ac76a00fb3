"""Sizes that the user gives to a model's inputs."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from onnx_doctor.analysis.algebra.expressions import ANONYMOUS
from onnx_doctor.analysis.algebra.size_sets import Sizes, SizeSet, only_size, parse_sizes, sizes_text
from onnx_doctor.text.wording import listing, quote

if TYPE_CHECKING:
    from onnx_doctor.model.index import Declaration, Model

Declared = dict[str, list[int | str | None] | None]
Given = TypeVar("Given")


class BindingError(ValueError):
    """A binding is malformed, or does not fit the model."""


class Bindings(NamedTuple):
    dims: Mapping[str, int] = MappingProxyType({})
    input_shapes: Mapping[str, tuple[int, ...]] = MappingProxyType({})
    values: Mapping[str, float] = MappingProxyType({})
    """Of inputs that have one element."""
    sets: Mapping[str, SizeSet] = MappingProxyType({})
    """The dimensions that take several sizes. To the analysis they stay symbols."""

    def __reduce__(self) -> tuple[object, ...]:
        return Bindings, tuple(dict(field) for field in self)

    @classmethod
    def parse(
        cls, dims: Iterable[str] = (), input_shapes: Iterable[str] = (), input_values: Iterable[str] = ()
    ) -> Self:
        """From `batch=2`, `x=1,3,224,224` and `flag=true`. A name that comes again adds to its sizes."""
        sizes: dict[str, SizeSet] = {}
        for text in dims:
            name, _, given = text.rpartition("=")
            try:
                sizes[name] = (*sizes.get(name, ()), *parse_sizes(given if name else ""))
            except ValueError as error:
                raise BindingError(f"--dim takes NAME=SIZES, with {error}, not {quote(text)}.") from error
        return cls.of(sizes, dict(map(_shape, input_shapes)), dict(map(_value, input_values)))

    @classmethod
    def of(
        cls,
        sizes: Mapping[str, SizeSet],
        input_shapes: Mapping[str, tuple[int, ...]],
        values: Mapping[str, float],
    ) -> Self:
        single = {name: size for name, given in sizes.items() if (size := only_size(given)) is not None}
        return cls(single, input_shapes, values, {name: sizes[name] for name in sizes if name not in single})

    @classmethod
    def for_model(
        cls,
        model: Model,
        dims: Mapping[str, Sizes] | None,
        input_shapes: Mapping[str, Sequence[int]] | None,
        input_values: Mapping[str, float] | None = None,
    ) -> Self:
        """`from_keywords`. Raises `BindingError` if they do not fit `model`."""
        bindings = cls.from_keywords(dims, input_shapes, input_values)
        if any(bindings):
            bindings.validate(model)
        return bindings

    @classmethod
    def from_keywords(
        cls,
        dims: Mapping[str, Sizes] | None,
        input_shapes: Mapping[str, Sequence[int]] | None,
        input_values: Mapping[str, float] | None,
    ) -> Self:
        """From those of a Python function."""
        try:
            sizes = {name: parse_sizes(given) for name, given in (dims or {}).items()}
        except ValueError as error:
            raise BindingError(f"Each of `dims` must be {error}.") from error
        shapes = {name: tuple(shape) for name, shape in (input_shapes or {}).items()}
        return cls.of(sizes, shapes, dict(input_values or {}))

    def as_keywords(self) -> dict[str, Any]:
        """For a Python function that calls `for_model`."""
        sets = {name: sizes_text(sizes) for name, sizes in self.sets.items()}
        return {"dims": {**self.dims, **sets}, "input_shapes": self.input_shapes, "input_values": self.values}

    @property
    def narrows(self) -> bool:
        """Whether inferred shapes hold for some inputs only, so that no fix may write them down."""
        return bool(self.dims or self.input_shapes or self.values)

    def fixes(self, input_name: str) -> bool:
        """Whether it gives that input its whole shape."""
        return input_name in self.input_shapes or input_name in self.values

    def over(self, settings: Mapping[str, SizeSet], model: Model) -> Bindings:
        """With the sizes from a settings file for the dimensions of `model` that these say nothing of."""
        given = self.known_to(model)
        bound = {
            name.removeprefix(ANONYMOUS): (range(size, size + 1),)
            for name, size in given.sizes(model).items()
        }
        return Bindings.of({**settings, **given.sets, **bound}, given.input_shapes, given.values).known_to(
            model
        )

    def known_to(self, model: Model) -> Bindings:
        """Those that name a dimension or an input of `model`."""
        inputs = _declared(model)
        names = _dim_names(inputs)
        return self._kept(names, inputs, inputs, names)

    def without(self, other: Bindings) -> Bindings:
        return self._kept(*(set(mine) - set(theirs) for mine, theirs in zip(self, other, strict=True)))

    def _kept(self, *names: Container[str]) -> Bindings:
        fields: Iterable[tuple[Any, Container[str]]] = zip(self, names, strict=True)
        return Bindings(*({name: field[name] for name in field if name in kept} for field, kept in fields))

    def validate(self, model: Model) -> None:
        """Raise `BindingError` for an unknown name, or for a clash with what the model declares."""
        inputs = _declared(model)
        for kind, given, real in (
            ("dimension", [*self.dims, *self.sets], _dim_names(inputs)),
            ("input", [*self.input_shapes, *self.values], inputs),
        ):
            for name in given:
                if name not in real:
                    known = listing(map(quote, real), most=50) or "none"
                    raise BindingError(f"The model has no {kind} named {quote(name)}. It has {known}.")
        for port in model.graph.inputs:
            if port.name in self.values:
                _validate_value(port, self.values[port.name])
        for name, shape in self.input_shapes.items():
            declared = inputs[name]
            if declared is None:
                continue
            wanted = [self.dims.get(dim) if isinstance(dim, str) else dim for dim in declared]
            if len(shape) != len(wanted) or any(
                dim not in (None, size) for dim, size in zip(wanted, shape, strict=True)
            ):
                real_shape = ",".join(
                    str(dim if size is None else size) for dim, size in zip(declared, wanted, strict=True)
                )
                raise BindingError(
                    f"Input {quote(name)} has the shape {quote(real_shape.replace('None', '?'))}, "
                    f"which {','.join(map(str, shape)) or 'a scalar'} does not fit."
                )

    def sizes(self, model: Model) -> dict[str, int]:
        """By symbol, the sizes that are given or that follow from an input's shape."""
        sizes: dict[str, int] = {}
        for name, declared in _declared(model).items() if self.input_shapes or self.values else ():
            shape = repeat(1) if name in self.values else self.input_shapes.get(name, ())
            pairs = zip(declared or (), shape, strict=False)
            sizes |= {dim: size for dim, size in pairs if isinstance(dim, str)}
        return sizes | _by_symbol(self.dims, model)

    def size_sets(self, model: Model) -> dict[str, SizeSet]:
        return _by_symbol(self.sets, model)

    def all_sizes(self, model: Model) -> dict[str, SizeSet]:
        """By symbol, the sets and the single sizes alike."""
        single = {name: (range(size, size + 1),) for name, size in self.sizes(model).items()}
        return {**single, **self.size_sets(model)}


def _by_symbol(given: Mapping[str, Given], model: Model) -> dict[str, Given]:
    unnamed = _unnamed(_declared(model)) if given else ()
    return {f"{ANONYMOUS}{name}" if name in unnamed else name: each for name, each in given.items()}


def _unnamed(inputs: Declared) -> dict[str, None]:
    """What users call the dynamic axes that have no name of their own: `x.0` is axis 0 of `x`."""
    from onnx_doctor.analysis.algebra.dims import PLACEHOLDER_NAMES

    return {
        f"{name}.{at}": None
        for name, shape in inputs.items()
        for at, dim in enumerate(shape or ())
        if dim is None or str(dim).lower() in PLACEHOLDER_NAMES
    }


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = [part.strip() for part in sizes.split(",")] if sizes.strip() else []
    if not name or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
        raise BindingError(
            f"--input-shape takes NAME=1,3,224,224, with whole numbers of 0 or more, not {quote(text)}."
        )
    return name, tuple(map(int, parts))


def _value(text: str) -> tuple[str, float]:
    name, _, given = text.rpartition("=")
    word = {"true": "1", "false": "0"}.get(given.strip().lower(), given)
    for read in (int, float) if name else ():
        with suppress(ValueError):
            return name, read(word)
    raise BindingError(f"--input-value takes NAME=V, with a number, true or false, not {quote(text)}.")


def _validate_value(port: Declaration, value: float) -> None:
    from onnx_doctor.analysis.folding import folded
    from onnx_doctor.analysis.value_facts import NOTHING, from_proto

    info = from_proto(port.proto.type) if port.proto else NOTHING
    if info.kind != "tensor" or any(isinstance(size, int) and size != 1 for size in info.shape or ()):
        raise BindingError(
            f"Input {quote(port.name)} is {info}, and only an input of one element takes a value."
        )
    held = folded((), info.dtype, [value]).data
    if not held or not (isinstance(held[0], float) or held[0] == value):
        raise BindingError(f"Input {quote(port.name)} is {info}, which cannot hold {value}.")


def _declared(model: Model) -> Declared:
    from onnx_doctor.model.types import declared_dims

    return {port.name: declared_dims(port.proto.type) for port in model.graph.inputs if port.proto}


def _dim_names(inputs: Declared) -> dict[str, None]:
    return {dim: None for shape in inputs.values() for dim in shape or () if isinstance(dim, str)} | _unnamed(
        inputs
    )
