"""The types that a model declares. A big model repeats a few, so each is looked at once."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from onnx import TypeProto

from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.memo import once_per_model

_DTYPE_FIELDS = {"tensor_type": "elem_type", "sparse_tensor_type": "elem_type", "map_type": "key_type"}
_INNER_FIELDS = {"sequence_type": "elem_type", "optional_type": "elem_type", "map_type": "value_type"}


class DeclaredType(NamedTuple):
    layers: list[tuple[str | None, Any]]
    """From the outside in: the field of `TypeProto` that is set, if one is, and its message."""
    declarations: list[Declaration]

    @property
    def dtypes(self) -> list[int]:
        return [getattr(layer, _DTYPE_FIELDS[kind]) for kind, layer in self.layers if kind in _DTYPE_FIELDS]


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
                    found[key] = DeclaredType(_layers(declaration.proto.type), [])
                found[key].declarations.append(declaration)
    return found


def _layers(proto: TypeProto) -> list[tuple[str | None, Any]]:
    kind = proto.WhichOneof("value")
    layer = getattr(proto, kind) if kind else None
    return [(kind, layer), *(_layers(getattr(layer, _INNER_FIELDS[kind])) if kind in _INNER_FIELDS else ())]
