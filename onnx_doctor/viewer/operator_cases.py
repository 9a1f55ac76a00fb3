"""A script that collects onnx's operator test cases, for `catalogue.py`.

It writes a `done total` line per module, an empty line, and then a zip archive of the models or,
with a failing exit status, the reason.
"""

import importlib
import pkgutil
import sys
from contextlib import redirect_stdout
from io import BytesIO
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile


def collect(progress: BinaryIO) -> bytes:
    from onnx.backend.test.case import node

    # Importing a module builds its cases. `collect_testcases` would do it too, but silently.
    modules = [module.name for module in pkgutil.iter_modules(node.__path__)]
    for done, name in enumerate(modules):
        progress.write(f"{done} {len(modules)}\n".encode())
        progress.flush()
        importlib.import_module(f"{node.__name__}.{name}")
    models = {case.name: case.model for case in node.collect_testcases() if case.model}
    archive = BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED) as opened:
        for name, model in models.items():
            opened.writestr(name, model.SerializeToString())
    return archive.getvalue()


def main() -> int:
    output = sys.stdout.buffer
    try:
        with redirect_stdout(sys.stderr):
            archive = collect(output)
    except Exception as error:  # noqa: BLE001
        output.write(f"\n{type(error).__name__}: {error}".encode())
        return 1
    output.write(b"\n" + archive)
    return 0


if __name__ == "__main__":
    sys.exit(main())
