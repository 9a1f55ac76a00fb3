"""How a kernel's limit is written: a generator over a node, beside others of its operator family."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.onnxruntime.release import Operator, Version

Failure = Literal["load", "run", "maybe"]
"""When the session is created; whenever the node runs; or in a way that is only worth a warning."""


class Limit(NamedTuple):
    text: str
    """Goes on from the node's label. `{runtime}` stands for the release."""
    suggestion: str | None = None
    fails: Failure = "load"
    since: Version = (0, 0)
    lifted: Version | None = None
    """The first release without the limit."""
    rule: str = "kernel-limit"
    of_cpu_kernel: bool = True
    """False if it holds whatever runs the node."""

    def holds_in(self, version: Version) -> bool:
        return self.since <= version and (self.lifted is None or version < self.lifted)


Finder = Callable[[Op], Iterator[Limit]]
LIMITS: dict[Operator, list[Finder]] = {}


def limit(*op_types: str, domain: str = "") -> Callable[[Finder], Finder]:
    def register(find: Finder) -> Finder:
        for op_type in op_types:
            LIMITS.setdefault((domain, op_type), []).append(find)
        return find

    return register
