"""Everything that stands between a model and one release of the runtime."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from onnx_doctor.analysis.schemas import signature
from onnx_doctor.lint.context import Context
from onnx_doctor.model.index import Model, Node
from onnx_doctor.targets.onnxruntime.kernels import place
from onnx_doctor.targets.onnxruntime.limits import LIMITS, Limit, limits_of
from onnx_doctor.targets.onnxruntime.release import CPU, Release, spell
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.uses import Site, Use, is_optimized_away, uses

_KERNEL_RULES = ("operator-unsupported", "operator-version-unsupported", "type-unsupported")


class Obstacle(NamedTuple):
    node: Node
    refusal: Refusal
    use: Use
    limit: Limit | None = None


def opsets_beyond(model: Model, release: Release) -> dict[str, int]:
    """The imports that are too new. The runtime refuses them even if no node needs them."""
    return {
        domain: opset for domain, opset in model.opsets.items() if opset > release.opsets.get(domain, opset)
    }


def unimported_domains(context: Context, release: Release) -> dict[str, Node]:
    """Domains of functions that only other functions import, each with a call. Inlining loses the import."""
    model = context.model
    return {
        call.domain: call
        for function in reversed(model.functions)
        if function in context.analysis.frames
        for call in reversed(function.calls)
        if call.domain not in model.opsets and call.domain not in release.opsets
    }


def obstacles(context: Context, release: Release, provider: str = CPU) -> Iterator[Obstacle]:
    """What the release has against each node. Versions that are too new are not repeated here."""
    too_new = opsets_beyond(context.model, release)
    for use, sites in context.shared(uses).items():
        if use.operator[0] in too_new and _is_newer(use, release):
            continue
        refusal, on_cpu_kernel = place(use, release, provider)
        if refusal:
            needs_kernel = refusal.rule in _KERNEL_RULES and not refusal.echo
            yield from (
                Obstacle(site.node, refusal, use)
                for site in sites
                if not (needs_kernel and is_optimized_away(site))
            )
        if use.operator in LIMITS and not (refusal and refusal.fatal):
            for site, limit in _limits(context, use, sites):
                if limit.holds_in(release.version) and (on_cpu_kernel or not limit.of_cpu_kernel):
                    always_runs = site.frame in context.analysis.unconditional
                    yield Obstacle(site.node, _refusal(limit, release, always_runs), use, limit)


def _is_newer(use: Use, release: Release) -> bool:
    """Whether the node may be a version of its operator that the release has never heard of."""
    formal = signature(*use.operator, use.opset)
    return formal is None or formal.version > release.opsets[use.operator[0]]


def _found_limits(_: Context) -> dict[Use, list[tuple[Site, Limit]]]:
    return {}


def _limits(context: Context, use: Use, sites: list[Site]) -> list[tuple[Site, Limit]]:
    """Found once, for all releases."""
    found = context.shared(_found_limits)
    if use not in found:
        found[use] = [(site, limit) for site in sites for limit in limits_of(site.op)]
    return found[use]


def _refusal(limit: Limit, release: Release, always_runs: bool) -> Refusal:
    fatal = limit.fails == "load" or (limit.fails == "run" and always_runs)
    text = limit.text.replace("{runtime}", str(release))
    return Refusal(limit.rule, text, limit.suggestion, fatal, echo=True)


def takes_model(context: Context, release: Release) -> bool:
    model = context.model
    if not model.proto.HasField("ir_version") or not model.opsets:
        return False
    if model.proto.ir_version > release.ir_version or opsets_beyond(model, release):
        return False
    if unimported_domains(context, release):
        return False
    return not any(obstacle.refusal.fatal for obstacle in obstacles(context, release))


def first_release(accepts: Callable[[Release], bool], after: Release | None = None) -> Release | None:
    later = (each for each in known_releases().values() if after is None or each.version > after.version)
    return next(filter(accepts, later), None)


def oldest_release(context: Context) -> str | None:
    """The oldest known release whose CPU provider takes the model, as `X.Y`."""
    release = first_release(lambda release: takes_model(context, release))
    return None if release is None else spell(release.version)
