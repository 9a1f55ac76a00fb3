"""A script for `rulings.ask`: it compiles and runs each model with the OpenVINO in the given folder."""

import sys
from functools import partial
from typing import Any

from tests.targets.tooling.answering import Packed, Run, answer_each, pack, pack_bytes, raw_bytes, unpack

_OPTIONS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
"""By default it computes in bfloat16 on the processors that have it."""
_NOT_IN_NUMPY = {
    "bf16": "bfloat16",
    "f8e4m3": "float8e4m3fn",
    "f8e5m2": "float8e5m2",
    "f8e8m0": "float8e8m0",
    "f4e2m1": "float4e2m1",
    "i4": "int4",
    "u4": "uint4",
}


def _fed(openvino: Any, port: Any, value: Any) -> Any:
    if not isinstance(value, dict):
        raise TypeError("Only tensors can be passed in.")
    if value["type"] == "string":
        return openvino.Tensor(unpack(value).astype(str))
    tensor = openvino.Tensor(port.get_element_type(), value["dims"])
    if raw := raw_bytes(value):
        memoryview(tensor.data.reshape(-1)).cast("B")[:] = raw
    return tensor


def _packed(tensor: Any) -> Packed:
    name = tensor.element_type.get_type_name()
    if name in _NOT_IN_NUMPY:
        return pack_bytes(_NOT_IN_NUMPY[name], tensor.shape, tensor.data.tobytes())
    return pack(tensor.str_data if name == "string" else tensor.data)


def _run(openvino: Any, model: Any, inputs: dict[str, Any], names: list[str]) -> list[Any]:
    request = model.create_infer_request()
    for position, port in enumerate(model.inputs):
        # An input that is passed straight through takes the name of the output.
        name = next(iter(port.get_names() & inputs.keys()), list(inputs)[position])
        request.set_tensor(port, _fed(openvino, port, inputs[name]))
    request.infer()
    return [_packed(request.get_output_tensor(position)) for position in range(len(model.outputs))]


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    import openvino

    core = openvino.Core()

    def load(path: str) -> tuple[dict[str, Any], Run]:
        return {}, partial(_run, openvino, core.compile_model(core.read_model(path), "CPU", _OPTIONS))

    answer_each(load)


if __name__ == "__main__":
    main(*sys.argv[1:])
