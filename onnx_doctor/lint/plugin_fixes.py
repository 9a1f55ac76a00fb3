"""The fixes of plugins, which are made on an `ir.Model` and carried over to the proto."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import ModelProto

from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.ir_view import View
from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model
from onnx_doctor.storage.ir_bridge import from_ir
from onnx_doctor.storage.ir_bridge.round_trip import carry_over, losses
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.wording import listing


class PluginFixError(Exception):
    """A fix raised, or left a model that cannot be saved."""


class LossyFixError(Exception):
    """The fixes were not tried, because the trip through onnx-ir would lose part of the model."""


def apply_plugin_fixes(context: Context, findings: Sequence[Finding]) -> Model:
    """A new model, with the fixes of `findings` applied. They were found in `context`."""
    model, view = context.model, context.shared(View)
    before = from_ir(view.source).proto
    if lost := losses(model.proto, before):
        codes = listing(dict.fromkeys(finding.rule.code for finding in findings))
        raise LossyFixError(
            f"The fix of {codes} is skipped: a trip through onnx-ir would lose {listing(lost)}."
        )
    for finding in findings:
        assert finding.original and finding.original.fix
        try:
            finding.original.fix()
        except (Exception, SystemExit) as error:
            raise PluginFixError(
                f"the fix of {finding.rule.code}, from {finding.producer}, raised {describe_crash(error)}."
            ) from error
    try:
        after = from_ir(view.source)
    except Exception as error:
        raise PluginFixError(
            f"a plugin's fix left a model that cannot be saved: {describe_crash(error)}."
        ) from error
    proto = ModelProto()
    proto.CopyFrom(model.proto)
    carry_over(proto, before, after.proto)
    return index_model(
        proto, payloads=model.payloads | after.payloads, snapshot=model.snapshot, folder=model.folder
    )
