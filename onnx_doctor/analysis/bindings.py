"""Sizes that the user gives to a model's inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Self

from onnx_doctor.text.wording import listing, quote

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model

Declared = dict[str, list[int | str | None] | None]


class BindingError(ValueError):
    """A binding is malformed, or does not fit the model."""


class Bindings(NamedTuple):
    dims: Mapping[str, int] = MappingProxyType({})
    input_shapes: Mapping[str, tuple[int, ...]] = MappingProxyType({})

    def __reduce__(self) -> tuple[object, ...]:
        return Bindings, (dict(self.dims), dict(self.input_shapes))

    @classmethod
    def parse(cls, dims: Iterable[str] = (), input_shapes: Iterable[str] = ()) -> Self:
        """From `batch=2` and `x=1,3,224,224`."""
        sizes = {}
        for text in dims:
            name, numbers = _split(text, "--dim", "NAME=N")
            if len(numbers) != 1:
                raise BindingError(f"--dim takes NAME=N, not {quote(text)}.")
            sizes[name] = numbers[0]
        return cls(sizes, dict(_split(text, "--input-shape", "NAME=1,3,224,224") for text in input_shapes))

    @classmethod
    def for_model(
        cls, model: Model, dims: Mapping[str, int] | None, input_shapes: Mapping[str, Sequence[int]] | None
    ) -> Self:
        """From the keywords of a Python function. Raises `BindingError` if they do not fit `model`."""
        bindings = cls(dict(dims or {}), {name: tuple(shape) for name, shape in (input_shapes or {}).items()})
        if dims or input_shapes:
            bindings.validate(model)
        return bindings

    def known_to(self, model: Model) -> Bindings:
        """Those that name a dimension or an input of `model`."""
        inputs = _declared(model)
        names = _dim_names(inputs)
        return Bindings(
            {name: size for name, size in self.dims.items() if name in names},
            {name: shape for name, shape in self.input_shapes.items() if name in inputs},
        )

    def validate(self, model: Model) -> None:
        """Raise `BindingError` for an unknown name, or for a clash with what the model declares."""
        inputs = _declared(model)
        for kind, given, real in (
            ("dimension", self.dims, _dim_names(inputs)),
            ("input", self.input_shapes, inputs),
        ):
            for name in given:
                if name not in real:
                    known = listing(map(quote, real), most=50) or "none"
                    raise BindingError(f"The model has no {kind} named {quote(name)}. It has {known}.")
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
        """The size of each named dimension, those that follow from an input's shape included."""
        sizes: dict[str, int] = {}
        for name, declared in _declared(model).items() if self.input_shapes else ():
            pairs = zip(declared or (), self.input_shapes.get(name, ()), strict=False)
            sizes |= {dim: size for dim, size in pairs if isinstance(dim, str)}
        return sizes | dict(self.dims)


def _split(text: str, flag: str, form: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    parts = [part.strip() for part in sizes.split(",")] if sizes.strip() else []
    if not name or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
        raise BindingError(f"{flag} takes {form}, with whole numbers of 0 or more, not {quote(text)}.")
    return name, tuple(map(int, parts))


def _declared(model: Model) -> Declared:
    from onnx_doctor.model.types import declared_dims

    return {port.name: declared_dims(port.proto.type) for port in model.graph.inputs if port.proto}


def _dim_names(inputs: Declared) -> dict[str, None]:
    return {dim: None for shape in inputs.values() for dim in shape or () if isinstance(dim, str)}
