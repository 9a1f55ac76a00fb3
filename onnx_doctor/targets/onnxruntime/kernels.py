"""Finding a node's kernel as the runtime does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from onnx_doctor.analysis.schemas import Signature
from onnx_doctor.targets.onnxruntime.expansion import REWRITTEN, expansion
from onnx_doctor.targets.onnxruntime.release import CPU, Kernel, Release
from onnx_doctor.targets.onnxruntime.schemas import bound, schema_breach, unknown_operator
from onnx_doctor.targets.onnxruntime.signatures import runtime_signature
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.type_names import type_choice, type_name
from onnx_doctor.targets.uses import Use
from onnx_doctor.text.wording import listing

_HALF, _FLOAT = "tensor(float16)", "tensor(float)"

Types = Mapping[str, str | None]
"""By type variable and by parameter name, since a kernel may use either. None if unknown."""


class Placement(NamedTuple):
    refusal: Refusal | None = None
    on_cpu_kernel: bool = False
    """Whether the limits of the operator's own CPU kernel apply."""


@lru_cache(maxsize=1 << 14)
def place(use: Use, release: Release, provider: str = CPU) -> Placement:
    schema = runtime_signature(release, use.operator, use.opset)
    if schema is None:
        return Placement(unknown_operator(use, release))
    if use.operator == ("", "Constant"):  # it becomes an initializer, whatever its type
        return Placement()
    if (breach := schema_breach(use, schema, release)) or not use.reached:
        return Placement(breach)
    types = _types(use, schema)
    own = _mismatch(use, schema, types, release, provider)
    if own is None:
        return Placement(on_cpu_kernel=provider == CPU)
    fallback = own._replace(fails="fallback")
    cpu = own if provider == CPU else _mismatch(use, schema, types, release, CPU)
    if cpu is None:
        return Placement(fallback, on_cpu_kernel=True)
    body = expansion(use)
    inner = _worst_in(body or (), release, provider)
    if body is not None and not (inner and inner.is_fatal):
        return Placement(inner)
    if _runs_in_float(use, schema, types, release):
        return Placement(None if provider == CPU else fallback, on_cpu_kernel=True)
    if provider != CPU and release.version < REWRITTEN.get(use.operator, (0, 0)):
        text = f"{own.text} The CPU has none either, so it runs only if all of its function body does."
        return Placement(own._replace(text=text, fails="maybe"))
    if provider != CPU:
        return Placement(own._replace(text=f"{own.text} The CPU cannot take it either."))
    return Placement(inner if inner and own.rule != "type-unsupported" else own)


def _types(use: Use, schema: Signature) -> Types:
    """The runtime goes by the first operand or result that has the variable."""
    types: dict[str, str | None] = {}
    for formal, info in (*bound(schema.inputs, use.inputs), *bound(schema.outputs, use.outputs)):
        for key in (formal.variable, formal.name):
            if key not in types or (types[key] is None and formal.homogeneous):
                types[key] = info.type_string
    return types


def _runs_in_float(use: Use, schema: Signature, types: Types, release: Release) -> bool:
    """Around a node with a float16 operand, the runtime casts every float16 to float32 and back."""
    if not any(info and info.type_string in (_HALF, None) for info in use.inputs):
        return False
    widened = {key: _FLOAT if actual == _HALF else actual for key, actual in types.items()}
    return _mismatch(use, schema, widened, release, CPU) is None


def _worst_in(body: Sequence[Use], release: Release, provider: str) -> Refusal | None:
    refusals = [
        refusal._replace(
            text=f"runs as its function body, in which {use.operator[1]} {refusal.text}", is_echo=False
        )
        for use in body
        if (refusal := place(use, release, provider).refusal) and (refusal.is_fatal or not is_slight(use))
    ]
    return max(refusals, key=lambda refusal: refusal.is_fatal, default=None)


def is_slight(use: Use) -> bool:
    """In a function body, scalars and vectors are constants and shape arithmetic."""
    return all(each is None or each.info.rank in (0, 1) for each in use.outputs)


def _mismatch(use: Use, schema: Signature, types: Types, release: Release, provider: str) -> Refusal | None:
    """Why the provider has no kernel for the node."""
    name = provider.removesuffix("ExecutionProvider")
    kernels = release.kernels(use.operator, provider)
    if not kernels:
        return Refusal(f"has no {name} kernel in {release}.", rule="operator-unsupported")
    current = [kernel for kernel in kernels if kernel.serves(schema.version)]
    if not current:
        spans = listing(_served_opsets(use, kernels, release)) or "that it does not take"
        text = f"is at opset {use.opset}, but {release} has {name} kernels only for the opsets {spans}."
        return Refusal(text, rule="operator-version-unsupported")
    clashes = [_clashes(kernel, types) for kernel in current]
    if not all(clashes):
        return None
    # Name the variables that no kernel takes, else those that no kernel takes together.
    variables = sorted(set.intersection(*clashes))[:1] or sorted(set.union(*clashes))
    holders = {formal.variable: formal.name for formal in reversed([*schema.inputs, *schema.outputs])}
    names = {variable: holders.get(variable, variable) for variable in variables}
    given = listing(f"{type_name(types[variable] or '')} for {names[variable]}" for variable in variables)
    text = f"has {given}, but the {name} kernels of {release} take {_choices(current, variables)}."
    return Refusal(text, rule="type-unsupported")


def _clashes(kernel: Kernel, types: Types) -> set[str]:
    return {
        key for key, allowed in kernel.types.items() if (actual := types.get(key)) and actual not in allowed
    }


def _choices(kernels: Sequence[Kernel], variables: Sequence[str]) -> str:
    if len(variables) == 1:
        return type_choice(each for kernel in kernels for each in kernel.types[variables[0]])
    combinations = {
        ", ".join(type_choice(kernel.types[key]) if key in kernel.types else "any" for key in variables)
        for kernel in kernels
    }
    return listing((f"({combination})" for combination in sorted(combinations)), "or", most=24)


def _served_opsets(use: Use, kernels: Sequence[Kernel], release: Release) -> Iterator[str]:
    """The runs of opsets at which one of the kernels serves the operator."""
    versions = release.schema_versions(use.operator)
    end = release.opsets.get(use.operator[0], versions[-1]) + 1
    start = None
    for version in (*versions, end):
        served = version < end and any(kernel.serves(version) for kernel in kernels)
        if served and start is None:
            start = version
        elif not served and start is not None:
            yield f"{start} to {version - 1}" if start < version - 1 else str(start)
            start = None
