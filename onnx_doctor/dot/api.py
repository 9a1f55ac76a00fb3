"""The Python entry point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.dot.drawing import Drawing
from onnx_doctor.dot.findings import findings_by_box
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.neighbourhood import find_centre, neighbourhood
from onnx_doctor.storage.reader import ModelSource, open_model


def to_dot(
    model: ModelSource,
    *,
    subgraphs: bool = False,
    around: str | None = None,
    depth: int = 2,
    findings: bool = False,
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
) -> str:
    """The DOT text for a path, a `ModelProto` or an `ir.Model`. The keywords are the options of `dot`.

    `findings` are those of `diagnose`, which reads no settings file. Raises `LookupError` if nothing
    is named `around`.
    """
    indexed = open_model(model)
    context = Context(indexed, Options(Bindings.for_model(indexed, dims, input_shapes, input_values)))
    found = lint(context, default_providers()) if findings else ()
    return draw(context.analysis, found, subgraphs=subgraphs, around=around, depth=depth)


def draw(
    analysis: Analysis, found: Iterable[Finding], *, subgraphs: bool, around: str | None, depth: int
) -> str:
    region = None if around is None else neighbourhood(find_centre(analysis.model, around), depth)
    return Drawing(analysis, region, findings_by_box(found, owners=not subgraphs), subgraphs).text()
