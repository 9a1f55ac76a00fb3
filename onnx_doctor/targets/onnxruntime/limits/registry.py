"""How a kernel's limit is written: a generator over a node, beside others of its operator family.

It yields what any release refuses, with `since` and `lifted`. `{runtime}` in a text stands for the release.
"""

from collections.abc import Callable

from onnx_doctor.targets.forms import Finder
from onnx_doctor.targets.target import Failure, Operator, Refusal

LIMITS: dict[Operator, list[tuple[Finder, bool]]] = {}
"""Each with its `of_cpu_kernel`."""


def limit(*op_types: str, domain: str = "", of_cpu_kernel: bool = True) -> Callable[[Finder], Finder]:
    """`of_cpu_kernel` is False for a limit that holds whatever runs the node."""

    def register(find: Finder) -> Finder:
        for op_type in op_types:
            LIMITS.setdefault((domain, op_type), []).append((find, of_cpu_kernel))
        return find

    return register


def not_implemented(feature: str, suggestion: str | None = None, fails: Failure = "load") -> Refusal:
    """For what the operator offers, and only other providers have."""
    return Refusal(f"has {feature}, which {{runtime}} does not implement on the CPU.", suggestion, fails)
