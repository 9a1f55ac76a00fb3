"""Whether a release of the runtime takes a model, and which of its nodes it does not."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.schemas import signature
from onnx_doctor.model.index import Node
from onnx_doctor.targets.forms import Finder
from onnx_doctor.targets.onnxruntime.graphs import is_malformed
from onnx_doctor.targets.onnxruntime.kernels import place
from onnx_doctor.targets.onnxruntime.limits import LIMITS, limits_of
from onnx_doctor.targets.onnxruntime.optimizer import is_optimized_away
from onnx_doctor.targets.onnxruntime.release import CPU, Release
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import Operator, Refusal, Version, spell
from onnx_doctor.targets.uses import Site, Use, uses

DeviceLimits = Mapping[Operator, Finder]
"""What a GPU provider has against nodes that it has a kernel for."""

_NO_LIMITS: DeviceLimits = {}
_KERNEL_RULES = ("operator-unsupported", "operator-version-unsupported", "type-unsupported")


class Loading:
    """One model, to be tried on any release. What does not depend on the release is worked out once."""

    def __init__(self, analysis: Analysis) -> None:
        self.model = analysis.model
        self._analysis = analysis
        self._limits: dict[tuple[Use, bool], list[Refusal]] = {}

    @cached_property
    def _uses(self) -> dict[Use, list[Site]]:
        return uses(self._analysis)

    def succeeds_in(self, release: Release) -> bool:
        """On the CPU."""
        model = self.model
        if not model.proto.HasField("ir_version") or not model.opsets:
            return False
        if model.proto.ir_version > release.ir_version or self.opsets_beyond(release):
            return False
        if self.unimported_domains(release):
            return False
        return not any(refusal.is_fatal for refusal in self.node_refusals(release))

    def opsets_beyond(self, release: Release) -> dict[str, int]:
        """The imports that are too new. The runtime refuses them even if no node needs them."""
        imports = self.model.opsets.items()
        return {domain: opset for domain, opset in imports if opset > release.opsets.get(domain, opset)}

    def unimported_domains(self, release: Release) -> dict[str, Node]:
        """Domains that only functions import, each with a call into it. Inlining loses the import."""
        return {
            call.domain: call
            for function in reversed(self.model.functions)
            if function in self._analysis.frames
            for call in reversed(function.calls)
            if call.domain not in self.model.opsets and call.domain not in release.opsets
        }

    def node_refusals(
        self, release: Release, provider: str = CPU, own: DeviceLimits = _NO_LIMITS
    ) -> Iterator[Refusal]:
        """What the release has against each node. Versions that are too new are not repeated here."""
        too_new = self.opsets_beyond(release)
        for use, sites in self._uses.items():
            if use.operator[0] in too_new and _is_newer(use, release):
                continue
            refusal, on_cpu_kernel = place(use, release, provider)
            if refusal:
                yield from _at_each(sites, refusal, use, release)
            elif not on_cpu_kernel and use.reached and (find := own.get(use.operator)):
                yield from (
                    site.placed(limit.said_of(release), self._analysis)
                    for site in sites
                    if not is_optimized_away(site)
                    for limit in find(site.op)
                )
            if use.operator in LIMITS and not (refusal and refusal.is_fatal):
                for limit in self._limits_of(use, on_cpu_kernel):
                    if limit.holds_in(release.version):
                        yield limit.said_of(release)

    def _limits_of(self, use: Use, on_cpu_kernel: bool) -> list[Refusal]:
        if (use, on_cpu_kernel) not in self._limits:
            self._limits[use, on_cpu_kernel] = [
                site.placed(limit, self._analysis)._replace(is_echo=True)
                for site in self._uses[use]
                for limit in limits_of(site.op, on_cpu_kernel)
            ]
        return self._limits[use, on_cpu_kernel]


def _at_each(sites: list[Site], refusal: Refusal, use: Use, release: Release) -> Iterator[Refusal]:
    needs_kernel = refusal.rule in _KERNEL_RULES and not refusal.is_echo
    for site in sites:
        if not (needs_kernel and is_optimized_away(site)):
            lifted = _first_taker(use, release) if refusal.is_fatal else None
            yield refusal._replace(subject=site.node, lifted=lifted)


def _is_newer(use: Use, release: Release) -> bool:
    """Whether the node may be a version of its operator that the release has never heard of."""
    formal = signature(*use.operator, use.opset)
    return formal is None or formal.version > release.opsets[use.operator[0]]


@lru_cache(maxsize=1024)
def _first_taker(use: Use, release: Release) -> Version | None:
    return first_release(lambda later: place(use, later).refusal is None, after=release)


def first_release(accepts: Callable[[Release], bool], after: Release | None = None) -> Version | None:
    later = (each for each in known_releases().values() if after is None or each.version > after.version)
    return next((release.version for release in later if accepts(release)), None)


def oldest_release(analysis: Analysis) -> str | None:
    """The oldest known release whose CPU provider takes the model, as `X.Y`."""
    version = None if is_malformed(analysis) else first_release(Loading(analysis).succeeds_in)
    return None if version is None else spell(version)
