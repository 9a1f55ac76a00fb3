"""The `TYPE` rules: operands against type constraints, and declared types against inferred ones."""

from collections.abc import Callable, Iterator
from functools import partial

from onnx import TensorProto

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.structure.half_casts import half_casts
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.shapes.declarations import redeclare
from onnx_doctor.lint.checks import check, faults, finding_for
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, FLOATS, INTEGERS, dtype_name
from onnx_doctor.model.index import Function, Node
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import quote

_MOST_ELEMENTS = 1 << 22  # the copy is made in memory
_NUMPY = " NumPy makes float64 unless it is told otherwise."


@check("operand-type-not-allowed", on=faults(FaultKind.OPERAND_TYPE_NOT_ALLOWED))
@check("operand-types-differ", on=faults(FaultKind.OPERAND_TYPES_DIFFER))
def mistyped_operand(fault: Fault, context: Context) -> Iterator[Finding]:
    cure = fault.suggestion or _cure(fault, context)
    yield finding_for(fault)._replace(suggestion=cure, fix=_casting_fix(fault))


def _cure(fault: Fault, context: Context) -> str | None:
    operands = {value: context.analysis.info(value).dtype for value in fault.node.inputs if value}
    if fault.casts:
        position, dtype = next(iter(fault.casts.items()))
        stored = fault.node.inputs[position]
        name, wanted = quote(fault.node.input_names[position]), dtype_name(dtype)
        cure = f"Store {name} as {wanted}." if stored and stored.constant else f"Cast {name} to {wanted}."
        return cure + _NUMPY * (stored is not None and operands[stored] == TensorProto.DOUBLE)
    if fault.kind == FaultKind.OPERAND_TYPES_DIFFER:
        doubled = next((value for value, dtype in operands.items() if dtype == TensorProto.DOUBLE), None)
        if doubled and TensorProto.FLOAT in operands.values():
            return f"Cast {quote(doubled.name)} to float32.{_NUMPY}"
    return None


def _casting_fix(fault: Fault) -> Callable[[Editor], None] | None:
    node, wanted = fault.subject, fault.casts
    if not isinstance(node, Node) or not wanted or isinstance(node.graph.root, Function):
        return None  # another call of a function may need the constant as it is
    casts = {}
    for position, dtype in wanted.items():
        value = node.inputs[position]
        stored = value.constant if value and not value.is_input else None
        if stored is None or not _survives(stored, dtype):
            return None
        casts[position] = (stored, dtype)
    return partial(_cast_constants, node, casts) if casts else None


def _survives(stored: Tensor, dtype: int) -> bool:
    """Whether every element keeps its value, but for a float's rounding."""
    numeric = {each for each in FLOATS | INTEGERS if DTYPES[each].bits >= 16 or DTYPES[each].struct_code}
    if not {stored.dtype, dtype} <= numeric or stored.field is None or (stored.size or 0) > _MOST_ELEMENTS:
        return False
    import numpy as np
    from onnx.helper import tensor_dtype_to_np_dtype

    from onnx_doctor.model.arrays import chunks

    with np.errstate(all="ignore"):
        for chunk in chunks(stored, widen=True):
            back = chunk.astype(tensor_dtype_to_np_dtype(dtype)).astype(chunk.dtype)
            if not (stored.dtype in FLOATS and dtype in FLOATS):
                if (back != chunk).any() or (chunk.astype(tensor_dtype_to_np_dtype(dtype)) != chunk).any():
                    return False
            # One tiny weight among many may round to zero, but a lone epsilon must not.
            elif (np.isinf(back) != np.isinf(chunk)).any() or (chunk.any() and not back.any()):
                return False
    return True


def _cast_constants(node: Node, casts: dict[int, tuple[Tensor, int]], editor: Editor) -> None:
    """Give the node a converted copy, since others may read the original."""
    from onnx import helper, numpy_helper

    from onnx_doctor.model.arrays import array

    for position, (stored, dtype) in casts.items():
        elements = array(stored, widen=True)
        assert elements is not None
        name = editor.fresh_name(f"{node.input_names[position]}_{TensorProto.DataType.Name(dtype).lower()}")
        converted = elements.astype(helper.tensor_dtype_to_np_dtype(dtype)).reshape(stored.dims)
        editor.add_constant(node.graph, name, numpy_helper.from_array(converted), before=node)
        editor.set_input(node, position, name)


@check("half-converted-cast", on=faults(FaultKind.HALF_CONVERTED_CAST))
def half_converted_cast(fault: Fault, context: Context) -> Iterator[Finding]:
    node, (source, *_), (result, *_) = fault.node, fault.node.inputs or [None], fault.node.outputs
    assert result
    cast = half_casts(context.model)[result]

    def retarget(editor: Editor) -> None:
        node.attributes["to"].proto.i = cast.dtype

    def bypass(editor: Editor) -> None:
        assert source
        for reader in result.consumers:
            for position in (at for at, value in enumerate(reader.inputs) if value is result):
                editor.set_input(reader, position, source.name)

    yield finding_for(fault)._replace(fix=bypass if cast.is_for_output else retarget)


@check("declared-type-mismatch", on=faults(FaultKind.DECLARED_TYPE_MISMATCH))
def declared_type_mismatch(fault: Fault) -> Iterator[Finding]:
    entry, inferred = fault.declaration, fault.inferred
    assert entry
    finding, proto = finding_for(fault), entry.proto
    is_interface = entry.graph.is_main and entry.role != "value_info"
    if proto and inferred and inferred.type_string and not is_interface and not fault.calls:
        finding = finding._replace(fix=lambda editor: redeclare(proto.type, inferred.without_shape()))
    yield finding
