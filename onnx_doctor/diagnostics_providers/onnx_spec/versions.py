"""The IR version, and what it does not allow."""

from collections.abc import Iterator

from onnx import IR_VERSION

from onnx_doctor.analysis.structure.versions import dtype_uses
from onnx_doctor.editing.opsets.imports import ir_version_fix
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.dtypes import DTYPES, dtype_name
from onnx_doctor.model.index import Model, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import counted, listing, quote


@check("invalid-ir-version", on=whole_model)
def invalid_ir_version(model: Model, context: Context) -> Iterator[Finding]:
    if (version := model.proto.ir_version) < 1:
        message = (
            f"The IR version is {version}, but versions start at 1."
            if version
            else "The IR version is not set."
        )
        yield Finding(model, message, fix=ir_version_fix(context.model))


@check("ir-version-too-new", on=whole_model)
def ir_version_too_new(model: Model, context: Context) -> Iterator[Finding]:
    if (version := model.proto.ir_version) > IR_VERSION:
        message = f"The IR version is {version}, but the installed onnx knows versions up to {IR_VERSION}."
        yield Finding(model, message, fix=ir_version_fix(context.model))


@check("unexpected-opset-import", on=whole_model)
def unexpected_opset_import(model: Model, context: Context) -> Iterator[Finding]:
    if 0 < (version := model.proto.ir_version) < 3 and model.opsets:
        message = (
            f"The model imports {counted(len(model.opsets), 'opset')}, "
            f"which needs IR version 3, not {version}."
        )
        yield Finding(model, message, fix=ir_version_fix(context.model))


@check("initializer-not-an-input", on=whole_model)
def initializer_not_an_input(model: Model, context: Context) -> Iterator[Finding]:
    if not 0 < (version := model.proto.ir_version) < 4:
        return
    dense = (tensor for graph in model.graphs for tensor in graph.initializers if isinstance(tensor, Tensor))
    values = [value for tensor in dense if isinstance(value := tensor.owner, Value) and value.name]
    inputs = {(port.graph, port.name) for graph in model.graphs for port in graph.inputs}
    if missing := [value for value in values if (value.graph, value.name) not in inputs]:
        names = listing(quote(value.name) for value in missing)
        message = (
            f"In IR version {version} every initializer must also be an input, which is not so for {names}."
        )
        yield Finding(missing[0], message, fix=ir_version_fix(context.model))


@check("ir-version-too-low", on=whole_model)
def ir_version_too_low(model: Model, context: Context) -> Iterator[Finding]:
    version = model.proto.ir_version
    too_new = [
        (DTYPES[dtype].ir_version, dtype, place)
        for dtype, place in dtype_uses(context.model)
        if dtype in DTYPES and 0 < version < DTYPES[dtype].ir_version
    ]
    if too_new:
        needed, dtype, place = max(too_new, key=lambda use: use[0])
        message = f"The type {dtype_name(dtype)} needs IR version {needed}, but the model has {version}."
        yield Finding(place, message, fix=ir_version_fix(context.model))
