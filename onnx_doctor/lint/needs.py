"""What a model must have for a check to find anything. Without it, the check's module is not imported.

A need is the name of an operator, or one of `FEATURES`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from onnx_doctor.lint.context import Context


def _has_misfits(context: Context) -> object:
    from onnx_doctor.analysis.schemas import all_misfits

    return all_misfits(context.model)


def _has_notes(context: Context) -> object:
    from onnx_doctor.analysis.structure.free_text import notes

    return notes(context.model)


def _has_float16(context: Context) -> bool:
    from onnx import TensorProto

    frames = (frame for frames in context.analysis.frames.values() for frame in frames)
    return any(info and info.dtype == TensorProto.FLOAT16 for each in frames for info in each.facts.values())


def _has_loose_ends(context: Context) -> bool:
    return any(
        graph.dangling or graph.early_reads or not all(port.value for port in graph.outputs)
        for graph in context.model.graphs
    )


FEATURES: dict[str, Callable[[Context], object]] = {
    "annotated node": lambda context: context.model.annotated_nodes,
    "external data": lambda context: any(tensor.external for tensor in context.model.tensors),
    "fault": lambda context: context.analysis.faults,
    "float16": _has_float16,
    "function": lambda context: context.model.functions,
    "given sizes": lambda context: any(context.options.bindings),
    "loose end": _has_loose_ends,
    "misfit": _has_misfits,
    "note": _has_notes,
    "redefinition": lambda context: any(graph.redefinitions for graph in context.model.graphs),
    "requirement": lambda context: context.analysis.has_requirements,
    "sparse tensor": lambda context: context.model.sparse_tensors,
    "weights": lambda context: context.options.weights,
}


def is_met(needs: Collection[str], context: Context) -> bool:
    """Whether the model has one of them, or there are none."""
    operators = context.model.nodes_by_op
    return not needs or any(
        context.shared(FEATURES[need]) if need in FEATURES else need in operators for need in needs
    )
