"""One difference between two models, as plain data."""

from typing import Literal, NamedTuple, get_args

from onnx_doctor.model.index import Node
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.wording import quote

Kind = Literal["precision", "interface", "sizes", "version", "structure", "weight", "finding", "metadata"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""What a reviewer should read first comes first."""


class Change(NamedTuple):
    kind: Kind
    location: str
    """In the new model, or in the old one for what is gone."""
    message: str
    breaking: bool = False
    """Whether a caller of the old model can fail with the new one."""
    scope: str = ""
    """Of a change of structure: the graph or function, and the path that the node's name has in it."""
    is_measurable: bool = False
    """Whether `--weights` has more to say of it."""
    is_folded: bool = False
    """Whether a change of precision explains it, so that a short report leaves it out."""

    @property
    def rank(self) -> tuple[bool, int]:
        return not self.breaking, KINDS.index(self.kind)

    def as_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "breaking": self.breaking,
            "location": well_formed(self.location),
            "message": well_formed(self.message),
        }


def label(node: Node) -> str:
    """The numbers of nodes differ between two models, so one without a name goes by its result."""
    result = None if node.name else next(filter(None, node.outputs), None)
    return f"{node.op_type} (giving {quote(result.name)})" if result else node.label
