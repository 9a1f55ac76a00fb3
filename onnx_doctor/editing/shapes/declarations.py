"""Changing the types and shapes that a model declares."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from onnx import TensorShapeProto, TypeProto, ValueInfoProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, plain, symbol_name
from onnx_doctor.analysis.inference.declarable import after_empty_stacks, declarable_facts
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.analysis.value_facts import Info, either, from_proto, shapes_clash, to_proto
from onnx_doctor.editing.editor import Editor
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Declaration, Model, Value
from onnx_doctor.model.types import read_type
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import counted


def redeclare(declared: TypeProto, inferred: Info) -> None:
    """Make `declared` say what was inferred. Its denotations stay, and its names where those hold."""
    fresh = to_proto(inferred, _spell)
    field = fresh.WhichOneof("value")
    if field is None:
        return
    if field != "tensor_type" or declared.WhichOneof("value") != field:
        getattr(declared, field).CopyFrom(getattr(fresh, field))
        return
    old, new = declared.tensor_type, fresh.tensor_type
    old.elem_type = new.elem_type or old.elem_type
    if inferred.shape is None:
        return
    if not old.HasField("shape") or len(old.shape.dim) != len(new.shape.dim):
        old.shape.CopyFrom(new.shape)
        return
    for dim, real, size in zip(old.shape.dim, new.shape.dim, inferred.shape, strict=True):
        if real.HasField("dim_value") and not dim.dim_param:
            dim.dim_value = real.dim_value
        elif dim.HasField("dim_value") and not isinstance(size, int) and size.symbols:
            dim.ClearField("value")
            dim.MergeFrom(real)


class DeclarationFix(NamedTuple):
    fix: Callable[[object], None]
    is_unsafe: bool


def declaration_fix(wanted: Sequence[tuple[Declaration, Info]]) -> DeclarationFix:
    """A safe fix for as much of this as is proved. If nothing is, an unsafe one that writes it all."""
    declarable = [(entry, info) for entry, inferred in wanted if (info := _declarable(entry, inferred))]

    def fix(editor: object) -> None:
        for entry, info in declarable or wanted:
            assert entry.proto
            redeclare(entry.proto.type, info)

    return DeclarationFix(fix, is_unsafe=not declarable)


def _declarable(entry: Declaration, inferred: Info) -> Info | None:
    """What can be written into the entry without a change to any result, if that says something new."""
    assert entry.proto
    facts = declarable_facts(entry.graph.model)
    info = facts.info(entry.value)
    if entry.value in facts.unsafe_to_declare or (
        entry.value in facts.disputed and str(info) != str(inferred)
    ):
        return None
    is_read = entry.value and (entry.value.consumers or not entry.graph.is_main)
    if is_read and not isinstance(info.size, int) and entry.value in facts.after_doubtful_size:
        return None
    result = TypeProto()
    result.CopyFrom(entry.proto.type)
    redeclare(result, info := _with_type_of(inferred, info))
    return None if result == entry.proto.type or _changes_rank_of_port(entry, result) else info


def _changes_rank_of_port(entry: Declaration, result: TypeProto) -> bool:
    """Callers rely on it, and it may be the only sign of a fault such as an accidental broadcast."""
    assert entry.proto
    old, new = (read_type(each).innermost.shape for each in (entry.proto.type, result))
    is_port = entry.graph.is_main and entry.role != "value_info"
    return is_port and old is not None and len(old) != len(new or ())


def _with_type_of(typed: Info, shaped: Info) -> Info:
    return shaped._replace(dtype=typed.dtype) if shaped.kind == typed.kind else typed.without_shape()


def clear_misleading_shapes(model: Model) -> tuple[Model, list[str]]:
    """For an edit after which the runtime may believe a false declaration that it had set aside."""
    if model.is_bare or not any(map(_is_built_on, _declarations(model))):
        return model, []
    analysis = Analysis(reading(model), [])
    stacked = after_empty_stacks(model)
    count = drop_false_sizes(analysis, lambda entry: _is_built_on(entry) and entry.value not in stacked)
    if count := count + drop_false_names(analysis, in_outputs=False):
        return reindex(model), [f"Cleared what may be false from {counted(count, 'declared shape')}."]
    return model, []


def _declarations(model: Model) -> Iterator[Declaration]:
    for graph in model.main_scopes:
        yield from (*graph.inputs, *graph.outputs, *graph.value_info)


def _is_built_on(entry: Declaration) -> bool:
    """All are, but the model's inputs, which are what they declare, and those outputs that no node reads."""
    if entry.role == "value_info" or not entry.graph.is_main:
        return True
    return entry.role == "output" and bool(entry.value and entry.value.consumers)


def drop_false_sizes(analysis: Analysis, among: Callable[[Declaration], bool] | None = None) -> int:
    """Clear the stale sizes of all values but the inputs. Returns how many entries had some."""
    entries = [
        (entry.value, entry.proto.type, real)
        for entry in filter(among, _declarations(analysis.model))
        if entry.proto and entry.value and not (entry.value.graph.is_main and entry.value.is_input)
        if (real := analysis.info(entry.value).shape) is not None
    ]
    stale = [value for value, declared, real in entries if _drop_false_sizes(declared, real)]
    # A false shape may have made the runtime set aside those that follow from it. It would now believe them.
    following = downstream(stale)
    return len(stale) + sum(
        drop_unproved_sizes(declared, real) for value, declared, real in entries if value in following
    )


