"""Changing a model's opsets and IR version."""

from collections.abc import Callable

from onnx import IR_VERSION

from onnx_doctor.analysis.structure.versions import initialized_inputs, needed_ir_version
from onnx_doctor.editing.editor import Editor
from onnx_doctor.model.index import Model


def ir_version_fix(model: Model) -> Callable[[Editor], None] | None:
    """Sets the version that the model needs, if there is one under which it is valid."""
    needed = needed_ir_version(model)
    # Only up to IR 3 may an input of a subgraph have an initializer.
    if needed is None or any(graph.owner and initialized_inputs(graph) for graph in model.graphs):
        return None

    def set_version(editor: Editor) -> None:
        editor.model.proto.ir_version = min(needed, IR_VERSION)

    return set_version
