"""Sizes of the example input that were traced into a node which runs at other sizes too, and goes wrong."""

from collections.abc import Iterator

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.structure.data_flow import destinations, readers
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.diagnostics_providers.shapes.cures import freeing_batch
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node, Value

_POOLS = ("AveragePool", "MaxPool", "LpPool")
_SMALLEST_GLOBAL_WINDOW = 4
"""Windows of 2 and 3 are how networks step down."""


def baked_batch(op: Op, context: Context) -> str | None:
    """The symbol that leads a Reshape's operand, where the target has a number and a -1 takes it up."""
    target, leading = op.data(1), dims.linear(op.dim(0, 0))
    if not target or not leading or -1 not in target[1:] or not isinstance(target[0], int) or target[0] < 1:
        return None
    name = dims.symbol_name(leading[1])
    return name if name in dims.symbols((op.output().shape or (0,) * len(target))[target.index(-1)]) else None


def _mixes_samples(op: Op, name: str, context: Context) -> bool:
    """Whether its rows cut across samples, or hold several that are never taken apart again."""
    rows, leading = (op.data(1) or (1,))[0], dims.linear(op.dim(0, 0))
    if name not in context.analysis.batches and not _leads_every_input(name, context):
        return False
    if leading and leading[0] % rows:
        return True

    def is_still_merged(node: Node, result: Value) -> bool:
        shape = context.analysis.info(result).shape
        return (
            shape is not None and (not shape or isinstance(shape[0], int)) and dims.symbol(name) not in shape
        )

    merged = destinations(op.node.outputs, is_still_merged)
    return name in context.analysis.batches and any(
        value.is_output and value.graph.is_main for value in merged
    )


def _leads_every_input(name: str, context: Context) -> bool:
    shapes = (context.analysis.info(port.value).shape for port in context.model.graph.inputs)
    return all(dims.symbol_name(shape[0]) == name for shape in shapes if shape and len(shape) > 1)


def mixing_reshapes(context: Context) -> dict[str, Op]:
    """The first for each batch."""
    found: dict[str, Op] = {}
    for op in ops("Reshape")(context):
        if (name := baked_batch(op, context)) and name not in found and _mixes_samples(op, name, context):
            found[name] = op
    return found


@check(
    "reshape-mixes-samples", on=lambda context: context.shared(mixing_reshapes).values(), needs=["Reshape"]
)
def reshape_mixes_samples(op: Op) -> Iterator[Finding]:
    result, target = shape_text(op.output().shape or ()), shape_text(op.data(1) or ())
    message = (
        f"turns {op.label(0)} into {result}: its target {target} "
        f"has a number in place of {op.dim(0, 0)}, so at any other size the -1 mixes the samples."
    )
    yield Finding(
        op.node, f"{op.node.label} {message}", freeing_batch(op), gives_way_to="pinned-dynamic-axis"
    )


def traced_windows(context: Context) -> list[tuple[Op, Node]]:
    """Pools over dynamic axes, each with the node that takes its result for a single position."""
    pools = ops(*_POOLS)(context)
    return [
        (op, reader) for op in pools if _may_be_global(op) and (reader := _takes_one_position(op, context))
    ]


def _may_be_global(op: Op) -> bool:
    kernel, left = op.attribute("kernel_shape", ()), (op.output().shape or ())[2:]
    pooled = [window for window, size in zip(kernel, left, strict=False) if dims.symbols(size)]
    is_padded = any(op.attribute("pads", ())) or op.attribute("auto_pad", "").startswith("SAME")
    is_rest_gone = all(size == 1 for size in left if not dims.symbols(size))
    is_upper_bound = op.attribute("ceil_mode") == 1  # it covers any smaller map exactly
    return bool(pooled) and min(pooled) > 1 and is_rest_gone and not (is_padded or is_upper_bound)


def _takes_one_position(pool: Op, context: Context) -> Node | None:
    info, (batch, _, *grid) = context.analysis.info, pool.output().shape or ()
    kernel = pool.attribute("kernel_shape", ())
    is_wide = max(kernel) >= _SMALLEST_GLOBAL_WINDOW

    def is_pooled(node: Node, result: Value) -> bool:
        return list((info(result).shape or ())[2:]) == grid

    for value in destinations(pool.node.outputs[:1], is_pooled):
        for op in (op for reader in readers(value) for op in context.analysis.ops(reader)):
            result, channels = op.output().shape or (), (info(value).shape or ())[1]
            if op.node.op_type in ("Flatten", "Reshape", "Squeeze") and len(result) == 2:
                drops_channel = op.node.op_type == "Squeeze" and result[1] in grid  # as of a pooled mask
                if result[1] == channels or (is_wide and result[0] == batch and not drops_channel):
                    return op.node
            elif op.node.op_type in ("Mul", "Add", "Sub", "Div", "Expand") and is_wide:
                other = (
                    (op.data(1) or ())
                    if op.node.op_type == "Expand"
                    else op.shape(op.node.inputs[0] is value)
                )
                if other and other[2:] == (pool.shape(0) or ())[2:]:
                    return op.node
    return None


@check("traced-pooling-window", on=lambda context: context.shared(traced_windows), needs=_POOLS)
def traced_pooling_window(found: tuple[Op, Node]) -> Iterator[Finding]:
    op, reader = found
    window = shape_text(op.attribute("kernel_shape"))
    message = (
        f"has the fixed window {window} on {op.label(0)}, and {reader.label} takes the result for one "
        "value per channel. That holds only for a map of the window's size."
    )
    yield Finding(op.node, f"{op.node.label} {message}")
