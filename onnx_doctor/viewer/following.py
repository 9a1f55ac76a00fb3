"""A model on disk, which is read again when it has changed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock

from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.model.files import Snapshot
from onnx_doctor.viewer.answers import ViewedModel
from onnx_doctor.viewer.editions import counterparts
from onnx_doctor.viewer.structure import Json

_KEPT_EDITIONS = 4
"""Back may lead to a place in an earlier one, but each holds a model's whole index."""


class FollowedFile:
    """A revision stands for one state of the `paths` that reading depends on, and of the data files."""

    def __init__(self, paths: Sequence[Path], read: Callable[[], ViewedModel]) -> None:
        self._paths = paths
        self._read = read
        self._lock = Lock()
        self._data_files: list[Path] = []
        self._model: ViewedModel | None = None
        self._editions: dict[str, Inspector] = {}
        self.last_read = ""
        """The revision that was last tried, whether or not it could be read."""

    def revision(self) -> str:
        return self._revision(self._states())

    def _states(self) -> dict[Path, tuple[int, ...]]:
        return {path: _state(path) for path in (*self._paths, *self._data_files)}

    def _revision(self, known: dict[Path, tuple[int, ...]]) -> str:
        paths = (*self._paths, *self._data_files)
        return str(hash(tuple(known[path] if path in known else _state(path) for path in paths)))

    def model(self) -> ViewedModel:
        with self._lock:
            states = self._states()  # taken first, so that a change during the reading counts
            if self._model is None or self._revision(states) != self.last_read:
                self._model = None
                try:
                    self._model = self._read()
                    self._data_files = self._model.data_files()
                    self._remember(self._model)
                finally:
                    self.last_read = self._revision(states)
            return self._model

    def _remember(self, model: ViewedModel) -> None:
        others = [each for each in self._editions.items() if each[0] != model.edition]
        self._editions = dict([*others, (model.edition, model.inspector)][-_KEPT_EDITIONS:])

    def counterparts(self, edition: str, model: ViewedModel) -> Json | None:
        """What the ids of an earlier edition are in `model`. None if that edition is not known."""
        earlier = self._editions.get(edition)
        return counterparts(earlier, model.inspector) if earlier else None


def _state(path: Path) -> tuple[int, ...]:
    try:
        return Snapshot.of(path, path.stat())[1:]
    except (OSError, ValueError):
        return ()
