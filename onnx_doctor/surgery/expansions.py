"""Operators that an older opset lacks, written out by their definitions. Only the rounding differs."""

import math
from collections.abc import Callable
from typing import Any

from onnx import TensorProto

from onnx_doctor.surgery.draft import Draft, NoWayDownError


class _Formula:
    """Adds nodes in front of a draft. Float16 is computed as float32, as the fused operators do."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.dtype = draft.operand(0).dtype
        if self.dtype not in (TensorProto.FLOAT, TensorProto.FLOAT16):
            raise NoWayDownError("it is written out only for float32 and float16")

    def operand(self, position: int) -> str:
        name = self.draft.inputs[position]
        return name if self.dtype == TensorProto.FLOAT else self("Cast", name, to=TensorProto.FLOAT)

    def __call__(self, op_type: str, *operands: str | float, **attributes: Any) -> str:
        names = [
            each if isinstance(each, str) else self.draft.constant(TensorProto.FLOAT, each)
            for each in operands
        ]
        return self.draft.compute(op_type, names, **attributes)


def _gelu(f: _Formula) -> str:
    x = f.operand(0)
    if f.draft.get("approximate") == "tanh":
        cubic = f("Add", x, f("Mul", f("Pow", x, 3), 0.044715))
        curve = f("Tanh", f("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        curve = f("Erf", f("Div", x, math.sqrt(2)))
    return f("Mul", f("Mul", x, f("Add", curve, 1)), 0.5)


def _hard_swish(f: _Formula) -> str:
    x = f.operand(0)
    return f("Mul", x, f("HardSigmoid", x, alpha=1 / 6, beta=0.5))


def _mish(f: _Formula) -> str:
    x = f.operand(0)
    return f("Mul", x, f("Tanh", f("Softplus", x)))


def _layer_normalization(f: _Formula) -> str:
    draft, x = f.draft, f.operand(0)
    if any(draft.outputs[1:]) or draft.get("stash_type") != TensorProto.FLOAT:
        raise NoWayDownError("it is written out only with one result, and statistics in float32")
    axis = draft.get("axis")
    rank = 0 if axis < 0 and draft.target >= 11 else len(draft.shape())
    axes = list(range(draft.from_the_front(axis) if rank else axis, rank))
    centred = f("Sub", x, f("ReduceMean", x, axes=axes))
    variance = f("ReduceMean", f("Pow", centred, 2), axes=axes)
    scaled = f("Mul", f("Div", centred, f("Sqrt", f("Add", variance, draft.get("epsilon")))), f.operand(1))
    return f("Add", scaled, f.operand(2)) if draft.has(2) else scaled


_FORMULAS: dict[str, Callable[[_Formula], str]] = {
    "Gelu": _gelu,
    "HardSwish": _hard_swish,
    "Mish": _mish,
    "LayerNormalization": _layer_normalization,
}
_COMPARISONS = {"LessOrEqual": "Less", "GreaterOrEqual": "Greater"}
WRITTEN_OUT = frozenset({*_FORMULAS, *_COMPARISONS})


def expand(draft: Draft) -> None:
    """The new nodes are valid in the target opset."""
    if strict := _COMPARISONS.get(draft.op_type):
        _or_equal(draft, strict)
    else:
        formula = _Formula(draft)
        result = _FORMULAS[draft.op_type](formula)
        if formula.dtype != TensorProto.FLOAT:
            formula("Cast", result, to=formula.dtype)
    draft.become_last()


def _or_equal(draft: Draft, strict: str) -> None:
    """The negation of the opposite comparison would be true for a NaN."""
    if draft.target < 11 and draft.operand(0).dtype not in (TensorProto.INT32, TensorProto.INT64):
        raise NoWayDownError("below opset 11, it is written out only for int32 and int64")
    draft.compute("Or", [draft.compute(op_type, draft.inputs) for op_type in (strict, "Equal")])
