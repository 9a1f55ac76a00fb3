"""DOT into a picture, by whichever Graphviz is at hand."""

import importlib.util
import shutil
import subprocess

PICTURES = frozenset({"svg", "png", "pdf"})


class RenderError(RuntimeError):
    """There is no Graphviz, or it failed."""


def render(dot: str, picture: str) -> bytes:
    """`picture` is one of `PICTURES`. The program comes first, because Ctrl-C can stop it."""
    if program := shutil.which("dot"):
        return _by_program(program, dot, picture)
    if importlib.util.find_spec("pygraphviz"):
        return _by_library(dot, picture)
    raise RenderError(
        f"Drawing a .{picture} file needs Graphviz. Install onnx-doctor's `render` extra "
        "(`pip install 'pygraphviz>=2'`), or put Graphviz's `dot` on PATH (`apt install graphviz`, "
        "`brew install graphviz`). A .dot file needs neither."
    )


def _by_program(program: str, dot: str, picture: str) -> bytes:
    try:
        result = subprocess.run(
            [program, f"-T{picture}"], input=dot.encode(), capture_output=True, check=False
        )
    except OSError as error:
        raise RenderError(f"{program} cannot be run: {error.strerror}.") from error
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip()[-300:] or f"exit code {result.returncode}"
        raise RenderError(f"Graphviz failed: {reason}")
    return result.stdout


def _by_library(dot: str, picture: str) -> bytes:
    try:
        import pygraphviz

        return bytes(pygraphviz.AGraph(string=dot).draw(format=picture, prog="dot"))
    except (ImportError, OSError, ValueError) as error:
        raise RenderError(f"pygraphviz failed: {error}") from error
