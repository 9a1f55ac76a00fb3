"""Writing the model with a few places taken from the reference."""

from collections.abc import Sequence
from os.path import realpath
from pathlib import Path

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.quantized_weights import quantization_of
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.checking.rewrite import Rewrite
from onnx_doctor.comparing.causes import Search
from onnx_doctor.comparing.report import Cure, decibel_text
from onnx_doctor.comparing.sides import ModelSide
from onnx_doctor.comparing.verdict import Judge, Progress, Run
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.restoring import Link, restore
from onnx_doctor.model.build import copy_of
from onnx_doctor.model.index import Model, Value
from onnx_doctor.running.blame.trials import Stretch
from onnx_doctor.storage.data_files import detach, referenced_files
from onnx_doctor.text.wording import printable

_MOST_ATTEMPTS = 4
_STEP_DB = 0.5


def require_apart(output: Path, reference: Model) -> None:
    files = (reference.snapshot, *referenced_files(reference).values())
    if realpath(output) in {realpath(file.path) for file in files if file}:
        raise EditError(f"{printable(str(output))} belongs to the reference. Write to another file.")


def write_cure(
    search: Search, judge: Judge, runs: Sequence[Run], output: Path, progress: Progress
) -> tuple[Cure, list[Stretch]]:
    """The search runs each node as it is written. If the optimizer then costs a little, more is restored."""
    model, margin = judge.model, 0.0
    for _ in range(_MOST_ATTEMPTS):
        if (stretches := search.cure(spares=True, margin=margin)) is None:
            break
        rewrite = Rewrite(output, copy := copy_of(model.model))
        cured = _restored(copy, stretches, search, model)
        side = ModelSide("the cured model", analyse(cured), model.runner, model.runtime)
        checked = [judge.run(side, run.sample, run.expected) for run in runs]
        side.release()
        passes, level = min(run.rank for run in checked)
        if passes:
            rewrite.sources = [cured]
            files = rewrite.write(lambda *done: progress("Writing", *done))
            return Cure(files, sum(map(len, stretches)), level), stretches
        margin = 2 * margin + max(judge.min_snr - level, 0) + _STEP_DB
    raise EditError(f"No choice of the reference's nodes was found to reach {decibel_text(judge.min_snr)}.")


def _restored(copy: Model, stretches: Sequence[Stretch], search: Search, model: ModelSide) -> Model:
    reference = search.reference.programs

    def link(value: Value, partner: Value) -> Link:
        info = reference.analysis.info(partner).without_data()
        typed = info if info.dtype or info.element else Info("tensor", reference.dtype(partner))
        quantization = [each.name for each in quantization_of(value) or ()]
        return Link(partner, value.name, typed, model.programs.dtype(value), quantization)

    places = [place for stretch in stretches for place in stretch]
    nodes = sorted(
        {node for place in places for node in place.reference_nodes}, key=reference.order.__getitem__
    )
    reads = {partner: link(value, partner) for value, partner in reversed(search.partners.items())}
    gives = [link(place.value, place.reference_value) for place in places]
    return detach(restore(copy, reference.model, nodes, reads, gives))
