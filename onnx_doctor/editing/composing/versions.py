"""Bringing two models to one IR version and one version of each opset."""

from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.opsets.upgrading import upgrade
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import domain_name, listing, printable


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


def align(first: Model, second: Model) -> tuple[Model, Model, list[str]]:
    """Lift each model to the newer of each version, in place, and say what was lifted."""
    lifted, notes = [], []
    for side, model, other in (("first", first, second), ("second", second, first)):
        opsets = {d: v for d, v in other.opsets.items() if v > model.opsets.get(d, v)}
        steps = [
            f"opset {printable(domain_name(domain))} from {model.opsets[domain]} to {v}"
            for domain, v in opsets.items()
        ]
        if other.proto.ir_version > model.proto.ir_version:
            steps.append(f"IR version from {model.proto.ir_version} to {other.proto.ir_version}")
        notes += [f"Lifted the {side} model's {step}." for step in steps]
        lifted.append(upgrade(model, opsets, other.proto.ir_version) if steps else model)
    return lifted[0], lifted[1], notes
