"""Prints what the onnxruntime of this interpreter can do, as JSON.

This is a script, run in a process of its own: listing kernels segfaults on a GPU build without CUDA.
It needs nothing but onnxruntime, so it also runs in the bare environment of an old release.
"""

import json
import os
import re
import sys
from typing import Any

_RESERVED_DOMAINS = (
    "ai.onnx.training",
    "ai.onnx.preview",
    "ai.onnx.preview.training",
    "com.microsoft.experimental",
    "org.pytorch.aten",
)
"""The runtime limits their opsets although it has no operator in them."""


def _empty_model(ir_version: int, domain: str, opset: int) -> bytes:
    """A `ModelProto` with one opset import and an empty graph. Both numbers must be below 128."""
    imported = bytes([0x0A, len(domain), *domain.encode(), 0x10, opset])
    return bytes([0x08, ir_version, 0x3A, 0, 0x42, len(imported), *imported])


def _limit(runtime: Any, model: bytes, pattern: str) -> int | None:
    """The number that the runtime states when it refuses `model`."""
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    try:
        runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # noqa: BLE001 - the runtime's exception types share no base class
        if match := re.search(pattern, str(error)):
            return int(match[1])
    return None


def _parameter(formal: Any) -> str:
    mark = {"Single": "", "Optional": "?", "Variadic": "+" if formal.isHomogeneous else "*"}
    return f"{formal.name}{mark[formal.option.name]}:{formal.typeStr.replace(' ', '')}"


def _types(types: list[str]) -> str:
    """A plain tensor is written as its element type. A map's values are spelled as kernels spell them."""
    spelled = (re.sub(r",(\w+)\)", r",tensor(\1))", each.replace(" ", "")) for each in types)
    return " ".join(sorted(re.sub(r"^tensor\((.*)\)$", r"\1", each) for each in spelled))


def _schema(schema: Any) -> list[Any]:
    """Domain, name, version, inputs, outputs, attributes, least counts and types, for `signatures.py`."""
    head = [schema.domain, schema.name, schema.since_version]
    if schema.deprecated:
        return head
    attributes = (
        f"{name}{'' if attribute.required else '?'}:{int(attribute.type)}"
        for name, attribute in sorted(schema.attributes.items())
    )
    return [
        *head,
        ";".join(map(_parameter, schema.inputs)),
        ";".join(map(_parameter, schema.outputs)),
        ";".join(attributes),
        [schema.min_input, schema.min_output],
        {each.type_param_str: _types(each.allowed_type_strs) for each in schema.type_constraints},
    ]


def _kernel(kernel: Any) -> list[Any]:
    first, last = kernel.version_range
    types = {variable: _types(allowed) for variable, allowed in sorted(kernel.type_constraints.items())}
    return [kernel.domain, kernel.op_name, first, None if last == 2**31 - 1 else last, types]


def main() -> None:
    sys.path[:0] = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.pop("ALLOW_RELEASED_ONNX_OPSET_ONLY", None)
    import onnxruntime as runtime
    from onnxruntime.capi import _pybind_state as state

    # One line before the call that may crash, so that the parent can still name the providers.
    print(json.dumps({"providers": runtime.get_available_providers()}), flush=True)
    kernels: dict[str, list[Any]] = {}
    for kernel in state.get_all_opkernel_def():
        kernels.setdefault(kernel.provider, []).append(_kernel(kernel))
    schemas = [_schema(schema) for schema in state.get_all_operator_schema()]
    limits = {
        domain: _limit(runtime, _empty_model(7, domain, 99), r"is till opset (\d+)")
        for domain in sorted({schema[0] for schema in schemas}.union(_RESERVED_DOMAINS))
    }
    facts = {
        "wheel": runtime.__version__,
        "ir_version": _limit(runtime, _empty_model(99, "", 13), r"max supported IR version: (\d+)"),
        "opsets": {domain: limit for domain, limit in limits.items() if limit},
        "schemas": schemas,
        "kernels": kernels,
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
