"""The types that a model declares. A big model repeats a few, so each is looked at once."""

from collections.abc import Iterable
from typing import NamedTuple

from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.model.types import TENSOR_KINDS, Type, read_type


class DeclaredType(NamedTuple):
    layers: list[Type]
    """From the outside in."""
    declarations: list[Declaration]

    @property
    def dtypes(self) -> list[int]:
        return [layer.dtype for layer in self.layers if layer.kind in (*TENSOR_KINDS, "map")]


def declared_types(model: Model) -> Iterable[DeclaredType]:
    return _group(model).values()


@once_per_model
def _group(model: Model) -> dict[bytes, DeclaredType]:
    found: dict[bytes, DeclaredType] = {}
    for graph in model.graphs:
        for declaration in (*graph.inputs, *graph.outputs, *graph.value_info):
            if declaration.proto is not None:
                key = declaration.proto.type.SerializeToString()
                if key not in found:
                    found[key] = DeclaredType([*read_type(declaration.proto.type).layers()], [])
                found[key].declarations.append(declaration)
    return found
