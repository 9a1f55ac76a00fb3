"""Between the indexed model and onnx-ir, without copying weights in either direction.

onnx-ir takes longer to import than most checks take to run, so it is imported on first use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model, Value
from onnx_doctor.storage.ir_bridge.errors import UnrepresentableError

if TYPE_CHECKING:
    import onnx_ir as ir

    from onnx_doctor.model.tensors import SparseTensor, Tensor


__all__ = ["UnrepresentableError", "from_ir", "lacks_value", "to_ir"]


def from_ir(source: ir.Model) -> Model:
    """Index `source` without changing it. `Model.originals` leads back to its objects."""
    from onnx_doctor.storage.ir_bridge.pairing import counterparts
    from onnx_doctor.storage.ir_bridge.serializing import Serializer

    serializer = Serializer(source)
    model = index_model(serializer.model(), payloads=serializer.payloads, folder=serializer.folder)
    model.originals = counterparts(model, source)
    # The stand-in for a missing value is one fault, and no tensor for other rules to judge.
    model.tensors = [tensor for tensor in model.tensors if not lacks_value(tensor)]
    return model


def to_ir(model: Model) -> ir.Model:
    """`model` with tensors that are read on demand. Raises `UnrepresentableError`."""
    from onnx_doctor.storage.ir_bridge.deserializing import deserialize

    return deserialize(model)


def lacks_value(tensor: Tensor | SparseTensor) -> bool:
    """Whether this entry of `Graph.initializers` stands for an `ir.Value` that has no `const_value`."""
    if not isinstance(tensor.owner, Value):
        return False
    original = tensor.owner.graph.model.originals.get(tensor.owner)
    return original is not None and getattr(original, "const_value", None) is None
