"""The line at which Python code takes another path for one input than for another."""

import linecache
import sys
from collections.abc import Callable, Collection
from types import CodeType, FrameType
from typing import Any

from onnx_doctor.model.source import Source

_MOST_STEPS = 1 << 20
"""A large transformer takes a few hundred thousand."""

_Step = tuple[CodeType, int, int]
"""An instruction, and its line."""


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def parting_line(
    first: Callable[[], object], second: Callable[[], object], libraries: Collection[str]
) -> Source | None:
    """None if the two calls take one path, apart from what happens in those packages and in Python's."""
    ignored = {*libraries, *sys.stdlib_module_names, "onnx_doctor"} - {"__main__"}
    one, other = _path(first, ignored), _path(second, ignored)
    at = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if not at:
        return None
    code, _, line = one[at - 1]
    return Source(
        code.co_filename, line, code.co_name, linecache.getline(code.co_filename, line).strip() or None
    )


def _path(call: Callable[[], object], ignored: Collection[str]) -> list[_Step]:
    """Instructions and not lines, since both arms of a conditional expression are on one line."""
    steps: list[_Step] = []

    def follow(frame: FrameType, event: str, _: object) -> Any:
        if package_of(frame) in ignored or len(steps) >= _MOST_STEPS:
            return None
        frame.f_trace, frame.f_trace_opcodes = follow, True
        steps.append((frame.f_code, frame.f_lasti, frame.f_lineno or frame.f_code.co_firstlineno))
        return follow

    earlier = sys.gettrace()
    sys.settrace(follow)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return steps
