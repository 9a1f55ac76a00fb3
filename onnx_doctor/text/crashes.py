"""An unexpected exception, in one line that is enough for a bug report."""

import os
from pathlib import Path


def describe_crash(error: BaseException) -> str:
    """`KeyError: 'x' (graphs.py:12)`. With `ONNX_DOCTOR_TRACEBACK` set, the traceback goes to stderr too."""
    import traceback

    if os.environ.get("ONNX_DOCTOR_TRACEBACK"):
        traceback.print_exception(error)
    text = str(error).partition("\n")[0][:300]
    summary = f"{type(error).__name__}: {text}" if text else type(error).__name__
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if not places or places[-1][0].startswith("<"):
        return summary
    return f"{summary} ({Path(places[-1][0]).name}:{places[-1][1]})"
