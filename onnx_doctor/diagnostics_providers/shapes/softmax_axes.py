"""A Softmax that normalizes over other axes than its author meant."""

from collections.abc import Iterator

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.lint.checks import check, needing, nodes
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding

_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")


@needing(*_SOFTMAXES)
def _suspects(context: Context) -> list[Op]:
    return context.shared(_find_suspects)


def _find_suspects(context: Context) -> list[Op]:
    """All but the usual kind, which works along a last axis of fixed size."""
    found: list[Op] = []
    for node in nodes(*_SOFTMAXES)(context):
        shape = context.analysis.info(node.inputs[0]).shape if node.inputs else None
        is_last = node.attribute("axis") == -1 if node.attributes else (node.opset or 0) >= 13
        if not (is_last and shape and isinstance(shape[-1], int)):
            found += context.analysis.ops(node)
    return found


def _normalized(op: Op) -> Shape:
    """The sizes of the axes that it works along. Before opset 13, those are `axis` and all that follow."""
    axis = op.attribute("axis")
    return (op.shape(0) or ())[axis:] if op.version < 13 else (op.dim(0, axis),)


@check("softmax-over-batch", on=_suspects)
def softmax_over_batch(op: Op, context: Context) -> Iterator[Finding]:
    batch = next(
        (size for size in _normalized(op) if dims.symbol_name(size) in context.analysis.batches), None
    )
    # With a second batch axis it holds the similarity of each sample to every other, as in CLIP.
    batched = [size for size in op.shape(0) or () if dims.symbols(size) & context.analysis.batches]
    if batch is not None and len(batched) == 1:
        message = (
            f"with axis {op.attribute('axis')} normalizes {op.label(0)} across {batch}, "
            "so a sample's result depends on the others."
        )
        yield Finding(op.node, f"{op.node.label} {message}")


@check("softmax-spans-axes", on=_suspects)
def softmax_spans_axes(op: Op, context: Context) -> Iterator[Finding]:
    sizes = _normalized(op)
    wide = [size for size in sizes if size not in (1, UNKNOWN)]
    if (
        len(wide) < 2
        or sizes[0] == 1
        or any(dims.symbol_name(size) in context.analysis.batches for size in sizes)
    ):
        return
    rank = len(op.shape(0) or ())
    first = rank - len(sizes)
    message = (
        f"normalizes {op.label(0)} over axes {first} to {rank - 1} together: "
        f"at opset {op.node.opset}, axis {op.attribute('axis')} takes all later axes with it."
    )
    # Over the pixels of each channel is how heat maps are normalized.
    yield Finding(op.node, f"{op.node.label} {message}", severity="info" if first > 1 else None)
