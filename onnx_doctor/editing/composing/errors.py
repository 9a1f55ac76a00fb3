"""Why a composition was refused."""

from onnx_doctor.editing.errors import EditError


class CompositionError(EditError):
    """The models, or what was asked of them, do not fit together."""
