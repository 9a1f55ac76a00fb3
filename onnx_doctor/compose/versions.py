"""The IR version and opsets of a result."""

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.compose.errors import CompositionError
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import domain_name, listing, printable

_ASSUMED_OPSET = 21
"""For a bare graph. Any opset from 13 on takes the nodes that are added here."""


def require_equal_versions(first: Model, second: Model) -> None:
    differences = [
        f"opset {printable(domain_name(domain))} ({version} and {second.opsets[domain]})"
        for domain, version in first.opsets.items()
        if second.opsets.get(domain, version) != version
    ]
    if first.proto.ir_version != second.proto.ir_version:
        differences.insert(0, f"IR version ({first.proto.ir_version} and {second.proto.ir_version})")
    if differences:
        raise CompositionError(
            f"The models differ in {listing(differences)}. Export both alike, "
            "or let `onnx-doctor merge --upgrade` lift the older one."
        )


def standard_opset(model: Model) -> int:
    """The version that a new standard node has to follow. A model of ML operators may import none."""
    if model.is_bare:
        return _ASSUMED_OPSET
    return model.opsets.get("", 13 if model.proto.ir_version >= 7 else 8)


def import_standard_opset(model: Model, version: int) -> None:
    if not model.is_bare and "" not in model.opsets:
        model.proto.opset_import.add(domain="", version=version)
        model.opsets[""] = version


def takes(op_type: str, opset: int, operand: Info) -> bool:
    """Whether that standard operator may be given the operand, as far as its type is known."""
    formal, spelled = signature("", op_type, opset), operand.type_string
    return formal is None or spelled is None or spelled in formal.inputs[0].types