def _drop_false_sizes(declared: TypeProto, real: Shape) -> bool:
    if not declared.tensor_type.HasField("shape"):
        return False
    dims = declared.tensor_type.shape.dim
    if len(dims) != len(real):
        declared.tensor_type.shape.CopyFrom(TensorShapeProto(dim=[{}] * len(real)))
        return True
    is_false = any(
        _is_fixed(dim) and size not in (dim.dim_value, UNKNOWN) for dim, size in zip(dims, real, strict=True)
    )
    # A runtime sets a false shape aside as a whole. With only its false sizes gone, it believes the rest.
    return is_false and drop_unproved_sizes(declared, real)


def drop_unproved_sizes(declared: TypeProto, real: Shape | None) -> bool:
    pairs = zip(declared.tensor_type.shape.dim, chain(real or (), repeat(UNKNOWN)), strict=False)
    unproved = [dim for dim, size in pairs if _is_fixed(dim) and dim.dim_value != size]
    for dim in unproved:
        dim.ClearField("value")
    return bool(unproved)


def _is_fixed(dim: TensorShapeProto.Dimension) -> bool:
    return dim.HasField("dim_value") and dim.dim_value >= 0


def hand_over(value: Value, real: Shape | None, taken: Shape | None) -> None:
    """Let the declarations of a value say what those of the input that it replaces said, as far as is proved.

    Its new readers then see no fixed size that is in doubt, and do not lose one that they had.
    """
    for entry in value.declarations if taken is not None else ():
        if not entry.proto or entry.graph is not value.graph or not entry.proto.type.HasField("tensor_type"):
            continue
        declared = entry.proto.type.tensor_type
        if not declared.HasField("shape") and real is not None:
            declared.shape.CopyFrom(TensorShapeProto(dim=[{}] * len(real)))
        sizes = zip(declared.shape.dim, real or repeat(UNKNOWN), taken or (), strict=False)
        for dim, size, wanted in sizes:
            if isinstance(size, int) and size == wanted and not dim.dim_param:
                dim.dim_value = size
            elif _is_fixed(dim) and dim.dim_value not in (size, wanted):
                dim.ClearField("value")


def retire_output(editor: Editor, port: Declaration, inferred: Info, name: str) -> None:
    """For an output that becomes the inner value `name`.

    The port may have overruled a stale `value_info`, or what follows from a stale shape. So its readers
    get the sizes of it that are proved, and nothing else. After an empty stack they keep all that they had.
    """
    assert port.proto
    if port.value is None or port.value.producer is None:
        return
    for entry in port.value.declarations:
        if entry.role == "value_info":
            editor.remove_declaration(entry)
    said, model = from_proto(port.proto.type), port.graph.model
    is_stacked = not model.is_bare and port.value in after_empty_stacks(model)
    stays = is_stacked and isinstance(said.size, int) and not shapes_clash(said, inferred)
    proved = said if stays else either(said, inferred)
    if port.value.consumers and proved.shape is not None:
        kept = to_proto(proved, lambda size: size if isinstance(size, int) else None)
        editor.add(port.graph.proto.value_info, ValueInfoProto(name=valid_unicode(name), type=kept))


def inner_named_axes(model: Model) -> list[tuple[Value, Sequence[TensorShapeProto.Dimension]]]:
    """The declared shapes with a named axis, apart from the model's inputs and its unread outputs."""
    return [
        (entry.value, axes)
        for entry in filter(_is_built_on, _declarations(model))
        if entry.value and entry.proto
        for axes in [entry.proto.type.tensor_type.shape.dim]
        if any(axis.dim_param for axis in axes)
    ]


def drop_false_names(analysis: Analysis, *, in_outputs: bool = True) -> int:
    """Clear an input axis's name from each inner axis that may have another size. Returns how many entries.

    ONNX Runtime gives one buffer to values that are declared alike, and fails if they then differ. An output
    has a buffer of its own for as long as it stays one.
    """
    count = 0
    for value, axes in inner_named_axes(analysis.model):
        if not in_outputs and value.graph.is_main and value.is_output:
            continue
        real = analysis.info(value).shape or ()
        false = [
            axis
            for axis, size in (zip(axes, real, strict=True) if len(axes) == len(real) else ())
            if axis.dim_param in analysis.axes and not symbol_name(size)
        ]
        for axis in false:
            axis.ClearField("value")
        count += bool(false)
    return count


def insert_axis(declared: TypeProto, axis: int) -> None:
    """Add an axis of 1 to a tensor's shape, if it has one."""
    if declared.tensor_type.HasField("shape"):
        dims = declared.tensor_type.shape.dim
        dims.insert(axis % (len(dims) + 1), TensorShapeProto.Dimension(dim_value=1))


def _spell(dim: Dim) -> int | str | None:
    """An expression is left unnamed: other tools would take its text for a symbol of its own."""
    return plain(dim) if isinstance(dim, int) or symbol_name(dim) else None
