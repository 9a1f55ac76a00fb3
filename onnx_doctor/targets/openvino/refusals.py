"""What stops OpenVINO from reading a model, or from compiling it for the CPU."""

from collections.abc import Iterator, Mapping

from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.model.index import Node
from onnx_doctor.targets.openvino.deviations import DEVIATIONS
from onnx_doctor.targets.openvino.limits import LIMITS
from onnx_doctor.targets.openvino.ranks import unknown_ranks
from onnx_doctor.targets.origins import origins
from onnx_doctor.targets.ports import ports, refusal_of_port
from onnx_doctor.targets.target import Refusal, Target, read_table
from onnx_doctor.targets.type_names import parse_types, type_name
from onnx_doctor.targets.uses import Site
from onnx_doctor.text.wording import domain_label, quote

Rules = Mapping[str, Mapping[str, bool]]

_LACKING_TYPES = parse_types(
    "complex64 complex128 float8e4m3fnuz float8e5m2fnuz int2 uint2 float6e2m3 float6e3m2"
)
_OWN_DOMAINS = ("org.openvinotoolkit", "mmdeploy", "org.pytorch.aten")
"""It has operators in these that no schema describes, so they were not tried."""
_SHARED_DOMAINS = ("", "ai.onnx.contrib", "com.microsoft")
"""In these it may have more than those that were tried."""


def refusals(analysis: Analysis, target: Target) -> Iterator[Refusal]:
    """It drops the nodes that no output needs. It converts a branch that is never taken, and no function."""
    rules: Rules = read_table(target.path)["operators"]
    yield from _of_ports(analysis)
    model, origin_of = analysis.model, origins(analysis)
    dead = {node for nodes in usage(model).dead_ends.values() for node in nodes}
    for graph in model.main_scopes:
        [frame, *_] = analysis.frames.get(graph) or [Frame(graph)]
        for node in graph.nodes:
            if node in dead or graph.owner in dead:
                dead.add(node)
                continue
            site = Site(node, frame)
            refusal = _of_operator(node, rules) or _of_types(site)
            found = [refusal] if refusal else list(_limits(site))
            if not found and frame in analysis.live:
                found += unknown_ranks(site, origin_of)
            yield from (each._replace(subject=node) for each in found)


def _limits(site: Site) -> Iterator[Refusal]:
    node = site.node
    if not node.domain and node not in site.frame.skipped:
        for finders in (LIMITS, DEVIATIONS):
            if node.op_type in finders:
                yield from finders[node.op_type](site.op)


def _of_ports(analysis: Analysis) -> Iterator[Refusal]:
    for port, info in ports(analysis):
        value = port.value
        if info.type_string in _LACKING_TYPES or "map" in (info.kind, info.element and info.element.kind):
            yield refusal_of_port(port, info, "a type that {runtime} does not have")
        elif info.kind == "sequence" and value:
            refusal = refusal_of_port(port, info, "but {runtime} takes sequences only inside a model")
            users = value.consumers if port.role == "input" else [value.producer] if value.producer else []
            # It reads a sequence that is only passed through as a tensor.
            is_used = any(node.op_type.startswith(("Sequence", "SplitTo", "If", "Loop")) for node in users)
            yield refusal if is_used else refusal._replace(fails="maybe")
        elif port.role == "input" and info.kind == "tensor" and info.rank is None:
            text = f"The input {quote(port.name)} has no rank, without which {{runtime}} compiles nothing."
            yield Refusal(text, "Declare its shape.", rule="unknown-rank", subject=port, is_echo=True)


def _of_operator(node: Node, rules: Rules) -> Refusal | None:
    if history := rules.get(f"{node.domain}:{node.op_type}"):
        # An opset that is too old for the operator counts as the first that has it.
        until_now = [has for opset, has in history.items() if int(opset) <= (node.opset or 0)]
        if (until_now or [next(iter(history.values()))])[-1]:
            return None
        if not node.function:
            text = f"has no conversion rule in {{runtime}}{f' at opset {node.opset}' * (len(history) > 1)}."
            return Refusal(text, rule="operator-unsupported")
    if node.domain in _OWN_DOMAINS:
        return None
    if node.function:
        text = "calls a local function, which {runtime} does not read."
        cure = "Inline the functions with `onnx.inliner.inline_local_functions`."
        refusal = Refusal(text, cure, rule="operator-unsupported")
    else:
        text = f"is in {domain_label(node.domain)}, and {{runtime}} needs an extension for it."
        cure = "Load an extension with `Core.add_extension`, or export without this operator."
        refusal = Refusal(text, cure, rule="custom-operator-needs-library", is_echo=True)
    return refusal._replace(fails="maybe") if node.domain in _SHARED_DOMAINS else refusal


def _of_types(site: Site) -> Refusal | None:
    """A type that it lacks is reported where it comes in: at a port, a weight, or the node that makes it."""
    node, info = site.node, site.frame.info
    fed = [value for value in node.inputs if value and not value.initializer]
    if any(info(value).type_string in _LACKING_TYPES for value in fed):
        return None
    for value in (*node.inputs, *node.outputs):
        if value and not value.is_output and (actual := info(value).type_string or "") in _LACKING_TYPES:
            text = f"has {quote(value.name)} as {type_name(actual)}, a type that {{runtime}} does not have."
            return Refusal(text, "Use a wider type.", rule="type-unsupported")
    return None
