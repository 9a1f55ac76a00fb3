"""What a comparison found, as plain data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from onnx_doctor.model.index import Node
from onnx_doctor.model.source import Source
from onnx_doctor.running.measures import Difference
from onnx_doctor.running.timing import Race
from onnx_doctor.text.escaping import well_formed


class Output(NamedTuple):
    name: str
    difference: Difference
    """On the input where it is worst."""
    sample: str


class Cause(NamedTuple):
    location: str
    """In the model."""
    message: str
    source: Source | None
    reference_nodes: list[str]
    nodes: list[str]
    gain: str = ""
    """A sentence on what the outputs gain without it."""

    @property
    def text(self) -> str:
        return f"{self.message} {self.gain}".rstrip()


class Cure(NamedTuple):
    files: list[Path]
    """The model last."""
    places: int
    snr: float


@dataclass
class Report:
    title: str
    min_snr: float
    reason: str = ""
    """Why that is the threshold, if it is not the usual one."""
    samples: list[str] = field(default_factory=list)
    are_generated: bool = False
    outputs: list[Output] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    node_levels: dict[Node, float] = field(default_factory=dict)
    """If asked for: the signal to noise of the worst place that each node of the model works in."""
    exclude: list[str] = field(default_factory=list)
    """Nodes of the reference. With these left as they are, the model would agree."""
    is_narrowed: bool = False
    """Whether the model has fewer bits than the reference, so that a converter made it."""
    cure: Cure | None = None
    refusal: str = ""
    """Why no cure was written, though one was asked for."""
    latency: Race | None = None
    """The reference runs first, on the first of the samples."""
    notes: list[str] = field(default_factory=list)

    @property
    def agree(self) -> bool:
        return all(output.difference.passes for output in self.outputs)

    def as_json(self) -> dict[str, Any]:
        return {
            "agree": self.agree,
            "min_snr_db": self.min_snr,
            "inputs": _texts(self.samples),
            "generated": self.are_generated,
            "outputs": [
                {
                    "name": well_formed(name),
                    "agree": found.passes,
                    "snr_db": None if found.snr is None else round(found.snr, 2),
                    "flaw": well_formed(found.flaw) or None,
                    "input": well_formed(sample),
                }
                for name, found, sample in self.outputs
            ],
            "causes": [
                {
                    "location": well_formed(cause.location),
                    "message": well_formed(cause.text),
                    "source": cause.source and cause.source.as_json(),
                    "reference_nodes": _texts(cause.reference_nodes),
                    "nodes": _texts(cause.nodes),
                }
                for cause in self.causes
            ],
            "exclude": _texts(self.exclude),
            "latency": self.latency and self.latency.as_json(),
            "notes": _texts([*self.notes, *filter(None, [self.refusal])]),
        }


def _texts(texts: list[str]) -> list[str]:
    return [well_formed(text) for text in texts]


def names_of(nodes: list[Node]) -> list[str]:
    """A node without a name goes by its location."""
    return list(dict.fromkeys(node.name or node.location for node in nodes))


def decibel_text(snr: float) -> str:
    return f"{round(snr, 1) + 0:.1f} dB"  # adding 0 drops the sign of -0.0
