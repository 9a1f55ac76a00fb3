"""Start-up, which is most of a typical run.

`import onnx` loads NumPy and protobuf's text formats, which takes longer than checking most models,
and a check needs only onnx's protos and its compiled core. So the command line stands an unrun
`onnx` module in for the package. Submodules import through it as usual, it hands out the protos,
and the package's own `__init__` runs in it as soon as anything else is asked for.

This is for a process of our own. Importing `onnx_doctor` as a library changes nothing about onnx.
"""

import gc
import importlib
import importlib.util
import sys


def prepare_process() -> None:
    _defer_onnx()
    # An index is millions of objects that live until the end, so frequent collections free nothing.
    gc.set_threshold(1_000_000, 2, 2)


def _defer_onnx() -> None:
    spec = None if "onnx" in sys.modules else importlib.util.find_spec("onnx")
    if spec is None or spec.loader is None:
        return
    loader, package = spec.loader, importlib.util.module_from_spec(spec)

    def attribute(name: str) -> object:
        if name[0].isupper():
            protos = importlib.import_module("onnx.onnx_pb")
            if hasattr(protos, name):
                return getattr(protos, name)
        elif name.startswith("__") and name not in ("__version__", "__all__"):
            raise AttributeError(name)
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, name)

    package.__getattr__ = attribute  # type: ignore[method-assign]
    sys.modules["onnx"] = package
