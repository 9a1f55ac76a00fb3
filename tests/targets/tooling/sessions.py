"""A script for `rulings.ask`: it creates a session for each model, with the given package and provider."""

import json
import os
import sys
from typing import Any

_CPU = "CPUExecutionProvider"


def _ruling(runtime: Any, path: str, provider: str) -> dict[str, Any]:
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if provider != _CPU:
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    try:
        session = runtime.InferenceSession(path, options, providers=[provider], enable_fallback=False)
    except Exception as error:  # noqa: BLE001 - the runtime's exception types share no base class
        return {"refusal": str(error)}
    if provider not in session.get_providers():
        sys.exit(f"{provider} did not start.")
    if provider == _CPU or not hasattr(session, "get_provider_graph_assignment_info"):
        return {"on_cpu": None}
    parts = [part for part in session.get_provider_graph_assignment_info() if part.ep_name == _CPU]
    return {"on_cpu": [(node.op_type, node.name) for part in parts for node in part.get_nodes()]}


def main(folder: str, provider: str) -> None:
    sys.path.insert(0, folder)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    for path in sys.stdin.read().splitlines():
        print(json.dumps(_ruling(onnxruntime, path, provider)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
