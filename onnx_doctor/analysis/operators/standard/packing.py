"""Operators that reinterpret or pack bits."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import Dim, ceil_divide, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import is_newer_than_onnx
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_output
from onnx_doctor.analysis.operators.requirements import length_operand, positive
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.text.wording import quote

_WORD_BITS: dict[int, int] = {TensorProto.UINT8: 8, TensorProto.UINT32: 32}
_BLOCK_BYTES = {
    32: {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18, "mxfp4": 17},
    64: {"nvfp4": 36, "q2_0": 18},
    128: {"q1_0": 18},
    256: {
        "q2_k": 84,
        "q3_k": 110,
        "q4_k": 144,
        "q5_k": 176,
        "q6_k": 210,
        "q8_k": 292,
        "tq1_0": 54,
        "tq2_0": 66,
    }
    | {"iq1_s": 50, "iq1_m": 56, "iq2_xxs": 66, "iq2_xs": 74, "iq2_s": 82}
    | {"iq3_xxs": 98, "iq3_s": 110, "iq4_xs": 136},
}
FORMATS = {
    f"gguf:{name}": (elements, size)
    for elements, sizes in _BLOCK_BYTES.items()
    for name, size in sizes.items()
}
"""The elements and the bytes in a block of each format."""


def _words(op: Op, codes: Dim, word_bits: int) -> Dim:
    """The storage words that hold so many codes."""
    given = [name for name in ("bits", "radix", "group_size") if name in op.attributes]
    if given == ["bits"]:
        if not 1 <= (bits := op.attribute("bits", 0)) <= 8:
            op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has bits {bits}, which must be 1 to 8.")
        return ceil_divide(codes * bits, word_bits)
    if given != ["radix", "group_size"]:
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, "needs either 'bits', or both 'radix' and 'group_size'.")
    radix, group = op.attribute("radix", 0), positive(op, "group_size")
    if not 2 <= radix <= 256:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has radix {radix}, which must be 2 to 256.")
    if group > 62 or radix**group >= 2**63:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has groups of {group} codes in radix {radix}, which overflow int64.",
        )
    return ceil_divide(ceil_divide(codes, group) * (radix**group - 1).bit_length(), word_bits)


@operator("Pack", traits=[])
def pack(op: Op) -> Outputs:
    storage = op.attribute("output_type", 0)
    if storage not in _WORD_BITS:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has output_type {storage}, which must be 2 (uint8) or 12 (uint32).",
        )
    if (shape := op.at_least("X", 1)) is None:
        return None
    axis = op.axis(op.attribute("axis", -1), len(shape))
    return *shape[:axis], _words(op, shape[axis], _WORD_BITS[storage]), *shape[axis + 1 :]


@operator("Unpack", traits=[])
def unpack(op: Op) -> Outputs:
    op.ranked("count", 0)
    count = length_operand(op, "count", "count", 0)
    if (shape := op.at_least("X", 1)) is None:
        return None
    axis = op.axis(op.attribute("axis", -1), len(shape))
    if word_bits := _WORD_BITS.get(op.input("X").dtype):
        words = _words(op, count, word_bits)
        op.equal(
            shape[axis], words, f"needs {words} words for {count} codes on axis {axis} of {op.label('X')}."
        )
    return *shape[:axis], count, *shape[axis + 1 :]


@operator("DequantizePacked", traits=[])
def dequantize_packed(op: Op) -> Outputs:
    name, shape = op.attribute("format", ""), tuple(op.attribute("shape", []))
    if not shape or min(shape) < 0:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has the shape {shape_text(shape)}, but needs sizes of 0 or more.",
        )
    if name not in FORMATS:
        message = f"has the unknown format {quote(name)}."
        op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, certain=not is_newer_than_onnx(op))
        return shape
    elements, size = FORMATS[name]
    if shape[-1] % elements:
        message = f"has the shape {shape_text(shape)}, but {quote(name)} needs rows in blocks of {elements}."
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
    needed = product(shape) // elements * size
    message = f"needs {needed} bytes for {shape_text(shape)} in {quote(name)}, but has {op.label('x')}."
    op.equal(op.ranked("x", 1)[0], needed, message, FaultKind.ELEMENT_COUNT_MISMATCH)
    return shape


cost("DequantizePacked")(per_output(2))


@operator("BitCast", traits=[])
def bit_cast(op: Op) -> Outputs:
    source, target = op.input(0).dtype, op.attribute("to", 0)
    if source in DTYPES and target in DTYPES and DTYPES[source].bits != DTYPES[target].bits:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"cannot read {op.name(0)}, which is {dtype_name(source)}, as {dtype_name(target)}: "
            f"{DTYPES[source].bits} bits against {DTYPES[target].bits}.",
        )
    return op.shape(0)


cost("BitCast", "Pack", "Unpack")(no_arithmetic)
