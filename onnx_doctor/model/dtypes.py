"""Element types: their names, widths and storage."""

from typing import NamedTuple

from onnx import TensorProto


class DType(NamedTuple):
    bits: int
    field: str
    """The typed field of `TensorProto` that holds such elements when `raw_data` does not."""
    struct_code: str = ""
    ir_version: int = 1
    """The first IR version that has the type."""


DTYPES: dict[int, DType] = {
    TensorProto.FLOAT: DType(32, "float_data", "f"),
    TensorProto.UINT8: DType(8, "int32_data", "B"),
    TensorProto.INT8: DType(8, "int32_data", "b"),
    TensorProto.UINT16: DType(16, "int32_data", "H"),
    TensorProto.INT16: DType(16, "int32_data", "h"),
    TensorProto.INT32: DType(32, "int32_data", "i"),
    TensorProto.INT64: DType(64, "int64_data", "q"),
    TensorProto.STRING: DType(0, "string_data"),
    TensorProto.BOOL: DType(8, "int32_data", "?"),
    TensorProto.FLOAT16: DType(16, "int32_data", "e"),
    TensorProto.DOUBLE: DType(64, "double_data", "d"),
    TensorProto.UINT32: DType(32, "uint64_data", "I"),
    TensorProto.UINT64: DType(64, "uint64_data", "Q"),
    TensorProto.COMPLEX64: DType(64, "float_data"),
    TensorProto.COMPLEX128: DType(128, "double_data"),
    TensorProto.BFLOAT16: DType(16, "int32_data", ir_version=4),
    TensorProto.FLOAT8E4M3FN: DType(8, "int32_data", ir_version=9),
    TensorProto.FLOAT8E4M3FNUZ: DType(8, "int32_data", ir_version=9),
    TensorProto.FLOAT8E5M2: DType(8, "int32_data", ir_version=9),
    TensorProto.FLOAT8E5M2FNUZ: DType(8, "int32_data", ir_version=9),
    TensorProto.UINT4: DType(4, "int32_data", ir_version=10),
    TensorProto.INT4: DType(4, "int32_data", ir_version=10),
    TensorProto.FLOAT4E2M1: DType(4, "int32_data", ir_version=11),
    TensorProto.FLOAT8E8M0: DType(8, "int32_data", ir_version=12),
    TensorProto.UINT2: DType(2, "int32_data", ir_version=13),
    TensorProto.INT2: DType(2, "int32_data", ir_version=13),
    TensorProto.FLOAT6E2M3: DType(6, "int32_data", ir_version=14),
    TensorProto.FLOAT6E3M2: DType(6, "int32_data", ir_version=14),
}

ONNX_NAMES: dict[int, str] = {number: name for name, number in TensorProto.DataType.items()}
INTEGERS = frozenset(dtype for dtype, name in ONNX_NAMES.items() if "INT" in name)
FLOATS = frozenset(dtype for dtype, name in ONNX_NAMES.items() if "FLOAT" in name or name == "DOUBLE")
COMPLEX = frozenset({TensorProto.COMPLEX64, TensorProto.COMPLEX128})


def dtype_name(dtype: int) -> str:
    """The name in messages: `float32`, `int64`, `bfloat16`."""
    name = ONNX_NAMES.get(dtype, f"dtype {dtype}").lower()
    return {"float": "float32", "double": "float64"}.get(name, name)


def packed_bytes(dtype: int, count: int) -> int | None:
    """The bytes that `count` elements take in `raw_data`; None for strings and unknown types."""
    bits = DTYPES[dtype].bits if dtype in DTYPES else 0
    return (count * bits + 7) // 8 if bits else None


def integer_range(dtype: int) -> range:
    """The values of an integer type."""
    bits = DTYPES[dtype].bits
    if ONNX_NAMES[dtype].startswith("U"):
        return range(1 << bits)
    return range(-(1 << bits - 1), 1 << bits - 1)
