"""Which dynamic axes are surely batches, whose samples have nothing to do with one another."""

import re

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim
from onnx_doctor.lint.context import Context

_BATCH = re.compile(r"batch|^(?:b|bs|bsz|n(?:um)?_?(?:samples|images))$", re.IGNORECASE)
_GENERATED = re.compile(r"_dim_\d+$|^unk__\d+$|^[su]\d+$|_dynamic_axes_\d+$|DynamicDimension|^dim_?\d+$")
_IMAGE_RANK = 4


def is_named_batch(name: str) -> bool:
    return bool(_BATCH.search(name))


def is_generated(name: str) -> bool:
    """Whether an exporter made the name up, so that it says nothing of the axis."""
    return name.startswith(dims.ANONYMOUS) or bool(_GENERATED.search(name))


def batches(context: Context) -> frozenset[str]:
    """The symbols. One whose name says nothing must lead a stack of images, or an input and every output."""
    main = context.analysis.main
    results = [info.shape for info in main.outputs]
    found = set()
    for port in context.model.graph.inputs:
        shape = main.info(port.value).shape or ()
        for axis, size in enumerate(shape):
            name = dims.symbol_name(size) or ""
            may_be = axis == 0 and len(shape) > 1 and (name.upper() == "N" or is_generated(name))
            leads = len(shape) >= _IMAGE_RANK or all(result and result[0] == size for result in results)
            if is_named_batch(name) or (may_be and leads):
                found.add(name)
    return frozenset(found)


def is_batch(size: Dim, context: Context) -> bool:
    return dims.symbol_name(size) in context.shared(batches)
