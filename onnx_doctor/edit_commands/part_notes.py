"""What someone who cut out a part must know before sharing it."""

from pathlib import Path

from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter, default_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.new_errors import anchor_of, name_of
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.model.neighbourhood import find_centre
from onnx_doctor.storage.data_files import referenced_files, unused_data_files
from onnx_doctor.storage.reader import read_model
from onnx_doctor.text.wording import printable


class FindingsAt:
    """Those of the default rules and of ONNX Runtime at a node or value, taken before the model is cut."""

    def __init__(self, model: Model, name: str) -> None:
        self._providers = [*default_providers(), OnnxRuntimeCompatibilityLinter()]
        centre = find_centre(model, name)
        near = {centre, *getattr(centre, "outputs", ()), getattr(centre, "producer", centre)} - {None}
        self._found = dict.fromkeys(
            (finding.rule.code, finding.rule.name, name_of(anchor_of(finding.subject)))
            for finding in lint(Context(model), self._providers)
            if finding.subject in near or getattr(finding.subject, "value", None) in near
        )

    def notes_on(self, part: Model) -> list[str]:
        codes = {code for code, _, _ in self._found}
        found = lint(Context(part), self._providers, lambda rule: rule.code in codes) if codes else []
        left = {(finding.rule.code, name_of(anchor_of(finding.subject))) for finding in found}
        notes = (
            f"The part still has the finding {code} ({name})."
            if (code, place) in left
            else f"Warning: the part no longer has the finding {code} ({name})."
            for code, name, place in self._found
        )
        return list(dict.fromkeys(notes))


def stale_data_notes(part: Model, output: Path) -> list[str]:
    """A data file is never overwritten or removed, since another model may use it."""
    try:
        earlier = list(referenced_files(read_model(output)))
    except UnreadableModelError:
        earlier = []
    return [
        printable(f"Warning: {path} was there before, and may hold real weights. The part does not need it.")
        for path in unused_data_files(part, output, earlier)
    ]
