"""All that one release has against a model, and which later release would do."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from itertools import chain

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Model, Node
from onnx_doctor.targets.onnxruntime.fallback import summarized
from onnx_doctor.targets.onnxruntime.graphs import name_clashes, structure_refusals
from onnx_doctor.targets.onnxruntime.loading import DeviceLimits, Loading, first_release
from onnx_doctor.targets.onnxruntime.release import CPU, Release
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.target import Refusal, Target, spell
from onnx_doctor.text.wording import domain_name, quote

_IR_VERSION, _OPSET = "runtime-ir-version-unsupported", "runtime-opset-unsupported"
_OLDEST_GUARANTEED_OPSET = 7


def refusals(analysis: Analysis, target: Target) -> list[Refusal]:
    return of_release(analysis, known_releases()[target.resolved], CPU, {})


def of_release(analysis: Analysis, release: Release, provider: str, own: DeviceLimits) -> list[Refusal]:
    """`provider` gets the first pick of nodes."""
    loading = Loading(analysis)
    of_nodes = [
        _with_outlook(each, release, provider) for each in loading.node_refusals(release, provider, own)
    ]
    found = [*_of_ir_version(loading, release), *_of_imports(loading, release), *name_clashes(loading.model)]
    found += structure_refusals(loading.model)
    found += [each for each in of_nodes if each.fails != "fallback"]
    if fallbacks := [each for each in of_nodes if each.fails == "fallback"]:
        found += summarized(fallbacks, analysis)
    found += _of_contrib_operands(analysis, {each.subject for each in found if each.fails != "fallback"})
    if all(each.rule != "operator-version-unsupported" for each in of_nodes):  # else those nodes tell of it
        found += _of_old_opset(analysis.model, release)
    return found


def _of_contrib_operands(analysis: Analysis, refused: Container[object]) -> Iterator[Refusal]:
    """The analysis knows the shapes that `com.microsoft` operators need. A refusal of the node says more."""
    for fault in chain.from_iterable(analysis.faults.values()):
        node = fault.subject
        if (
            fault.certain
            and isinstance(node, Node)
            and node.domain == "com.microsoft"
            and node not in refused
        ):
            text = fault.text.removeprefix(f"{node.label} ")
            yield Refusal(text, fault.suggestion, "run", "runtime-schema-violation", node, is_echo=True)


def _with_outlook(refusal: Refusal, release: Release, provider: str) -> Refusal:
    if not (refusal.is_fatal and refusal.lifted and release.has_usual_kernels):
        return refusal
    where = "" if provider == CPU else " on the CPU"
    outlook = f"The first release to take it{where} is {spell(refusal.lifted)}."
    return refusal._replace(text=f"{refusal.text} {outlook}")


def _of_ir_version(loading: Loading, release: Release) -> Iterator[Refusal]:
    model, version = loading.model, loading.model.proto.ir_version
    if not model.proto.HasField("ir_version"):
        text = f"The model has no IR version, which {release} requires."
        yield Refusal(text, rule=_IR_VERSION, subject=model, is_echo=True)
    elif version > release.ir_version:
        upgrade = _upgrade(loading, release, lambda later: later.ir_version >= version)
        text = f"The IR version is {version}, but {release} takes at most {release.ir_version}.{upgrade}"
        yield Refusal(text, rule=_IR_VERSION, subject=model, at_most=release.ir_version)


def _of_imports(loading: Loading, release: Release) -> Iterator[Refusal]:
    if not loading.model.opsets:
        text = f"The model imports no opset, which {release} requires."
        yield Refusal(text, rule=_OPSET, subject=loading.model, is_echo=True)
    for domain in loading.opsets_beyond(release):
        yield _of_new_opset(loading, release, domain)
    for domain, call in loading.unimported_domains(release).items():
        text = f"is in the domain {quote(domain)}, which the model does not import. {release} needs that."
        advice = "Add the domain to the model's `opset_import`."
        yield Refusal(text, advice, rule=_OPSET, subject=call, is_echo=True)


def _of_new_opset(loading: Loading, release: Release, domain: str) -> Refusal:
    upgrade = _upgrade(loading, release, lambda later: domain not in loading.opsets_beyond(later))
    text = (
        f"The model imports opset {loading.model.opsets[domain]} of {quote(domain_name(domain))}, "
        f"but {release} takes at most {release.opsets[domain]}.{upgrade}"
    )
    return Refusal(text, rule=_OPSET, subject=loading.model, at_most=release.opsets[domain])


def _of_old_opset(model: Model, release: Release) -> Iterator[Refusal]:
    opset = model.opsets.get("", _OLDEST_GUARANTEED_OPSET)
    if opset < _OLDEST_GUARANTEED_OPSET and not all(node.domain for node in model.nodes):
        text = f"The opset is {opset}, but {release} supports opsets from {_OLDEST_GUARANTEED_OPSET} on."
        yield Refusal(text, fails="maybe", rule="runtime-opset-too-old", subject=model)


def _upgrade(loading: Loading, release: Release, takes_version: Callable[[Release], bool]) -> str:
    if not release.has_usual_kernels:
        return ""
    if first := first_release(loading.succeeds_in, after=release):
        return f" The first release to take this model is {spell(first)}."
    if first := first_release(takes_version, after=release):
        return f" The first release to take that is {spell(first)}, but none takes the whole model."
    return " No known release takes it."
