"""The real onnxruntime-gpu, on stand-ins for NVIDIA's libraries. It places nodes, and can run none.

This needs Linux, gcc and binutils.
"""

import re
import subprocess
from pathlib import Path

from tests.targets.tooling.rulings import install

_OPENED_BY_NAME = ("libcudnn.so", "libcudnn.so.9", "libcufft.so.11", "libcufft.so.12")
_LOOKED_UP_BY_NAME = re.compile(rb"cu(?:dnn|fft)[A-Z]\w+(?=\0)")
_ALLOCATES = "(void **out, unsigned long size) { *out = calloc(size + 1, 1); return 0; }"
_GIVES_HANDLE = "(void **out) { *out = calloc(64, 1); return 0; }"
_BODIES = {
    **dict.fromkeys(("cudaMalloc", "cudaMallocHost", "cudaHostAlloc"), _ALLOCATES),
    "cudnnCreate": _GIVES_HANDLE,
    "cudnnGetVersion": "(void) { return 91500; }",
    "cudnnDropoutGetStatesSize": "(void *handle, unsigned long *out) { *out = 64; return 0; }",
    "cudnnGetRNNWeightSpaceSize": "(void *handle, void *layer, unsigned long *out) { *out = 64; return 0; }",
    "cudnnGetTensorNdDescriptor": (
        "(void *tensor, int n, int *type, int *rank, int *dims, int *strides)"
        "{ *rank = n; while (n--) dims[n] = strides[n] = 1; return 0; }"
    ),
    "cudaGetDeviceCount": "(int *out) { *out = 1; return 0; }",
    "cudaGetDevice": "(int *out) { *out = 0; return 0; }",
}
"""Every other function does nothing, and reports success."""


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def install_on_stand_ins(version: str, folder: Path) -> dict[str, str]:
    """Returns the environment in which it finds the stand-ins."""
    install(folder, f"onnxruntime-gpu=={version}.*")
    versioned: dict[str, set[str]] = {name: set() for name in _OPENED_BY_NAME}
    functions = set(_BODIES)
    for name in ("cuda", "tensorrt"):
        provider = folder / f"onnxruntime/capi/libonnxruntime_providers_{name}.so"
        for library in re.findall(r"NEEDED.*\[(lib(?:cu|nv).*)\]", _output("readelf", "-d", provider)):
            versioned.setdefault(library, set())
        for symbol, library in re.findall(r" U (\w+)(?:@(\S+))?", _output("nm", "-D", "-u", provider)):
            if library in versioned or not (library or symbol == "Provider_GetHost"):
                functions.add(symbol)
                versioned.get(library, set()).add(symbol)
        functions.update(map(bytes.decode, _LOOKED_UP_BY_NAME.findall(provider.read_bytes())))
    _compile(folder, functions, versioned)
    return {"LD_LIBRARY_PATH": str(folder)}


def _compile(folder: Path, functions: set[str], versioned: dict[str, set[str]]) -> None:
    source, script = folder / "stand_ins.c", folder / "versions.map"
    bodies = (f"long {name}{_BODIES.get(name, '() { return 0; }')}\n" for name in sorted(functions))
    source.write_text("#include <stdlib.h>\n" + "".join(bodies), "utf-8")
    _output("gcc", "-c", "-fPIC", source, "-o", compiled := source.with_suffix(".o"))
    for library, symbols in versioned.items():
        script.write_text(f"{library} {{ {' '.join(f'{each};' for each in symbols)} }};", "utf-8")
        flags = f"-Wl,-soname,{library},--version-script,{script}"
        _output("gcc", "-shared", flags, compiled, "-o", folder / library)
