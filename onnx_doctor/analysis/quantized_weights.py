"""The weights that a node holds, in whatever precision, and the numbers that they stand for."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.operators.table import Kinds, Trait, is_among
from onnx_doctor.model.dtypes import FLOATS, INTEGERS, dtype_name, integer_range
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.noise import signal_to_noise
from onnx_doctor.model.tensors import Tensor

if TYPE_CHECKING:
    from onnx_doctor.model.arrays import Array

SCALES: dict[str, dict[str, Sequence[int]]] = {
    "": {
        "DequantizeLinear QuantizeLinear": (1,),
        "QLinearConv QLinearMatMul": (1, 4, 6),
    },
    "com.microsoft": {
        "DequantizeLinear QuantizeLinear": (1,),
        "QLinearAdd QLinearConv QLinearMul": (1, 4, 6),
        "QLinearAveragePool QLinearGlobalAveragePool QLinearLeakyRelu QLinearReduceMean": (1, 3),
        "QLinearSigmoid QLinearSoftmax": (1, 3),
        "QLinearWhere": (2, 5, 7),
        "QAttention": (3, 4),
        "QGemm": (1, 4, 7),
        "QLinearConcat": (0,),
    },
}
"""The positions of scales. Those of a QLinear operator follow their tensors, and the output's is last."""
BIASES = {"QLinearConv": 8, "QGemm": 6}
"""An int32 operand whose scale is the product of the other two operands' scales."""

_Slots = tuple[int, int | None, int]
"""The positions of a quantized operand, of its scale and of its zero point."""
_SLOTS: dict[str, Sequence[_Slots]] = {
    **{
        op_type: [(scale - 1, scale, scale + 1) for scale in scales[:-1]]
        for table in SCALES.values()
        for op_types, scales in table.items()
        for op_type in op_types.split()
    },
    "ConvInteger": [(1, None, 3)],
    "DequantizeLinear": [(0, 1, 2)],
    "DynamicQuantizeLSTM": [(1, 8, 9), (2, 10, 11)],
    "DynamicQuantizeMatMul": [(1, 2, 3)],
    "GatherBlockQuantized": [(0, 2, 3)],
    "MatMulInteger": [(0, None, 2), (1, None, 3)],
    "MatMulIntegerToFloat": [(1, 3, 5)],
    "MatMulNBits": [(1, 2, 3)],
    "QAttention": [(1, 4, 7)],
    "QuantizeLinear": [(0, 1, 2)],
}
_KEEPING_VALUES: Kinds = {Trait.CASTS, Trait.RESHAPES, "Transpose"}
_LONGEST_CHAIN = 8
"""Converters put two or three nodes between a weight and its reader. The limit ends a cycle."""
_PIECE = 1 << 18
"""Elements that are worked on at once."""
_RELATED_DB = 6.0
"""Unrelated tensors give 0 dB or less, so an arrangement that gives this much is the right one."""


class Weight(NamedTuple):
    """A stored tensor, with what turns it into the numbers that it stands for."""

    value: Value
    stored: Tensor
    dims: tuple[int, ...]
    """Once unpacked."""
    scales: tuple[Tensor, ...] = ()
    """Their product is its scale."""
    zero_point: Tensor | None = None
    axis: int = 0
    """Along which the scale varies."""
    block: int = 0
    bits: int = 0
    """Of an element, where several are packed into a byte."""
    rounded_to: int = 0
    """The integer type to which a stored float is quantized when the model runs."""

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    @property
    def is_readable(self) -> bool:
        parts = filter(None, (self.stored, *self.scales, self.zero_point))
        return self.size > 0 and all(part.field and part.dtype in FLOATS | INTEGERS for part in parts)

    @property
    def precision(self) -> str:
        """`int8`, `float16`."""
        return f"int{self.bits}" if self.bits else dtype_name(self.rounded_to or self.stored.dtype)


