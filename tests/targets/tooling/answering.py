"""The side of `rulings.ask` that is in the runtime's process. It must not import onnx or the product.

A value travels as JSON: a list for a sequence, null for none or a map, and a `Packed` for a tensor.
"""

import base64
import json
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Packed = dict[str, Any]
"""`type` as ONNX names it in lower case, `dims`, and `data`: the strings, or the raw bytes in base64."""
Run = Callable[[dict[str, Any], list[str]], list[Any]]
"""From the inputs by name and the names of the outputs, to the outputs."""

_NUMPY_NAMES = {"float": "float32", "double": "float64"}
_MOST_SECONDS = 60
"""No model here takes a tenth of that, unless the runtime is in an endless loop."""


def trial_of(model: Path) -> Path:
    """The file with its `inputs` and the `outputs` that are right for them. Without one, it is only loaded."""
    return model.with_suffix(".json")


def pack_bytes(type_name: str, dims: Sequence[int], raw: bytes) -> Packed:
    return {"type": type_name, "dims": list(dims), "data": base64.b64encode(raw).decode()}


def raw_bytes(tensor: Packed) -> bytes:
    return base64.b64decode(tensor["data"])


def pack(array: Any) -> Packed:
    """Of a type that NumPy has."""
    if array.dtype.kind in "OUS":
        texts = [each.decode() if isinstance(each, bytes) else str(each) for each in array.flat]
        return {"type": "string", "dims": list(array.shape), "data": texts}
    name = {own: onnx for onnx, own in _NUMPY_NAMES.items()}.get(array.dtype.name, array.dtype.name)
    return pack_bytes(name, array.shape, array.tobytes())


def unpack(tensor: Packed) -> Any:
    """None for a type that NumPy lacks."""
    import numpy as np

    if tensor["type"] == "string":
        return np.array(tensor["data"], object).reshape(tensor["dims"])
    name = _NUMPY_NAMES.get(tensor["type"], tensor["type"])
    if not hasattr(np, name) and name != "bool":
        return None
    return np.frombuffer(raw_bytes(tensor), name).reshape(tensor["dims"]).copy()


def _ruling(load: Callable[[str], tuple[dict[str, Any], Run]], path: str) -> dict[str, Any]:
    # A runtime's exception types share no base class.
    try:
        ruling, run = load(path)
    except Exception as error:  # noqa: BLE001
        return {"refusal": str(error)}
    if not (kept := trial_of(Path(path))).exists():
        return {"refusal": None, **ruling}
    trial = json.loads(kept.read_text("utf-8"))
    try:
        return {**ruling, "outputs": run(trial["inputs"], list(trial["outputs"]))}
    except Exception as error:  # noqa: BLE001
        return {**ruling, "failure": str(error)}


def answer_each(load: Callable[[str], tuple[dict[str, Any], Run]]) -> None:
    """`load` returns what it has to add to the ruling, and how to run the model."""
    for path in sys.stdin.read().splitlines():
        if sys.platform != "win32":
            signal.alarm(_MOST_SECONDS)
        print(f"\n{json.dumps(_ruling(load, path))}", flush=True)
