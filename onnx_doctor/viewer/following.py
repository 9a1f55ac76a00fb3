"""A model on disk, which is read again when it has changed."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock

from onnx_doctor.model.files import Snapshot
from onnx_doctor.viewer.answers import ViewedModel


class FollowedFile:
    """A revision stands for one state of the model's file, its data files and its settings file."""

    def __init__(self, path: Path, read: Callable[[], ViewedModel]) -> None:
        self._path = path
        self._read = read
        self._lock = Lock()
        self._companions: list[Path] = []
        self._model: ViewedModel | None = None
        self.last_read = ""
        """The revision that was last tried, whether or not it could be read."""

    def revision(self) -> str:
        return self._revision(_state(self._path))

    def _revision(self, own: tuple[int, ...]) -> str:
        return str(hash((own, *map(_state, self._companions))))

    def model(self) -> ViewedModel:
        with self._lock:
            own = _state(self._path)  # taken first, so that a change during the reading counts
            if self._model is None or self._revision(own) != self.last_read:
                self._model = None
                try:
                    self._model = self._read()
                    self._companions = self._model.companions()
                finally:
                    self.last_read = self._revision(own)
            return self._model


def _state(path: Path) -> tuple[int, ...]:
    try:
        return Snapshot.of(path, path.stat())[1:]
    except (OSError, ValueError):
        return ()
