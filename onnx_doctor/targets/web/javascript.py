"""What a browser adds to the runtime's own limits."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Model
from onnx_doctor.targets.ports import ports, refusal_of_port
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.text.wording import byte_size

_ARRAY_TYPES = frozenset(
    {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.UINT4, TensorProto.INT4}
)
_ADDRESS_SPACE = 1 << 32


def of_ports(analysis: Analysis, target: Target) -> Iterator[Refusal]:
    for port, info in ports(analysis):
        if info.kind == "tensor" and info.dtype and info.dtype not in _ARRAY_TYPES:
            yield refusal_of_port(port, info, f"for which {target} has no JavaScript type")
        elif info.kind in ("sequence", "map"):
            # A session is created, and a run that does not ask for such an output succeeds.
            reason = f"but {target} passes only tensors to and from JavaScript"
            yield refusal_of_port(port, info, reason)._replace(fails="maybe")


def of_size(model: Model, target: Target) -> Iterator[Refusal]:
    size = sum(tensor.nbytes or 0 for tensor in model.tensors)
    if size >= _ADDRESS_SPACE:
        text = f"The weights take {byte_size(size)}, but {target} has {byte_size(_ADDRESS_SPACE)} of memory."
        yield Refusal(text, fails="maybe", rule="model-too-large", subject=model)
