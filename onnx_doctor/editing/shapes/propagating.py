"""Bringing a model's declarations in line with new sizes of its inputs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import repeat

from onnx import TensorShapeProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, named_dim
from onnx_doctor.analysis.algebra.parsing import meaning_of, names_in, with_names
from onnx_doctor.analysis.inference.declarable import after_empty_stacks
from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.usage import downstream
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.editing.shapes.axis_names import expressions_among, spell, symbols_among
from onnx_doctor.editing.shapes.declarations import drop_false_sizes
from onnx_doctor.model.index import Declaration, Model, Value
from onnx_doctor.model.types import Size, read_type
from onnx_doctor.text.escaping import valid_unicode
from onnx_doctor.text.wording import decode


def set_size(dim: TensorShapeProto.Dimension, size: Size) -> None:
    if isinstance(size, int):
        dim.dim_value = size
    elif size:
        dim.dim_param = valid_unicode(size)
    else:
        dim.ClearField("value")


def _entries(model: Model, *, inputs: bool = False) -> Iterator[Declaration]:
    for graph in model.graphs:
        yield from graph.inputs if inputs or not graph.is_main else ()
        yield from (*graph.outputs, *graph.value_info)


def _axes(entry: Declaration) -> list[TensorShapeProto.Dimension]:
    return read_type(entry.proto.type).innermost.dimensions if entry.proto else []


def forget_unproved(model: Model, fixed: Collection[str]) -> None:
    """Clear what could mislead a runtime once a shape is complete, since it then folds `Shape`.

    That is a stale shape, which it may have set aside so far. And of a value that is read, it is a number or
    a name of the input axes `fixed`, on an axis that may have another size.
    """
    analysis = Analysis(reading(model, use_defaults=False), [])
    drop_false_sizes(analysis)
    stacked = after_empty_stacks(model)
    for entry in _entries(model):
        if entry.value in stacked and all(dim.dim_value > 0 for dim in _axes(entry)):
            continue  # it is complete already, and may be all that the runtime knows of an empty stack
        if entry.value and entry.graph.root.is_main and (entry.value.consumers or not entry.graph.is_main):
            shape = _innermost(analysis.info(entry.value)).shape
            for dim, size in zip(_axes(entry), shape or repeat(UNKNOWN), strict=False):
                name = decode(dim.dim_param)
                if size is UNKNOWN and (not name or any(each in fixed for each in (name, *names_in(name)))):
                    dim.ClearField("value")


def forget_sizes(model: Model, freed: Iterable[Value | None]) -> None:
    """Clear the numbers that are declared for what follows from those inputs. Any may be the old size."""
    following = downstream(freed)
    for entry in _entries(model):
        if (entry.value or entry.graph.find(entry.name)) in following:
            for dim in _axes(entry):
                dim.ClearField("dim_value")


def replace_names(model: Model, successors: Mapping[str, Size], *, in_inputs: bool = True) -> None:
    """Also inside expressions. A function's declarations may not hold in each call, and get no number."""
    if not successors:
        return
    named = [
        (entry, dim) for entry in _entries(model, inputs=in_inputs) for dim in _axes(entry) if dim.dim_param
    ]
    names = {decode(dim.dim_param) for _, dim in named}
    new = {name: _evaluated(name, successors) for name in expressions_among(names)} | dict(successors)
    for entry, dim in named:
        if (size := new.get(name := decode(dim.dim_param), name)) != name:
            set_size(dim, None if isinstance(size, int) and not entry.graph.root.is_main else size)


def _evaluated(expression: str, successors: Mapping[str, Size]) -> Size:
    sizes = {name: successors[name] for name in symbols_among(set(), {expression}) & successors.keys()}
    if not sizes:
        return expression
    if None in sizes.values():
        return None
    known = {name: size if isinstance(size, int) else named_dim(str(size)) for name, size in sizes.items()}
    if isinstance(number := meaning_of(expression, known), int):
        return number if number >= 0 else None
    text = with_names(expression, {name: str(size) for name, size in sizes.items()})
    return text if symbols_among(set(), {text}) else None


def write_inferred(model: Model) -> None:
    """Numbers replace what is declared. Names and expressions only replace numbers, and fill gaps."""
    facts = InvariantFacts(model)
    for entry in _entries(model):
        value = entry.value or entry.graph.find(entry.name)
        shape = _innermost(facts.info(value)).shape
        if shape is not None and entry.role == "output" and entry.graph.is_main:
            _declare_rank(entry, len(shape))
        axes = _axes(entry)
        if shape is None or len(shape) != len(axes) or not entry.graph.root.is_main:
            continue
        for dim, size in zip(axes, shape, strict=True):
            if isinstance(size, int) or (size is not UNKNOWN and not dim.dim_param):
                set_size(dim, spell(size))


def _declare_rank(entry: Declaration, rank: int) -> None:
    """For a tensor that has no shape."""
    assert entry.proto
    declared = entry.proto.type
    if declared.HasField("tensor_type") and not declared.tensor_type.HasField("shape"):
        declared.tensor_type.shape.CopyFrom(TensorShapeProto(dim=[{}] * rank))


def _innermost(info: Info) -> Info:
    return _innermost(info.element) if info.element else info
