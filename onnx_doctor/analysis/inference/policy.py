"""The two ways to read a model: as a runtime runs it, and as `onnx.checker` sees it."""

from collections.abc import Callable
from typing import NamedTuple

from onnx_doctor.analysis.inference.declarations import BelievedDeclarations, Declarations
from onnx_doctor.analysis.inference.node import Inferred, infer, infer_as_checker
from onnx_doctor.analysis.op import Op


class Policy(NamedTuple):
    infer: Callable[[Op], Inferred]
    """How a node without a body is inferred."""
    declarations: type[Declarations]
    """Whether a declaration wins over what was inferred."""
    follows_values: bool
    """Whether constants enter and leave bodies, and decide their conditions and trip counts."""
    knows_other_operators: bool
    """Whether it goes on at an operator that onnx has no schema for, and looks into its bodies."""
    minds_overriding: bool
    """Whether an initializer that is an input too may get another shape from the caller."""


AS_RUNTIME = Policy(
    infer, Declarations, follows_values=True, knows_other_operators=True, minds_overriding=True
)
AS_CHECKER = Policy(
    infer_as_checker,
    BelievedDeclarations,
    follows_values=False,
    knows_other_operators=False,
    minds_overriding=False,
)
