"""The numbers that a model stores, and which of them may have been learned: all but those shown not to be."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.analysis.value_facts import MOST_FLOATS
from onnx_doctor.editing.cutting.roles import Role, roles
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.dtypes import COMPLEX, DTYPES, FLOATS
from onnx_doctor.model.index import Function, Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor, Tensor

Setting = tuple[Node, str]
"""A node, and the name of one of its attributes."""

_FITTED = frozenset(
    {"coefficients", "intercepts", "support_vectors", "rho", "prob_a", "prob_b", "weights", "scale", "offset"}
    | {"nodes_values", "nodes_hitrates", "base_values", "class_weights", "target_weights"}
    | {"imputed_value_floats", "values_floats", "nodes_splits", "leaf_weights", "values_tensor"}
)
"""The attributes in which the ML operators and TfIdfVectorizer hold what they learned."""
_GELU_CUBIC = 0.044715
_LARGEST_FLOAT16 = 65504
"""From here on, a number stands for infinity in a mask."""
_LARGEST_INT32 = 2**31 - 1


class Stored(NamedTuple):
    """An initializer, or the numbers or strings in an attribute."""

    tensor: Tensor
    """For a list or a single number in an attribute, a copy."""
    attribute: Attribute | None
    roles: frozenset[Role]
    settings: Sequence[Setting] = ()
    """Where an operator takes it as an attribute, also by way of a function's."""
    is_index: bool = False
    """Whether it holds the places of a sparse tensor's elements."""

    @property
    def is_literal(self) -> bool:
        return self.attribute is not None and not self.attribute.tensors

    @property
    def is_learned(self) -> bool:
        tensor = self.tensor
        if not tensor.size or tensor.nbytes is None or self.is_index:
            return False
        is_float = tensor.dtype in FLOATS | COMPLEX
        if Role.STEERING in self.roles and (not is_float or tensor.size <= MOST_FLOATS):
            return False
        if self.settings:
            can_be_fitted = not self.is_literal or (is_float and bool(tensor.dims))
            return can_be_fitted and all(_holds_fitted(node, name) for node, name in self.settings)
        return bool(self.roles) or not is_plain_number(tensor)


def _holds_fitted(node: Node, name: str) -> bool:
    """Nothing shows that a list steers an operator which is not known."""
    return signature_of(node) is None or name.removesuffix("_as_tensor") in _FITTED


def is_plain_number(tensor: Tensor) -> bool:
    """Whether it is one number of the kind that formulas have, such as 0.5, 1e-5 or the root of 2."""
    number = next(iter(tensor.values(1) or ()), None)
    if isinstance(number, int):
        return abs(number) >= _LARGEST_INT32 or number.bit_count() == 1 or _is_round(number, 3, 0)
    if not isinstance(number, float):
        return False
    if not 0 < (x := abs(number)) < _LARGEST_FLOAT16:
        return True
    # About one learned float32 in 1,000 passes. A narrow type has too few values for more than one digit.
    digits, tolerance = (3, 3e-7) if DTYPES[tensor.dtype].bits >= 32 else (1, 1e-3)
    forms = (x, 1 / x, x * x, 1 / x / x, x / math.pi, x * x * math.pi)
    return math.isclose(x, _GELU_CUBIC, rel_tol=tolerance) or any(
        _is_round(each, digits, tolerance) for each in forms
    )


def _is_round(number: float, digits: int, tolerance: float) -> bool:
    return math.isclose(number, float(f"{number:.{digits}g}"), rel_tol=tolerance)


def stored_constants(model: Model) -> Iterator[Stored]:
    role_of = roles(model)

    def parts(
        tensor: Tensor | SparseTensor,
        attribute: Attribute | None,
        values: Sequence[object],
        settings: Sequence[Setting] = (),
    ) -> Iterator[Stored]:
        found = frozenset(role_of[value] for value in values if isinstance(value, Value) and value in role_of)
        yield Stored(
            tensor.values if isinstance(tensor, SparseTensor) else tensor, attribute, found, settings
        )
        if isinstance(tensor, SparseTensor) and tensor.indices:
            yield Stored(tensor.indices, attribute, found, is_index=True)

    for graph in model.graphs:
        for initializer in graph.initializers:
            yield from parts(initializer, None, [initializer.owner])
    references = _references(model)
    for owner, attribute in attributes_of(model):
        takers = _takers(owner, attribute.name, references)
        values = [value for node, _ in takers if _makes_constant(node) for value in node.outputs]
        settings = [(node, name) for node, name in takers if not _makes_constant(node)]
        for tensor in attribute.tensors:
            yield from parts(tensor, attribute, values, settings)
        if attribute.is_sound and (literal := attribute.as_tensor()):
            yield from parts(Tensor(literal, model, owner, "attribute"), attribute, values, settings)


def attributes_of(model: Model) -> Iterator[tuple[Node | Function, Attribute]]:
    yield from ((node, each) for node in model.nodes for each in node.attributes.values())
    yield from ((function, each) for function in model.functions for each in function.defaults.values())


def _makes_constant(node: Node) -> bool:
    return node.is_op("Constant") or node.is_op("ConstantOfShape")


def _references(model: Model) -> dict[tuple[object, str], list[Setting]]:
    """Where each attribute of each function is referred to."""
    found: dict[tuple[object, str], list[Setting]] = {}
    for node in model.nodes:
        for attribute in node.attributes.values():
            if attribute.reference:
                found.setdefault((node.graph.root, attribute.reference), []).append((node, attribute.name))
    return found


def _takers(
    owner: Node | Function, name: str, references: Mapping[tuple[object, str], Sequence[Setting]]
) -> list[Setting]:
    """The operators that get this attribute in the end."""
    reached = [(owner, name)] if isinstance(owner, Node) else list(references.get((owner, name), ()))
    seen = set(reached)
    for node, slot in reached:
        fresh = [each for each in references.get((node.function, slot), ()) if each not in seen]
        seen.update(fresh)
        reached += fresh
    return [(node, slot) for node, slot in reached if not node.function]