def is_quantized(node: Node) -> bool:
    return bool(_slots(node)) or node.is_op("DynamicQuantizeLinear")


def quantization_of(result: Value) -> tuple[Value, Value] | None:
    """The scale and the zero point of an inner result of such as QLinearConv, if they are stored numbers."""
    node = result.producer
    if result.is_output or not node or not node.op_type.startswith(("QLinear", "QGemm")):
        return None
    families = SCALES.get(node.domain, {}).items()
    at = next((scales[-1] for op_types, scales in families if node.op_type in op_types.split()), None)
    scale, zero_point = (None, None) if at is None else (_operand(node, at), _operand(node, at + 1))
    if (
        scale
        and zero_point
        and all(each.constant and each.constant.size == 1 for each in (scale, zero_point))
    ):
        return scale, zero_point
    return None


def weight_snr(original: Tensor, node: Node) -> float | None:
    """In dB, against the form in which `node`, of another model, holds it. None if it holds no such."""
    ratios = (snr_against(original, weight) for weight in weights_of(node))
    return max((ratio for ratio in ratios if ratio is not None), default=None)


def weights_of(node: Node) -> list[Weight]:
    """Its float and quantized constants, also behind a Cast, a Transpose or a DequantizeLinear."""
    if _slots(node):
        return [*_quantized(node), *_float_bias(node)]
    if node.is_op("Gather") and (table := _gathered_table(node)):
        return [table]
    return [weight for value in node.inputs if (weight := weight_behind(value))]


def weight_behind(value: Value | None) -> Weight | None:
    """The float or dequantized constant whose elements `value` has."""
    if not (value := _origin(value)):
        return None
    if stored := value.constant:
        return Weight(value, stored, stored.dims) if stored.dtype in FLOATS else None
    node = value.producer
    if not (node and _is_dequantizer(node)):
        return None
    quantizer = (integers := _origin(_operand(node, 0))) and integers.producer
    return next(_quantized(quantizer if quantizer and quantizer.op_type == "QuantizeLinear" else node), None)


def _slots(node: Node) -> Sequence[_Slots]:
    return _SLOTS.get(node.op_type, []) if node.domain in SCALES and not node.function else []


def _is_dequantizer(node: Node) -> bool:
    return node.op_type == "DequantizeLinear" and bool(_slots(node))


def _operand(node: Node, position: int) -> Value | None:
    return node.inputs[position] if position < len(node.inputs) else None


def _origin(value: Value | None) -> Value | None:
    for _ in range(_LONGEST_CHAIN):
        if value and value.producer and is_among(value.producer, _KEEPING_VALUES):
            value = _operand(value.producer, 0)
    return value


def _stored(value: Value | None) -> Tensor | None:
    return origin.constant if (origin := _origin(value)) else None


def _number(node: Node, name: str, default: int) -> int:
    return number if isinstance(number := node.attribute(name), int) else default


def _quantized(node: Node) -> Iterator[Weight]:
    for operand, scale, zero_point in _slots(node):
        if weight := _weight(node, _operand(node, operand), scale, zero_point):
            yield weight
    if node.op_type in BIASES and (value := _operand(node, BIASES[node.op_type])) and value.constant:
        scales = tuple(filter(None, (_stored(_operand(node, scale or 0)) for _, scale, _ in _slots(node))))
        if len(scales) == 2:
            yield Weight(value, value.constant, value.constant.dims, scales, axis=-1)


def _float_bias(node: Node) -> Iterator[Weight]:
    """Such operators take what is no part of their slots as it is."""
    taken = {position for slots in _slots(node) for position in slots}
    is_fused = node.op_type.startswith(("MatMul", "Dynamic", "QAttention"))
    for position, value in enumerate(node.inputs if is_fused else ()):
        if position not in taken and (weight := weight_behind(value)) and weight.size > 1:
            yield weight


