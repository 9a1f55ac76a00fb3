"""The ways to read a model: as a runtime runs or loads it, as `onnx.checker` sees it, and as both agree."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.inference.declarations import BelievedDeclarations, Declarations
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.node import Inferred, infer, infer_as_checker
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Node


class Policy(NamedTuple):
    infer: Callable[[Op], Inferred]
    """How a node without a body is inferred."""
    declarations: type[Declarations]
    """Whether a declaration wins over what was inferred."""
    follows_values: bool
    """Whether constants leave bodies, and decide their conditions and trip counts."""
    knows_other_operators: bool
    """Whether it goes on at an operator that onnx has no schema for, and looks into its bodies."""
    minds_overriding: bool
    """Whether an initializer that is an input too may get another shape from the caller."""
    sees_outer_constants: bool = True
    """Whether a body knows the elements of the constants that it captures."""
    outputs: Callable[[Frame, Node, Inferred], Sequence[Info]] | None = None
    """What it goes on with after a node, if not with what was inferred."""


AS_RUNTIME = Policy(
    infer, Declarations, follows_values=True, knows_other_operators=True, minds_overriding=True
)
AS_BOTH = AS_RUNTIME._replace(outputs=lambda frame, node, result: result.agreed or result.outputs)
AS_CHECKER = Policy(
    infer_as_checker,
    BelievedDeclarations,
    follows_values=False,
    knows_other_operators=False,
    minds_overriding=False,
    sees_outer_constants=False,
)
AS_LOADER = AS_CHECKER._replace(minds_overriding=True, sees_outer_constants=True)
"""ONNX Runtime infers every branch like this before it runs any."""
