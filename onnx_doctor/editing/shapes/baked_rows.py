"""Comparing the rows that a constant has for the samples of a traced batch."""

import math
import warnings

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from onnx_doctor.analysis.algebra.dims import HIGHEST_RANK, Dim
from onnx_doctor.analysis.operators.standard.reshaping import known
from onnx_doctor.analysis.structure.constness import varying_nodes
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.analysis.value_facts import INDEX_TYPES, Span
from onnx_doctor.editing.shapes.new_operands import Site
from onnx_doctor.model.arrays import Array, array
from onnx_doctor.model.index import Value

_MOST_ELEMENTS = 1 << 26
"""Of all that is computed for one constant. A mask for 8 samples of 1024 tokens takes an eighth of it."""


def first_rows(
    site: Site, value: Value, axis: int, outer: int, inner: int
) -> tuple[Span | None, list[Dim]] | None:
    """The span of the first sample's rows, and what each next sample adds at each place on the last axis.

    None unless the rows are alike, or are integers that count up evenly.
    """
    if (elements := _computed(site, value)) is None:
        return None
    shape = elements.shape
    split = elements.reshape(*shape[:axis], outer, site.old_size, inner, *shape[axis + 1 :])
    first, *others = rows = np.moveaxis(split, axis + 1, 0)
    if site.frame.info(value).dtype not in INDEX_TYPES:
        return (None, []) if all(np.array_equal(first, other) for other in others) else None
    depth = shape[-1] if axis < len(shape) - 1 and shape[-1] <= HIGHEST_RANK else 1
    table = rows.reshape(site.old_size, -1, depth)
    steps = table[1, 0] - table[0, 0]
    if (np.diff(table, axis=0) != steps).any():
        return None
    columns = tuple(Span(int(column.min()), int(column.max()), "at most") for column in table[0].T)
    span = Span(int(first.min()), int(first.max()), "at most", columns=columns if depth > 1 else ())
    return span, steps.tolist()


def _computed(site: Site, value: Value) -> Array | None:
    """At the old size. None if it is not the same in every run, is empty or is too large."""
    facts = site.frame.facts
    followed = {each for each, info in facts.items() if info and info.data and known(info.data) is not None}
    values, nodes = upstream([value], followed)
    shapes = {each: known(site.frame.info(each).shape) for each in values}
    sizes = [_MOST_ELEMENTS + 1 if shape is None else math.prod(shape) for shape in shapes.values()]
    if sum(sizes) > _MOST_ELEMENTS or 0 in (shapes[value] or ()):
        return None
    nodes = {node for node in nodes if not node.is_op("Constant")}
    if any(node.subgraphs or node.function or node in varying_nodes(value.graph.model) for node in nodes):
        return None
    feeds = {}
    for each in (each for each in values if each.producer not in nodes):
        info, stored = site.frame.info(each), None if each.is_overridable else each.constant
        flat = array(stored) if stored else info.data if each in followed else None
        if flat is None:
            return None
        feeds[each.name] = np.asarray(flat, helper.tensor_dtype_to_np_dtype(info.dtype)).reshape(
            shapes[each] or ()
        )
    if not nodes:
        return feeds[value.name]
    protos = [node.proto for node in value.graph.order if node in nodes]
    inputs = [helper.make_empty_tensor_value_info(name) for name in feeds]
    graph = helper.make_graph(protos, "rows", inputs, [helper.make_empty_tensor_value_info(value.name)])
    try:
        with warnings.catch_warnings(action="ignore"):
            (result,) = ReferenceEvaluator(graph, opsets=value.graph.opsets).run(None, feeds)
    except Exception:  # noqa: BLE001 (it raises whatever NumPy does, and lacks some operators)
        return None
    return np.asarray(result) if list(np.shape(result)) == shapes[value] else None
