"""A script for `rulings.ask`: it makes and runs a session for each model, with this package and provider."""

import ctypes
import os
import sys
from functools import partial
from typing import Any

from tests.targets.tooling.answering import Run, answer_each, pack, pack_bytes, raw_bytes, unpack

_CPU = "CPUExecutionProvider"


def _fed(runtime: Any, value: Any) -> Any:
    if not isinstance(value, dict):
        return value and [unpack(each) for each in value]
    if (array := unpack(value)) is not None:
        return array
    tensor = runtime.OrtValue.ortvalue_from_shape_and_type(value["dims"], value["code"])
    ctypes.memmove(tensor.data_ptr(), raw := raw_bytes(value), len(raw))
    return tensor


def _packed(value: Any) -> Any:
    if isinstance(value, list):
        return [_packed(each) for each in value]
    return None if value is None or isinstance(value, dict) else pack(value)


def _run(runtime: Any, session: Any, inputs: dict[str, Any], names: list[str]) -> list[Any]:
    import numpy as np

    feeds = {name: _fed(runtime, value) for name, value in inputs.items()}
    types = {each.name: each.type.removeprefix("tensor(").removesuffix(")") for each in session.get_outputs()}
    if all(
        "(" in each or each in ("string", "float", "bool") or hasattr(np, each) for each in types.values()
    ):
        return _packed(session.run(names, feeds))  # type: ignore[no-any-return]
    # An output of a type that NumPy lacks can only be read from the runtime's memory.
    wrap = runtime.OrtValue.ortvalue_from_numpy
    feeds = {name: wrap(each) if isinstance(each, np.ndarray) else each for name, each in feeds.items()}
    return [
        pack_bytes(types[name], each.shape(), ctypes.string_at(each.data_ptr(), each.tensor_size_in_bytes()))
        for name, each in zip(names, session.run_with_ort_values(names, feeds), strict=True)
    ]


def _load(runtime: Any, provider: str, path: str) -> tuple[dict[str, Any], Run]:
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if provider != _CPU:
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = runtime.InferenceSession(path, options, providers=[provider], enable_fallback=False)
    if provider not in session.get_providers():
        sys.exit(f"{provider} did not start.")
    if provider == _CPU:
        return {"on_cpu": None}, partial(_run, runtime, session)
    return {"on_cpu": _on_cpu(session)}, lambda *_: []  # nothing runs on stand-ins


def _on_cpu(session: Any) -> list[tuple[str, str]] | None:
    if not hasattr(session, "get_provider_graph_assignment_info"):
        return None
    parts = [part for part in session.get_provider_graph_assignment_info() if part.ep_name == _CPU]
    return [(node.op_type, node.name) for part in parts for node in part.get_nodes()]


def main(folder: str, provider: str) -> None:
    sys.path.insert(0, folder)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    answer_each(partial(_load, onnxruntime, provider))


if __name__ == "__main__":
    main(*sys.argv[1:])
