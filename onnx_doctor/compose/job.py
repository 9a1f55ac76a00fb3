"""A composition from files to a file, which is written only if it has no error of its own making."""

import os
from pathlib import Path

from onnx_doctor.checking.repair import errors_of
from onnx_doctor.compose.errors import CompositionError
from onnx_doctor.lint.new_errors import Anchored, new_errors
from onnx_doctor.model.build import index_model
from onnx_doctor.model.index import Model
from onnx_doctor.storage.data_files import detach, referenced_files
from onnx_doctor.storage.writer import Progress, write_model
from onnx_doctor.text.wording import counted, printable, quote

_MOST_SHOWN = 5


class Job:
    """Edit `sources` in place, until the first one's proto is the result, and then `write`."""

    def __init__(self, output: Path, *sources: Model) -> None:
        for source in sources:
            _require_data(source, output)
        self._output = output
        # Two models may give their data files one name, so a merged model gets a file of its own.
        self.sources = [detach(source) for source in sources] if len(sources) > 1 else list(sources)
        self._before = [error for source in self.sources for error in errors_of(source)]
        self._nodes = sum(len(source.nodes) for source in self.sources)
        self.inherited_errors = 0

    def write(self, progress: Progress | None = None) -> list[Path]:
        """Returns the files written, the model last."""
        first = self.sources[0]
        payloads = {key: payload for source in self.sources for key, payload in source.payloads.items()}
        result = index_model(first.proto, payloads=payloads, snapshot=first.snapshot)
        errors = errors_of(result)
        added = new_errors(self._before, errors)
        # Joining changes the shapes that a message quotes. An old error only goes if nodes are dropped.
        if added and (
            len(result.nodes) < self._nodes or new_errors(_unworded(self._before), _unworded(errors))
        ):
            lines = [f"The result would have {counted(len(added), 'new error')}:"]
            raise CompositionError("\n".join(lines + [f"  {error}" for error in added[:_MOST_SHOWN]]))
        self.inherited_errors = len(errors)
        return write_model(result, self._output, spill=True, progress=progress)


def _unworded(errors: list[Anchored]) -> list[Anchored]:
    return [error._replace(diagnostic=error.diagnostic._replace(message=error.operator)) for error in errors]


def _require_data(model: Model, output: Path) -> None:
    name = printable(str(model.snapshot.path)) if model.snapshot else "the model"
    files = referenced_files(model)
    for tensor in model.tensors:
        if tensor.external and tensor.external.location not in files:
            raise CompositionError(
                f"The external data file {quote(tensor.external.location)} of {name} cannot be read, "
                "so it cannot be carried along. `onnx-doctor check` says why."
            )
    if os.path.realpath(output) in {str(file.path) for file in files.values()}:
        raise CompositionError(f"{printable(str(output))} is a data file of {name}. Write to another file.")