def _weight(node: Node, value: Value | None, scale: int | None, zero_point: int) -> Weight | None:
    if not (value and (stored := value.constant)):
        return None
    factor = _later_scale(node, value) if scale is None else _stored(_operand(node, scale))
    offset = _stored(_operand(node, zero_point))
    if not factor or (_operand(node, zero_point) and not offset):
        return None
    weight = Weight(value, stored, stored.dims, (factor,), offset)
    if node.op_type == "QuantizeLinear":
        dtype = offset.dtype if offset else _number(node, "output_dtype", 0) or TensorProto.UINT8
        return _laid_out(weight, node)._replace(rounded_to=dtype) if dtype in INTEGERS else None
    is_reordered = node.op_type == "MatMulNBits" and (_operand(node, 4) or node.attribute("weight_prepacked"))
    return None if is_reordered else _laid_out(weight, node)


def _laid_out(weight: Weight, node: Node) -> Weight:
    """With the axis of its channels or blocks, and its packing."""
    block, bits = _number(node, "block_size", 0), _number(node, "bits", 4)
    if node.op_type == "MatMulNBits":
        dims = _number(node, "N", 0), _number(node, "K", 0)
        return weight._replace(dims=dims, axis=1, block=block, bits=bits)
    if node.op_type == "GatherBlockQuantized":
        weight = weight._replace(axis=_number(node, "quantize_axis", 1), block=block or 128)
        if weight.stored.dtype != TensorProto.UINT8 or not weight.dims or bits < 1:
            return weight
        return weight._replace(dims=(*weight.dims[:-1], weight.dims[-1] * 8 // bits), bits=bits)
    if node.op_type.endswith("Linear"):
        return weight._replace(axis=_number(node, "axis", 1), block=block)
    has_rows = "Conv" in node.op_type or _number(node, "transB", 0)
    return weight._replace(axis=0 if has_rows else -1)


def _later_scale(node: Node, weight: Value) -> Tensor | None:
    """An integer product is multiplied by the scales of its two operands, in their order."""
    value = node.outputs[0] if node.outputs else None
    for _ in range(_LONGEST_CHAIN):
        reader = value.consumers[0] if value and len(value.consumers) == 1 else None
        if not (reader and reader.outputs and is_among(reader, {Trait.CASTS, "Add", "Mul"})):
            break
        factor = next((_origin(each) for each in reader.inputs if each is not value), None)
        if reader.is_op("Mul") and factor and (product := factor.producer) and product.is_op("Mul"):
            scales = [*filter(None, map(_stored, product.inputs))]
            return scales[0 if weight is node.inputs[0] else -1] if scales else None
        value = reader.outputs[0]
    return None


def _gathered_table(gather: Node) -> Weight | None:
    """Quantizers look rows up first, and dequantize only those."""
    readers = gather.outputs[0].consumers if gather.outputs and gather.outputs[0] else []
    after = next((reader for reader in readers if _is_dequantizer(reader)), None)
    weight = after and _weight(after, _operand(gather, 0), 1, 2)
    return weight if weight and weight.scales[0].size == 1 else None


def snr_against(original: Tensor, weight: Weight) -> float | None:
    """In dB. The weight may be reshaped or transposed. None if it has another size, or cannot be read."""
    from onnx_doctor.model.arrays import array, regrouped

    if original.size != weight.size or not original.field or original.dtype not in FLOATS:
        return None
    if not weight.is_readable:
        return None
    dims, rows = weight.dims or (1,), _rows_at_once(weight)
    may_be_transposed = len(dims) > 1 and original.dims == (*dims[:-2], dims[-1], dims[-2])
    ratios = []
    try:
        if original.dims == dims or not may_be_transposed:
            pieces = regrouped(original, rows * math.prod(dims[1:]))
            ratios.append(signal_to_noise(zip(pieces, numbers_of(weight), strict=True)))
        if may_be_transposed and max(ratios, default=0) < _RELATED_DB:
            whole = array(original, widen=True)
            assert whole is not None
            turned = whole.reshape(original.dims).swapaxes(-1, -2)
            slabs = (turned[start : start + rows] for start in range(0, dims[0], rows))
            ratios.append(signal_to_noise(zip(slabs, numbers_of(weight), strict=True)))
    except ValueError:  # NumPy's word for scales or packing that do not fit, which the QNT rules report
        return None
    return max(ratios)


def _rows_at_once(weight: Weight) -> int:
    return max(_PIECE // math.prod(weight.dims[1:]), 1)


def numbers_of(weight: Weight) -> Iterator[Array]:
    """What a readable weight stands for, some rows at a time. Raises `ValueError` if its parts do not fit."""
    import numpy as np

    from onnx_doctor.model.arrays import regrouped

    dims, rows = weight.dims or (1,), _rows_at_once(weight)
    stored_row = (weight.stored.size or 0) // dims[0]
    if not stored_row or min(dims) < 0 or weight.block < 0 or weight.bits not in range(9):
        raise ValueError
    scales = [_parameter(scale, weight) for scale in weight.scales]
    default = np.full((1,) * len(dims), (1 << weight.bits) // 2)
    zero_point = _parameter(weight.zero_point, weight) if weight.zero_point else default
    for start, piece in zip(
        range(0, dims[0], rows), regrouped(weight.stored, rows * stored_row), strict=True
    ):
        count = min(rows, dims[0] - start)
        if weight.bits:
            piece = _unpacked(piece.reshape(count * math.prod(dims[1:-1]), -1), weight.bits)[:, : dims[-1]]
        numbers = piece.reshape(count, *dims[1:])
        if scales:
            scale = math.prod(_spread(each, weight, start, count) for each in scales)
            offset = _spread(zero_point, weight, start, count)
            if weight.rounded_to:
                held = integer_range(weight.rounded_to)
                numbers = np.clip(np.rint(numbers / scale) + offset, held[0], held[-1])
            numbers = (numbers.astype(np.float32) - offset) * scale
        yield numbers


def _parameter(tensor: Tensor, weight: Weight) -> Array:
    """A scale or a zero point with the weight's rank, and an entry for each channel or block."""
    import numpy as np

    from onnx_doctor.model.arrays import array

    dims, numbers = weight.dims or (1,), array(tensor, widen=True)
    assert numbers is not None
    axis, shape = weight.axis % len(dims), [1] * len(dims)
    if weight.block:
        shape = [*dims[:axis], -(dims[axis] // -weight.block), *dims[axis + 1 :]]
        if weight.bits and tensor.dtype == TensorProto.UINT8:
            numbers = _unpacked(numbers.reshape(math.prod(shape[:-1]), -1), weight.bits)[:, : shape[-1]]
    elif (
        len(dims) == 3 and tensor.dims in ((dims[0], dims[2]), (dims[0], 1, dims[2]), dims[:1]) and axis == 2
    ):
        shape = [dims[0], 1, -1]  # for each matrix of a stack
    else:
        shape[axis] = -1
    return numbers.reshape(shape).astype(np.float32)


def _spread(parameter: Array, weight: Weight, start: int, count: int) -> Array:
    """The entries for `count` rows from `start`, so that they broadcast against those rows."""
    import numpy as np

    axis, places = weight.axis % parameter.ndim, np.arange(start, start + count)
    if len(parameter) > 1:
        places = places // weight.block if weight.block and not axis else places
        if places[-1] >= len(parameter):
            raise ValueError
        parameter = parameter[places]
    if weight.block and axis and parameter.shape[axis] > 1:
        return parameter.take(np.arange(weight.dims[axis]) // weight.block, axis)
    return parameter


def _unpacked(rows: Array, bits: int) -> Array:
    """Each byte holds its first element in its low bits."""
    import numpy as np

    if 8 % bits:
        raise ValueError
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    unpacked: Array = (rows.astype(np.uint8)[..., None] >> shifts) & ((1 << bits) - 1)
    return unpacked.reshape(len(rows), -1)
