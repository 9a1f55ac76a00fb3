"""Operators that an older opset lacks, written out by their definitions. Only the rounding differs."""

import math
from collections.abc import Callable
from typing import Any

from onnx import TensorProto

from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError


class _Formula:
    """Adds nodes in front of a lowered one. Float16 is computed as float32, as the fused operators do."""

    def __init__(self, lowered: RewrittenNode) -> None:
        self.lowered = lowered
        self.dtype = lowered.operand(0).dtype
        if self.dtype not in (TensorProto.FLOAT, TensorProto.FLOAT16):
            raise UnconvertibleError("it is written out only for float32 and float16")

    def operand(self, position: int) -> str:
        name = self.lowered.inputs[position]
        return name if self.dtype == TensorProto.FLOAT else self("Cast", name, to=TensorProto.FLOAT)

    def __call__(self, op_type: str, *operands: str | float, **attributes: Any) -> str:
        names = [
            each if isinstance(each, str) else self.lowered.constant(TensorProto.FLOAT, each)
            for each in operands
        ]
        return self.lowered.compute(op_type, names, **attributes)


def _gelu(f: _Formula) -> str:
    x = f.operand(0)
    if f.lowered.get("approximate") == "tanh":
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
    lowered, x = f.lowered, f.operand(0)
    if any(lowered.outputs[1:]) or lowered.get("stash_type") != TensorProto.FLOAT:
        raise UnconvertibleError("it is written out only with one result, and statistics in float32")
    axis = lowered.get("axis")
    rank = 0 if axis < 0 and lowered.target >= 11 else len(lowered.shape())
    axes = list(range(lowered.from_the_front(axis) if rank else axis, rank))
    centred = f("Sub", x, f("ReduceMean", x, axes=axes))
    variance = f("ReduceMean", f("Pow", centred, 2), axes=axes)
    scaled = f("Mul", f("Div", centred, f("Sqrt", f("Add", variance, lowered.get("epsilon")))), f.operand(1))
    return f("Add", scaled, f.operand(2)) if lowered.has(2) else scaled


_FORMULAS: dict[str, Callable[[_Formula], str]] = {
    "Gelu": _gelu,
    "HardSwish": _hard_swish,
    "Mish": _mish,
    "LayerNormalization": _layer_normalization,
}
_COMPARISONS = {"LessOrEqual": "Less", "GreaterOrEqual": "Greater"}
WRITTEN_OUT = frozenset({*_FORMULAS, *_COMPARISONS})


def expand(lowered: RewrittenNode) -> None:
    """The new nodes are valid in the target opset."""
    if strict := _COMPARISONS.get(lowered.op_type):
        _or_equal(lowered, strict)
    else:
        formula = _Formula(lowered)
        result = _FORMULAS[lowered.op_type](formula)
        if formula.dtype != TensorProto.FLOAT:
            formula("Cast", result, to=formula.dtype)
    lowered.become_last()


def _or_equal(lowered: RewrittenNode, strict: str) -> None:
    """The negation of the opposite comparison would be true for a NaN."""
    if lowered.target < 11 and lowered.operand(0).dtype not in (TensorProto.INT32, TensorProto.INT64):
        raise UnconvertibleError("below opset 11, it is written out only for int32 and int64")
    lowered.compute("Or", [lowered.compute(op_type, lowered.inputs) for op_type in (strict, "Equal")])
