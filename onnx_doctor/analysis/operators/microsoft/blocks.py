"""ONNX Runtime's operators on weights that are quantized in blocks."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import Dim, Shape, ceil_divide, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import per_output
from onnx_doctor.analysis.operators.microsoft.operands import (
    MICROSOFT,
    float_type,
    int32_operands,
    shared_type,
)
from onnx_doctor.analysis.operators.requirements import any_shape_of, indices_below, positive
from onnx_doctor.analysis.operators.standard.indexing import check_index_range
from onnx_doctor.analysis.operators.standard.linear_algebra import packed_matmul_cost
from onnx_doctor.analysis.operators.standard.quantization import SCALE, ZERO_POINT, fits
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import shape_text, tensor
from onnx_doctor.model.dtypes import INTEGERS


def block_size(op: Op, default: int = 0) -> int:
    size: int = op.attribute("block_size", default)
    if size < 16 or size & (size - 1):
        op.fail(
            FaultKind.INVALID_BLOCK_SIZE, f"has block_size {size}, which must be a power of two from 16 up."
        )
    return size


def _bits(op: Op) -> int:
    bits: int = op.attribute("bits", 4)
    if not 2 <= bits <= 8:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has bits {bits}, which must be 2 to 8.")
    return bits


def _check_stored(op: Op, position: int, wanted: Shape, kind: FaultKind, layout: str) -> None:
    """An operand that the attributes lay out. Older exports store it flat."""
    forms = wanted, (product(wanted),)
    message = f"needs the shape {shape_text(wanted)} for {op.label(position)}, as it has {layout}."
    if any(fits(op.shape(position), form) for form in forms):
        any_shape_of(op, position, forms, message)
    elif not op.faults:
        op.report(kind, message)


def _product_shape(op: Op, inner: int, columns: int) -> Shape | None:
    shape = op.at_least(0, 1)
    op.equal(op.dim(0, -1), inner, f"has weights for {inner} features, but gets {op.label(0)}.")
    return shape and (*shape[:-1], columns)


def _check_groups(op: Op, inner: int, blocks: Dim, size: int) -> None:
    """Weights that were reordered name the block of each feature, with or without those that pad the last."""
    int32_operands(op, 4)
    if not fits(op.shape(4), (blocks * size,)):
        op.expect(4, (inner,))
    indices_below(op, 4, blocks, "blocks")


@operator("MatMulNBits", domain=MICROSOFT)
def matmul_n_bits(op: Op) -> Outputs:
    dtype = float_type(op, 0, 2, 5)
    shared_type(op, [1], [TensorProto.UINT8])
    inner, columns, size, bits = positive(op, "K"), positive(op, "N"), block_size(op), _bits(op)
    shape, blocks = _product_shape(op, inner, columns), ceil_divide(inner, size)
    packed_shape = (columns, blocks, size * bits // 8)
    op.expect(5, (columns,))
    if op.input(1).size == 0:  # stands for a projection that is left out
        op.expect(1, [0 if op.dim(1, axis) == 0 else each for axis, each in enumerate(packed_shape)])
        return tensor(shape, dtype)
    _check_groups(op, inner, blocks, size)
    layout = f"K {inner}, N {columns}, block_size {size} and bits {bits}"
    if not op.attribute("weight_prepacked", 0):
        _check_stored(op, 1, packed_shape, FaultKind.PACKED_WEIGHT_MISMATCH, layout)
        _check_stored(op, 2, (columns, blocks), SCALE, layout)
        if zero_type := op.input(3).dtype:
            packed = ceil_divide(blocks * bits, 8) if zero_type == TensorProto.UINT8 else blocks
            _check_stored(op, 3, (columns, packed), ZERO_POINT, layout)
    return tensor(shape, dtype)


cost("MatMulNBits", domain=MICROSOFT)(packed_matmul_cost(5))


@operator("MatMulBnb4", domain=MICROSOFT)
def matmul_bnb4(op: Op) -> Outputs:
    dtype = float_type(op, 0, 2)
    shared_type(op, [1], [TensorProto.UINT8])
    inner, columns, size = positive(op, "K"), positive(op, "N"), block_size(op)
    if size > 256:
        op.fail(FaultKind.INVALID_BLOCK_SIZE, f"has block_size {size}, which must be at most 256.")
    if (kind := op.attribute("quant_type", 0)) not in (0, 1):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE, f"has quant_type {kind}, which must be 0 (FP4) or 1 (NF4)."
        )
    shape = _product_shape(op, *(inner, columns)[:: 1 if op.attribute("transB", 1) else -1])
    for position, per_entry, fault in ((1, 2, FaultKind.PACKED_WEIGHT_MISMATCH), (2, size, SCALE)):
        needed, count = -(inner * columns // -per_entry), op.input(position).size
        if isinstance(count, int) and count != needed and not op.faults:
            message = (
                f"needs {needed} elements in {op.label(position)}, "
                f"as it has K {inner}, N {columns} and block_size {size}."
            )
            op.report(fault, message, certain=count < needed)
    return tensor(shape, dtype)


cost("MatMulBnb4", domain=MICROSOFT)(packed_matmul_cost())


def _elements_per_byte(op: Op, gathered: int, blocked: int) -> int:
    """A table of uint8 is packed along its last axis, which its blocks must then follow."""
    if (bits := op.attribute("bits", 4)) not in (2, 4, 8):
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has bits {bits}, which must be 2, 4 or 8.")
    if gathered or blocked + 1 != op.input(0).rank:
        message = (
            f"has gather_axis {gathered} and quantize_axis {blocked}, "
            f"but needs the first and the last axis of the uint8 table {op.label(0)}."
        )
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
    return 8 // int(bits)


@operator("GatherBlockQuantized", domain=MICROSOFT)
def gather_block_quantized(op: Op) -> Outputs:
    dtype, data, indices = float_type(op, 2), op.at_least(0, 2), op.shape(1)
    shared_type(op, (0, 3))
    shared_type(op, [1], [TensorProto.INT32, TensorProto.INT64])
    stored = op.input(0).dtype
    if data is None or not stored:
        return tensor(None, dtype)
    gathered = op.axis(op.attribute("gather_axis", 0), len(data), "gather_axis")
    blocked = op.axis(op.attribute("quantize_axis", 1), len(data), "quantize_axis")
    per_byte = _elements_per_byte(op, gathered, blocked) if stored == TensorProto.UINT8 else 1
    data = (*data[:-1], data[-1] * per_byte)
    check_index_range(op, gathered)
    op.soften(Cause.COUNT)  # the kernel gives zeros for an index out of range
    if stored in INTEGERS:
        size = block_size(op, 128)
        wanted = (*data[:blocked], ceil_divide(data[blocked], size), *data[blocked + 1 :])
        if not fits(op.shape(2), wanted):
            op.report(
                SCALE,
                f"needs the shape {shape_text(wanted)} for the scale {op.label(2)}, "
                f"as it has block_size {size}.",
            )
        else:
            op.expect(3, (*wanted[:-1], ceil_divide(wanted[-1], per_byte)), ZERO_POINT)
    return tensor(None if indices is None else (*data[:gathered], *indices, *data[gathered + 1 :]), dtype)


cost("GatherBlockQuantized", domain=MICROSOFT)(per_output(2))


# These have no inference of their own.
cost("MatMulFpQ4", "MatMulPacked", domain=MICROSOFT)(packed_matmul_cost())
cost("MatMulBlockQuantizedFp8Weight", domain=MICROSOFT)(packed_matmul_cost(4))
cost("MatMulBlockQuantizedFp4Weight", domain=MICROSOFT)(packed_matmul_cost(5))
