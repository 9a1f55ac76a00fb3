"""A model's IR version and opset imports, and the opset that a new node has to follow."""

from collections.abc import Callable

from onnx import IR_VERSION, OperatorSetIdProto

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.analysis.structure.versions import initialized_inputs, needed_ir_version
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.editing.editor import Editor, append_copies
from onnx_doctor.model.index import Function, Model

_ASSUMED_OPSET = 21
"""For a bare graph. Any opset from 13 on takes the nodes that are added here."""


def ir_version_fix(model: Model, *, annotations: bool = True) -> Callable[[Editor], None] | None:
    """Sets the version that the model needs, if there is one under which it is valid."""
    needed = needed_ir_version(model, annotations=annotations)
    # Only up to IR 3 may an input of a subgraph have an initializer.
    if needed is None or any(graph.owner and initialized_inputs(graph) for graph in model.graphs):
        return None

    def set_version(editor: Editor) -> None:
        editor.model.proto.ir_version = min(needed, IR_VERSION)

    return set_version


def standard_opset(model: Model) -> int:
    """The version that a new standard node has to follow. A model of ML operators may import none."""
    if model.is_bare:
        return _ASSUMED_OPSET
    return model.opsets.get("", 13 if model.proto.ir_version >= 7 else 8)


def import_opset(owner: Model | Function, domain: str, version: int, editor: Editor) -> None:
    opset = OperatorSetIdProto(version=version)
    editor.set_text(opset, "domain", domain)
    editor.add(owner.proto.opset_import, opset)


def import_standard_opset(model: Model, version: int) -> None:
    if not model.is_bare and "" not in model.opsets:
        append_copies(model.proto.opset_import, [OperatorSetIdProto(domain="", version=version)])
        model.opsets[""] = version


def takes(op_type: str, opset: int, operand: Info) -> bool:
    """Whether that standard operator may be given the operand, as far as its type is known."""
    formal, spelled = signature("", op_type, opset), operand.type_string
    return formal is None or spelled is None or spelled in formal.inputs[0].types
