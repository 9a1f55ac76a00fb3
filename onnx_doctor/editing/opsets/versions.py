"""Another opset, and another IR version."""

from onnx import IR_VERSION
from onnx.helper import OP_SET_ID_VERSION_MAP

from onnx_doctor.analysis.schemas import LATEST_OPSETS
from onnx_doctor.analysis.structure.versions import ir_needs
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.opsets.lowering import OLDEST_OPSET, lower
from onnx_doctor.editing.opsets.upgrading import upgrade
from onnx_doctor.model.build import reindex, side_graphs
from onnx_doctor.model.index import Model

_OLDEST_IR_VERSION = 3


def set_versions(model: Model, opset: int | None, ir_version: int | None) -> tuple[Model, list[str]]:
    """None keeps a version."""
    notes: list[str] = []
    for setter, version in ((_set_opset, opset), (_set_ir_version, ir_version)):
        if version is not None:
            model, said = setter(model, version)
            notes += said
    return model, notes


def _set_opset(model: Model, opset: int) -> tuple[Model, list[str]]:
    """Of the default domain, in the functions too. The IR version is raised if the opset needs that."""
    old, old_ir_version = model.opsets.get(""), model.proto.ir_version
    if old is None:
        raise EditError("The model imports no opset of the default domain.")
    if max(old, opset) > LATEST_OPSETS[""]:
        raise EditError(f"The installed onnx knows opsets up to {LATEST_OPSETS['']}, not {max(old, opset)}.")
    if opset < min(old, OLDEST_OPSET):
        raise EditError(f"No model is lowered below opset {OLDEST_OPSET}.")
    if opset != old and side_graphs(model):
        raise EditError("The graphs in training_info, or in a function's defaults, cannot be converted.")
    imported = [root.opsets.get("", opset) for root in (model.graph, *model.functions)]
    if max(imported) > opset:
        model = lower(model, opset)
    if min(imported) < opset:
        model = upgrade(model, {"": opset}, OP_SET_ID_VERSION_MAP.get(("ai.onnx", opset), old_ir_version))
    notes = [_change("opset", old, opset)]
    if model.proto.ir_version != old_ir_version:
        notes.append(_change("IR version", old_ir_version, model.proto.ir_version))
    return model, notes


def _set_ir_version(model: Model, version: int) -> tuple[Model, list[str]]:
    old = model.proto.ir_version
    if not _OLDEST_IR_VERSION <= version <= IR_VERSION:
        raise EditError(f"The IR version must be from {_OLDEST_IR_VERSION} to {IR_VERSION}, not {version}.")
    if version >= old:
        return upgrade(model, {}, version), [_change("IR version", old, version)]
    needed, cause = max(ir_needs(model, annotations=False), default=(0, ""))
    if needed > version:
        raise EditError(f"The model needs IR version {needed} for {cause}.")
    model.proto.ir_version = version
    return reindex(model), [_change("IR version", old, version)]


def _change(what: str, old: int, new: int) -> str:
    return f"The {what} is {new} already." if old == new else f"Changed the {what} from {old} to {new}."
