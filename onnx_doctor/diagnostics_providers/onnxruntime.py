"""The rules: the model's versions, and the obstacles at its nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain

from onnx_doctor.analysis.faults import Fault
from onnx_doctor.analysis.structure.versions import needed_ir_version
from onnx_doctor.editing.opsets import ir_version_fix
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.rule import Severity
from onnx_doctor.model.index import Model, Node
from onnx_doctor.targets.onnxruntime.choice import Choice, resolve
from onnx_doctor.targets.onnxruntime.kernels import place
from onnx_doctor.targets.onnxruntime.loading import (
    Obstacle,
    first_release,
    obstacles,
    opsets_beyond,
    takes_model,
    unimported_domains,
)
from onnx_doctor.targets.onnxruntime.release import CPU, Release, spell
from onnx_doctor.targets.uses import Use
from onnx_doctor.text.wording import quote

_OLDEST_GUARANTEED_OPSET = 7
_NODE_RULES = (
    "operator-unsupported",
    "operator-version-unsupported",
    "node-type-inconsistent",
    "type-unsupported",
    "typestr-not-in-schema",
    "custom-operator-needs-library",
    "runtime-schema-violation",
    "kernel-limit",
    "loop-input-missing-shape",
    "external-shape-operand",
    "locale-required",
)


def _target(context: Context) -> Choice:
    return resolve(context.options.ort_version, context.options.ort_provider)


@check("runtime-ir-version-unsupported", on=whole_model)
def ir_version_unsupported(model: Model, context: Context) -> Iterator[Finding]:
    release, version = _target(context).release, model.proto.ir_version
    if not model.proto.HasField("ir_version"):
        yield Finding(model, f"The model has no IR version, which {release} requires.", is_echo=True)
    elif version > release.ir_version:
        upgrade = _upgrade(context, release, lambda later: later.ir_version >= version)
        message = f"The IR version is {version}, but {release} takes at most {release.ir_version}. {upgrade}"
        needed = needed_ir_version(context.model)
        if needed is not None and needed <= release.ir_version:
            advice = (
                f"Upgrade the runtime, or set `ir_version` to {needed}, which is all that the model needs."
            )
            yield Finding(model, message, advice, ir_version_fix(context.model))
        else:
            yield Finding(model, message)


@check("runtime-opset-unsupported", on=whole_model)
def opset_unsupported(model: Model, context: Context) -> Iterator[Finding]:
    release = _target(context).release
    if not model.opsets:
        yield Finding(model, f"The model imports no opset, which {release} requires.", is_echo=True)
    for domain, opset in opsets_beyond(model, release).items():
        upgrade = _upgrade(context, release, lambda later: domain not in opsets_beyond(model, later))  # noqa: B023
        message = (
            f"The model imports opset {opset} of {quote(domain or 'ai.onnx')}, "
            f"but {release} takes at most {release.opsets[domain]}. {upgrade}"
        )
        yield Finding(model, message)


@check("runtime-opset-unsupported", on=whole_model)
def function_domain_not_imported(_: Model, context: Context) -> Iterator[Finding]:
    release = _target(context).release
    for domain, call in unimported_domains(context, release).items():
        message = f"{call.label} is in the domain {quote(domain)}, which the model does not import."
        yield Finding(
            call,
            f"{message} {release} needs that.",
            "Add the domain to the model's `opset_import`.",
            is_echo=True,
        )


@check("runtime-schema-violation", on=lambda context: chain.from_iterable(context.analysis.faults.values()))
def contrib_operand_fault(fault: Fault, context: Context) -> Iterator[Finding]:
    """The analysis knows the shapes that the runtime's own operators need."""
    node = fault.target
    is_contrib = isinstance(node, Node) and node.domain == "com.microsoft"
    if fault.certain and is_contrib and node not in context.shared(_reported_nodes):
        yield Finding(node, fault.text, fault.suggestion, is_echo=True)


def _reported_nodes(context: Context) -> set[object]:
    found = chain.from_iterable(context.shared(_node_findings).values())
    return {finding.target for finding in found}


def _upgrade(context: Context, release: Release, takes_version: Callable[[Release], bool]) -> str:
    if first := first_release(lambda later: takes_model(context, later), after=release):
        return f"The first release to take this model is {spell(first.version)}."
    if first := first_release(takes_version, after=release):
        return f"The first release to take that is {spell(first.version)}, but none takes the whole model."
    return "No known release takes it."


@check("runtime-opset-too-old", on=whole_model)
def opset_too_old(model: Model, context: Context) -> Iterator[Finding]:
    opset = model.opsets.get("", _OLDEST_GUARANTEED_OPSET)
    if opset >= _OLDEST_GUARANTEED_OPSET or all(node.domain for node in model.nodes):
        return
    if "operator-version-unsupported" not in context.shared(_node_findings):  # else those nodes tell of it
        runtime = _target(context).release
        message = f"The opset is {opset}, but {runtime} supports opsets from {_OLDEST_GUARANTEED_OPSET} on."
        yield Finding(model, message)


def _node_findings(context: Context) -> dict[str, list[Finding]]:
    """By rule."""
    release, provider, _ = _target(context)
    findings: dict[str, list[Finding]] = {}
    for obstacle in obstacles(context, release, provider):
        node, refusal = obstacle.node, obstacle.refusal
        message = f"{node.label} {refusal.text}{_outlook(obstacle, release, provider)}"
        severity: Severity | None = None if refusal.fatal else "warning"
        finding = Finding(node, message, refusal.suggestion, severity=severity, is_echo=refusal.echo)
        findings.setdefault(refusal.rule, []).append(finding)
    return findings


def _outlook(obstacle: Obstacle, release: Release, provider: str) -> str:
    """Which later release takes the node, if one does."""
    if not obstacle.refusal.fatal:
        return ""
    version = obstacle.limit.lifted if obstacle.limit else _first_taker(obstacle.use, release)
    where = "" if provider == CPU else " on the CPU"
    return f" The first release to take it{where} is {spell(version)}." if version else ""


@lru_cache(maxsize=1024)
def _first_taker(use: Use, release: Release) -> tuple[int, int] | None:
    first = first_release(lambda later: place(use, later).refusal is None, after=release)
    return None if first is None else first.version


def _report(rule_name: str) -> None:
    check(rule_name, on=lambda context: context.shared(_node_findings).get(rule_name, ()))(
        lambda found: [found]
    )


for _rule_name in _NODE_RULES:
    _report(_rule_name)
