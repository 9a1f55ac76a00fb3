"""The two operations, from a model that was read to a result that is ready to be checked and written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.value_facts import from_proto
from onnx_doctor.checking.rewrite import Rewrite
from onnx_doctor.edit_commands.part_notes import FindingsAt, stale_data_notes
from onnx_doctor.editing.cutting.cuts import cut_around, cut_at, is_typed
from onnx_doctor.editing.cutting.extracting import extract_part
from onnx_doctor.editing.data_placement import place_data
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.opsets.versions import set_versions
from onnx_doctor.editing.renaming import rename_dims, rename_ports
from onnx_doctor.editing.shapes.declarations import clear_misleading_shapes
from onnx_doctor.editing.shapes.input_shapes import reshape_inputs
from onnx_doctor.model.index import Model
from onnx_doctor.model.types import Size
from onnx_doctor.storage.data_files import detach
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import counted, listing, quote

_UNTYPED_PORTS = ("graph-input-missing-shape", "graph-output-missing-shape", "graph-output-missing-type")


class Prepared(NamedTuple):
    rewrite: Rewrite
    notes: list[str]
    """What was done, a sentence each."""


class Selection(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    around: str | None
    depth: int
    random_weights: bool


class Changes(NamedTuple):
    """Each name is one that the model has before any of them."""

    dims: Mapping[str, int]
    input_shapes: Mapping[str, Sequence[Size]]
    rename: Mapping[str, str]
    rename_dims: Mapping[str, str]
    opset: int | None
    ir_version: int | None
    external_data: bool | None


def prepare_extract(model: Model, output: Path, selection: Selection) -> Prepared:
    """`model` is used up."""
    if selection.around is not None and (selection.inputs or selection.outputs):
        raise EditError("Cut either around a node, or at inputs and outputs.")
    if selection.depth < 0:
        raise EditError("The depth cannot be negative.")
    rewrite, facts = Rewrite(output, model), InvariantFacts(model)
    if selection.around is None:
        cut = cut_at(model, selection.inputs, selection.outputs)
    else:
        cut = cut_around(model, selection.around, selection.depth, facts)
    findings = None if selection.around is None else FindingsAt(model, selection.around)
    notes = [*cut.notes, *["Left out training_info."] * bool(model.proto.training_info)]
    new = (value for value in (*cut.inputs, *cut.outputs) if value.producer and not value.is_output)
    if vague := [quote(value.name) for value in new if not is_typed(facts, value)]:
        rewrite.announced = _UNTYPED_PORTS
        notes.append(
            f"The rank of {listing(vague)} is not known. ONNX Runtime takes such a port, "
            "but `onnx.checker` and `onnx-doctor check` do not."
        )
    part, said = extract_part(model, cut, facts)
    notes += said
    if selection.around is None:  # a cut around a place is to show its faults
        part, said = clear_misleading_shapes(part)
        notes += said
    if selection.random_weights:
        from onnx_doctor.editing.cutting.anonymizing import anonymize

        part, said = anonymize(part)
        notes += said
    part = detach(part)  # so that only its share of a data file is written
    if findings:
        notes += findings.notes_on(part)
    if selection.random_weights:
        notes += stale_data_notes(part, output)
    rewrite.sources = [part]
    return Prepared(rewrite, [*_summary(part, model), *notes])


def _summary(part: Model, whole: Model) -> list[str]:
    lines = [f"Took {len(part.graph.nodes):,} of {counted(len(whole.graph.nodes), 'node')}."]
    for title, ports in (("Inputs", part.graph.inputs), ("Outputs", part.graph.outputs)):
        shown = (
            f"{quote(port.name)} {from_proto(port.proto.type)}"
            for port in ports
            if port.proto and not (port.role == "input" and port.value and port.value.initializer)
        )
        lines.append(f"{title}: {listing(shown) or 'none'}.")
    return lines


def prepare_edit(model: Model, output: Path, changes: Changes, targets: Sequence[Target] | None) -> Prepared:
    """`model` is used up."""
    if all(change is None or change == {} for change in changes):
        raise EditError("No change was asked for.")
    rewrite, notes = Rewrite(output, model, targets=targets), []
    rewrite.keeps_graph = not (changes.dims or changes.input_shapes or changes.opset or changes.ir_version)

    def noted(result: tuple[Model, list[str]]) -> Model:
        notes.extend(result[1])
        return result[0]

    if changes.dims or changes.input_shapes:
        model = noted(reshape_inputs(model, changes.dims, changes.input_shapes))
    if changes.rename_dims:
        model = noted(rename_dims(model, changes.rename_dims))
    if changes.rename:
        model = noted(rename_ports(model, changes.rename))
    old_opset = model.opsets.get("")
    if changes.opset is not None or changes.ir_version is not None:
        model = noted(set_versions(model, changes.opset, changes.ir_version))
    if changes.opset not in (None, old_opset):  # onnx then overrules other declarations than before
        model = noted(clear_misleading_shapes(model))
    if changes.external_data is not None:
        model = place_data(model, external=changes.external_data)
        if changes.external_data and not any(each.external for each in model.payloads.values()):
            notes.append("No tensor is large enough to go to a data file.")
    elif model.snapshot is None:
        model = detach(model)
    rewrite.sources = [model]
    return Prepared(rewrite, notes)
