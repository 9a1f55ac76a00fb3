"""The opset imports of the model and of its functions."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from onnx import NodeProto, OperatorSetIdProto

from onnx_doctor.analysis.schemas import LATEST_OPSETS, RUNTIME_DOMAINS, signature, signature_of
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.analysis.structure.versions import Importer, importers
from onnx_doctor.editing.editor import Editor, removal, repeats
from onnx_doctor.editing.opsets.imports import import_opset
from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Function, Model, Node, canonical_domain
from onnx_doctor.text.wording import domain_label, listing, quote

LARGEST_VERSION = 2**31 - 1


@check("missing-default-opset", on=lambda context: importers(context.model))
def missing_default_opset(importer: Importer) -> Iterator[Finding]:
    model = importer.owner
    if not isinstance(model, Model) or "" in model.opsets:
        return
    if nodes := importer.nodes.get(""):
        yield Finding(
            model, f"The model imports no opset for the default domain, which {nodes[0].label} is in."
        )
    elif not model.opsets:
        yield Finding(model, "The model imports no opset at all.")


@check("missing-opset-for-domain", on=lambda context: importers(context.model))
def missing_opset_for_domain(importer: Importer, context: Context) -> Iterator[Finding]:
    owner, model = importer.owner, context.model
    for domain, nodes in importer.nodes.items():
        if domain in owner.opsets or (owner is model and not domain):
            continue
        # A function has to agree with the model, and a local function is the same in every version.
        has_one_version = domain in RUNTIME_DOMAINS or all(node.function for node in nodes)
        version = model.opsets.get(domain, 1 if has_one_version else None)
        fix = None if version is None else partial(import_opset, owner, domain, version)
        message = (
            f"{nodes[0].label} is in {domain_label(domain)}, for which {importer.label} imports no opset."
        )
        yield Finding(nodes[0], message, fix=fix)


@check("missing-opset-for-domain", on=whole_model)
def inner_call_without_model_import(model: Model, context: Context) -> Iterator[Finding]:
    reported = set(model.opsets)
    for function in model.functions:  # a call from the main graph is reported as an error
        if any(call.graph.root.is_main for call in function.callers):
            reported.add(function.domain)
    for call in (call for function in model.functions for call in function.calls):
        if (
            call.domain not in reported
            and call.opset is not None
            and call.graph.root in usage(context.model).called
        ):
            reported.add(call.domain)
            message = (
                f"{call.label} is in {domain_label(call.domain)}, which its function imports but the model "
                "does not. ONNX Runtime refuses that."
            )
            fix = partial(import_opset, model, call.domain, call.opset)
            yield Finding(call, message, fix=fix, severity="warning")


@check("function-opset-mismatch", on=lambda context: importers(context.model), needs=["function"])
def function_opset_mismatch(importer: Importer, context: Context) -> Iterator[Finding]:
    function = importer.owner
    if not isinstance(function, Function):
        return
    for domain, nodes in importer.nodes.items():
        own, binding = function.opsets.get(domain), context.shared(_binding_imports).get(domain)
        if binding is None or own in (None, binding.version):
            continue
        if changed := [node for node in nodes if _differs_at(node, binding.version)]:
            operators = listing(dict.fromkeys(node.op_type for node in changed))
            message = (
                f"Function {quote(function.name)} imports opset {own} of {domain_label(domain)} and "
                f"{binding.label} imports {binding.version}, which differ in {operators}."
            )
            is_refused = binding.is_checked and any(node.graph is function for node in changed)
            yield Finding(function, message, severity=None if is_refused else "warning")


class _Binding(NamedTuple):
    """The import of a domain that all functions have to agree with: the first."""

    version: int
    label: str
    is_checked: bool
    """`onnx.checker` overlooks an import that is spelled `ai.onnx`."""


def _binding_imports(context: Context) -> dict[str, _Binding]:
    bindings: dict[str, _Binding] = {}
    for importer in importers(context.model):
        spelled = {opset.domain for opset in importer.entries}
        for domain, version in importer.owner.opsets.items():
            bindings.setdefault(domain, _Binding(version, importer.label, domain in spelled))
    return bindings


def _differs_at(node: Node, opset: int) -> bool:
    own, other = signature_of(node), signature(node.domain, node.op_type, opset)
    return own is not None and (other is None or other.version != own.version)


def _repeated_imports(importer: Importer) -> Iterable[tuple[str, list[OperatorSetIdProto], list[int]]]:
    for group in repeats(importer.entries, lambda opset: canonical_domain(opset.domain)):
        yield canonical_domain(group[0].domain), group, list(dict.fromkeys(opset.version for opset in group))


@check("duplicate-opset-import", on=lambda context: importers(context.model))
def duplicate_opset_import(importer: Importer) -> Iterator[Finding]:
    for domain, group, versions in _repeated_imports(importer):
        if len(versions) == 1:
            _, *copies = sorted(group, key=lambda opset: opset.domain == "ai.onnx")
            message = f"Opset {versions[0]} of {domain_label(domain)} is imported {len(group)} times."
            yield Finding(importer.owner, message, fix=removal(importer.entries, copies))


@check("conflicting-opset-imports", on=lambda context: importers(context.model))
def conflicting_opset_imports(importer: Importer) -> Iterator[Finding]:
    for domain, _, versions in _repeated_imports(importer):
        if len(versions) > 1:
            message = (
                f"Opsets {listing(versions)} of {domain_label(domain)} are imported side by side. "
                f"onnx goes by {importer.owner.opsets[domain]}, and other tools may not."
            )
            yield Finding(importer.owner, message)


@check("opset-too-new", on=lambda context: importers(context.model))
def opset_too_new(importer: Importer) -> Iterator[Finding]:
    for domain, version in importer.owner.opsets.items():
        if (latest := LATEST_OPSETS.get(domain, version)) < version <= LARGEST_VERSION:
            message = (
                f"Opset {version} of {domain_label(domain)} is newer than {latest}, "
                "the last that the installed onnx knows."
            )
            yield Finding(importer.owner, message)


@check("invalid-opset-version", on=lambda context: importers(context.model))
def invalid_opset_version(importer: Importer) -> Iterator[Finding]:
    for opset in importer.entries:
        domain = canonical_domain(opset.domain)
        # Version 0 only does harm where an operator is looked up in it.
        is_looked_up = (
            domain in LATEST_OPSETS and domain in importer.nodes and not importer.owner.opsets[domain]
        )
        if not (1 if is_looked_up else 0) <= opset.version <= LARGEST_VERSION:
            yield Finding(
                importer.owner, f"{opset.version} is no valid opset version for {domain_label(domain)}."
            )


@check("default-domain-spelling", on=lambda context: importers(context.model))
def default_domain_spelling(importer: Importer) -> Iterator[Finding]:
    def respell(protos: Iterable[NodeProto | OperatorSetIdProto], editor: Editor) -> None:
        for proto in protos:
            proto.domain = ""

    nodes = importer.nodes.get("", [])
    if spelled := [node for node in nodes if node.proto.domain]:
        others = f" In all, {len(spelled):,} nodes have it." if len(spelled) > 1 else ""
        message = f"{spelled[0].label} has the domain 'ai.onnx', which on a node must be spelled ''.{others}"
        yield Finding(spelled[0], message, fix=partial(respell, [node.proto for node in spelled]))
    defaults = [opset for opset in importer.entries if not canonical_domain(opset.domain)]
    if (
        nodes
        and isinstance(importer.owner, Function)
        and defaults
        and all(opset.domain for opset in defaults)
    ):
        message = (
            f"Function {quote(importer.owner.name)} imports 'ai.onnx', "
            "which in a function must be spelled ''."
        )
        yield Finding(importer.owner, message, fix=partial(respell, defaults))
