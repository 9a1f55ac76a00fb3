"""What a browser adds to the runtime's own limits."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Model
from onnx_doctor.targets.geometry import may_drop_last_window
from onnx_doctor.targets.ports import ports, refusal_of_port
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.uses import uses
from onnx_doctor.text.wording import byte_size

_NIBBLES = (TensorProto.UINT4, TensorProto.INT4)
_ARRAY_TYPES = frozenset({*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), *_NIBBLES})
_ADDRESS_SPACE = 1 << 32


def of_ports(analysis: Analysis, target: Target) -> Iterator[Refusal]:
    for port, info in ports(analysis):
        if info.kind == "tensor" and info.dtype and info.dtype not in _ARRAY_TYPES:
            yield refusal_of_port(port, info, f"for which {target} has no JavaScript type")
        elif port.role == "output" and info.dtype in _NIBBLES:
            yield refusal_of_port(port, info, f"which {target} cannot hand to JavaScript")._replace(
                fails="maybe"
            )
        elif {info.kind, info.element and info.element.kind} & {"sequence", "map"}:
            # A session is created, and a run that does not ask for such an output succeeds.
            reason = f"but {target} passes only tensors to and from JavaScript"
            yield refusal_of_port(port, info, reason)._replace(fails="maybe")


def of_pooling(analysis: Analysis) -> Iterator[Refusal]:
    """These builds refuse a declared shape that their inference disputes, and here that is off by one."""
    for use, sites in uses(analysis).items():
        if use.operator == ("", "AveragePool") or (use.operator == ("", "MaxPool") and (use.opset or 0) < 22):
            for site in sites:
                if may_drop_last_window(site.op) and isinstance(site.op.dim(0, -1), int):
                    text = (
                        "has a last window in the padding, so that {runtime} may refuse the shapes after it."
                    )
                    yield Refusal(
                        text,
                        "Use ceil_mode=0, with pads that give the same size.",
                        "maybe",
                        subject=site.node,
                    )


def of_size(model: Model, target: Target) -> Iterator[Refusal]:
    size = sum(tensor.nbytes or 0 for tensor in model.tensors)
    if size >= _ADDRESS_SPACE:
        text = f"The weights take {byte_size(size)}, but {target} has {byte_size(_ADDRESS_SPACE)} of memory."
        yield Refusal(text, fails="maybe", rule="model-too-large", subject=model)
