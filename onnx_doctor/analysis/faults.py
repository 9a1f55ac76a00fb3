"""What the analysis runs into."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from onnx_doctor.model.index import Declaration, Model, Node, Value

if TYPE_CHECKING:
    from onnx_doctor.analysis.algebra.axis_conditions import Condition
    from onnx_doctor.analysis.value_facts import Info


class FaultKind(StrEnum):
    """Each value is the name of the rule that reports such a fault."""

    ANALYSIS_CUT_SHORT = "analysis-cut-short"
    ATTRIBUTE_TYPE_MISMATCH = "attribute-type-mismatch"
    AXIS_OUT_OF_RANGE = "axis-out-of-range"
    BLANK_REQUIRED_INPUT = "blank-required-input"
    BODY_SIGNATURE_MISMATCH = "body-signature-mismatch"
    BODY_TYPE_MISMATCH = "body-type-mismatch"
    BRANCH_RANKS_DIFFER = "branch-ranks-differ"
    BROADCAST_MISMATCH = "broadcast-mismatch"
    BROKEN_TREE = "broken-tree"
    COEFFICIENT_COUNT_MISMATCH = "coefficient-count-mismatch"
    CONFLICTING_ARGUMENTS = "conflicting-arguments"
    DECLARED_SHAPE_MISMATCH = "declared-shape-mismatch"
    DECLARED_TYPE_MISMATCH = "declared-type-mismatch"
    DIMENSION_MISMATCH = "dimension-mismatch"
    DIMENSION_NAME_CONFLICT = "dimension-name-conflict"
    DUPLICATE_LABEL = "duplicate-label"
    ELEMENT_COUNT_MISMATCH = "element-count-mismatch"
    EMPTY_VALUE_NAME = "empty-value-name"
    FROZEN_DECLARATION = "frozen-declaration"
    HALF_CONVERTED_CAST = "half-converted-cast"
    INDEX_OUT_OF_RANGE = "index-out-of-range"
    INFERENCE_FAILURE = "inference-failure"
    INVALID_ATTRIBUTE_VALUE = "invalid-attribute-value"
    INVALID_BLOCK_SIZE = "invalid-block-size"
    INVALID_OPERAND_VALUE = "invalid-operand-value"
    LABEL_COUNT_MISMATCH = "label-count-mismatch"
    MISSING_ATTRIBUTE = "missing-attribute"
    NON_SPATIAL_BATCH_NORM = "non-spatial-batch-norm"
    OMITTED_ARGUMENT = "omitted-argument"
    OPERAND_TYPE_NOT_ALLOWED = "operand-type-not-allowed"
    OPERAND_TYPES_DIFFER = "operand-types-differ"
    PACKED_WEIGHT_MISMATCH = "packed-weight-mismatch"
    RANK_MISMATCH = "rank-mismatch"
    SCALE_SHAPE_MISMATCH = "scale-shape-mismatch"
    TREE_ARRAY_LENGTH_MISMATCH = "tree-array-length-mismatch"
    TREE_FEATURE_OUT_OF_RANGE = "tree-feature-out-of-range"
    TREE_TARGET_OUT_OF_RANGE = "tree-target-out-of-range"
    UNKNOWN_ATTRIBUTE = "unknown-attribute"
    WRONG_INPUT_COUNT = "wrong-input-count"
    WRONG_OUTPUT_COUNT = "wrong-output-count"
    ZERO_POINT_SHAPE_MISMATCH = "zero-point-shape-mismatch"


class Fault(NamedTuple):
    kind: FaultKind
    subject: Node | Value | Declaration | Model
    message: str = ""
    """Empty for a departure from a signature, which the rule words."""
    certain: bool = True
    """False where the model may still run, for some inputs or down another branch."""
    suggestion: str | None = None
    calls: tuple[Node, ...] = ()
    """For a fault inside a function, the calls that lead to it, outermost first."""
    needs_checker: bool = False
    """Runtimes put up with it, so it is an error only where `onnx.checker` sees it too."""
    declaration: Declaration | None = None
    """The declaration that is wrong."""
    inferred: Info | None = None
    """What that should say, if it can be written back."""
    condition: Condition | None = None
    """The sizes at which there is no fault."""
    casts: Mapping[int, int] | None = None
    """By position, the type that each mistyped constant operand should have."""
    position: int = 0
    """The operand or result that departs from the signature."""
    attribute: str = ""
    """The attribute that does."""

    @property
    def is_error(self) -> bool:
        """Branches of different ranks are valid, however surely they differ."""
        return self.certain and self.kind != FaultKind.BRANCH_RANKS_DIFFER

    @property
    def stops_a_run(self) -> bool:
        """Whether a run that gets to the node fails there."""
        is_of_node = isinstance(self.subject, Node) and not self.declaration
        return self.is_error and is_of_node and not self.needs_checker

    @property
    def node(self) -> Node:
        """The subject, for a kind of fault that only nodes have."""
        assert isinstance(self.subject, Node)
        return self.subject

    @property
    def text(self) -> str:
        if not self.calls:
            return self.message
        return f"{self.message} The call at {self.calls[0].location} exposes this."


class Halt(Exception):
    """Ends the inference of one node, after its fault was recorded."""
