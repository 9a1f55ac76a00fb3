"""A model's inputs and outputs, which a runtime must be able to pass to and from its caller."""

from collections.abc import Iterator

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Declaration
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import quote


def ports(analysis: Analysis) -> Iterator[tuple[Declaration, Info]]:
    """Without the inputs that have a default, which a caller need not give."""
    graph = analysis.model.graph
    fed = [port for port in graph.inputs if not (port.value and port.value.initializer)]
    return ((port, analysis.info(port.value)) for port in (*fed, *graph.outputs))


def refusal_of_port(port: Declaration, info: Info, reason: str) -> Refusal:
    producer = port.value and port.value.producer
    is_zipped = producer and producer.is_op("ZipMap", "ai.onnx.ml")
    return Refusal(
        f"The {port.role} {quote(port.name)} is {info.type_text}, {reason}.",
        "Convert with `options={'zipmap': False}`, to get a tensor." if is_zipped else None,
        rule="interface-type-unsupported",
        subject=port,
    )
