"""The page's questions and their replies, whichever way they travel."""

from collections.abc import Mapping

from onnx_doctor.viewer.answers import PARTS, RefusedError, ViewedModel, answer, part_of
from onnx_doctor.viewer.catalogue import Catalogue
from onnx_doctor.viewer.following import FollowedFile
from onnx_doctor.viewer.page import OPENED
from onnx_doctor.viewer.structure import Json

Opened = FollowedFile | ViewedModel | None
"""What the command was given."""


class Routes:
    """A query names a model by its id, never by a path."""

    def __init__(self, opened: Opened) -> None:
        self.catalogue = Catalogue()
        self._opened = opened

    @property
    def settings(self) -> Json:
        return {"start": OPENED if self._opened else None, "follows": isinstance(self._opened, FollowedFile)}

    def reply(self, route: str, query: Mapping[str, str]) -> Json | None:
        """None if there is no such route."""
        opened, model_id = self._opened, query.get("model", "")
        if route == "backend-tests":
            return answer(self.catalogue.poll)
        if route == "revision" and isinstance(opened, FollowedFile):
            return answer(opened.revision)
        if route == "counterparts" and isinstance(opened, FollowedFile):
            edition, revision = query.get("edition", ""), query.get("revision")
            return answer(lambda: opened.counterparts(edition, self._model(OPENED, revision)))
        if route not in PARTS:
            return None
        reply = answer(lambda: part_of(self._model(model_id, query.get("revision")), route, query))
        if model_id == OPENED and isinstance(opened, FollowedFile):
            reply["revision"] = opened.last_read
        return reply

    def _model(self, model_id: str, revision: str | None) -> ViewedModel:
        if model_id != OPENED or self._opened is None:
            return self.catalogue.open(model_id)
        if isinstance(self._opened, ViewedModel):
            return self._opened
        model = self._opened.model()
        if revision not in (None, self._opened.last_read):  # the page's ids would mean other nodes
            raise RefusedError("The file has changed.")
        return model
