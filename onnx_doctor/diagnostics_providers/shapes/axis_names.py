"""Names and negative sizes of declared axes, which mislead the model's callers."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from onnx import TensorShapeProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.algebra.input_axes import is_generated, is_named_batch
from onnx_doctor.analysis.inference.declarations import NEGATIVE_VARINT
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Kinds, Trait, is_among
from onnx_doctor.analysis.structure.data_flow import destinations, is_fed
from onnx_doctor.analysis.value_facts import from_proto, shape_text
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, main_graph, scopes, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Declaration, Graph, Model
from onnx_doctor.model.types import read_type
from onnx_doctor.text.wording import quote

_ALIGNING: Kinds = {Trait.ELEMENTWISE, "Expand", "Concat"}


def _declared(port: Declaration) -> Shape:
    return (port.proto and from_proto(port.proto.type).shape) or ()


def _fed(graph: Graph) -> dict[Declaration, Shape]:
    return {port: _declared(port) for port in graph.inputs if port.value and is_fed(port.value)}


@check("dynamic-output-of-static-input", on=main_graph)
def dynamic_output_of_static_input(graph: Graph, context: Context) -> Iterator[Finding]:
    """One finding per name."""
    inputs = _fed(graph)
    told = {size for shape in inputs.values() for size in shape}
    is_static = all(isinstance(size, int) for size in told)
    for port in graph.outputs:
        declared, real = _declared(port), context.analysis.info(port.value).shape or ()
        for axis, (said, size) in enumerate(zip(declared, real, strict=False)):
            name = dims.symbol_name(said)
            if not name or said in told or is_generated(name) or not isinstance(size, int):
                continue
            if len(declared) != len(real) or not (is_static or is_named_batch(name)):
                continue
            if cause := next(
                (each for each, shape in inputs.items() if shape[axis : axis + 1] == (size,)), None
            ):
                told.add(said)
                message = (
                    f"Axis {axis} of output {quote(port.name)} is declared dynamic, as {quote(name)}, but is "
                    f"always {size}: the input {quote(cause.name)} is fixed at {shape_text(inputs[cause])}."
                )
                suggestion = (
                    f"Make axis {axis} of {quote(cause.name)} dynamic too, or declare the output static."
                )
                yield Finding(port, message, suggestion, has_source=False)


def swapped_names(context: Context) -> list[tuple[Declaration, Declaration, Dim, Dim, Op]]:
    """An input, an earlier one with two of its names in the other order, those, and a node pairing them."""
    found = []
    orders: dict[tuple[Dim, Dim], Declaration] = {}
    for port in _fed(context.model.graph):
        named = [size for size in context.analysis.info(port.value).shape or () if dims.symbol_name(size)]
        for a, b in combinations(dict.fromkeys(named), 2):
            if (
                (a, b) not in orders
                and (other := orders.get((b, a)))
                and (op := _pairing(port, a, b, context))
            ):
                found.append((port, other, a, b, op))
            orders.setdefault((a, b), port)
    return found


def _pairing(port: Declaration, a: Dim, b: Dim, context: Context) -> Op | None:
    """The first node after the input that lines up an axis of size `a` with one of size `b`."""
    for value in destinations([port.value]):
        node = value.producer
        for op in context.analysis.ops(node) if node and is_among(node, _ALIGNING) else ():
            shapes = [op.shape(at) or () for at in range(len(op.inputs))]
            if op.node.op_type == "Expand":
                shapes[1:] = [op.data(1) or ()]
            joined = op.attribute("axis") if op.node.op_type == "Concat" else None
            rank = max(map(len, shapes))
            for axis in range(-rank, 0):
                sizes = {shape[axis] if -axis <= len(shape) else UNKNOWN for shape in shapes}
                if {a, b} <= sizes and joined not in (axis, axis + rank):
                    return op
    return None


@check("swapped-axis-names", on=whole_model)
def swapped_axis_names(model: Model, context: Context) -> Iterator[Finding]:
    for port, other, a, b, op in context.shared(swapped_names):
        if is_named_batch(str(a)):  # a batch usually comes first, so the other input is the odd one
            port, other = other, port
        own, others = (shape_text(_declared(each)) for each in (port, other))
        message = (
            f"Input {quote(port.name)} is declared {own} and {quote(other.name)} {others}, "
            f"but {op.node.label} lines them up as if {a} and {b} were in the same order in both."
        )
        suggestion = (
            f"Swap the two names of {quote(port.name)} in dynamic_axes, or transpose it in the model."
        )
        yield Finding(port, message, suggestion)


@check("negative-dimension", on=scopes)
def negative_dimension(graph: Graph) -> Iterator[Finding]:
    """Each port is a finding of its own. A graph's `value_info` entries are one."""
    inner = []
    for entry in (*graph.inputs, *graph.outputs, *graph.value_info):
        if not entry.proto or not NEGATIVE_VARINT.search(entry.proto.type.SerializeToString()):
            continue
        declared = read_type(entry.proto.type).innermost
        if negative := [dim for dim in declared.dimensions if dim.dim_value < 0]:
            sizes = shape_text("?" if size is None else size for size in declared.shape or ())
            message = f"{quote(entry.name)} is declared with the shape {sizes}."
            if entry.role == "value_info":
                inner.append((entry, message, negative))
            else:
                yield Finding(entry, f"{entry.role.capitalize()} {message}", fix=partial(_clear, negative))
    if inner:
        entry, message, _ = inner[0]
        more = f" {len(inner) - 1:,} more have a negative size too." if len(inner) > 1 else ""
        every = [dim for _, _, negative in inner for dim in negative]
        yield Finding(entry.value or entry, f"Value {message}{more}", fix=partial(_clear, every))


def _clear(dims: Sequence[TensorShapeProto.Dimension], editor: Editor) -> None:
    for dim in dims:
        dim.ClearField("value")
