"""What stops `cv2.dnn` from reading or running a model, or makes it compute something else."""

from collections.abc import Iterator, Mapping

from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Node
from onnx_doctor.targets.opencv import version_4, version_5
from onnx_doctor.targets.ports import ports
from onnx_doctor.targets.target import Failure, Refusal, Target, read_table, spell
from onnx_doctor.targets.uses import Site, op_types_of, said_once
from onnx_doctor.text.wording import domain_label

_CUSTOM_LAYER = (
    "Export without this operator, or write a layer for it and pass that to `cv2.dnn_registerLayer`."
)


def refusals(analysis: Analysis, target: Target) -> Iterator[Refusal]:
    """Versions 4 and 5 have different importers and engines. Both read nodes that nothing needs."""
    engine = version_4 if target.resolved < (5, 0) else version_5
    release = spell(target.resolved)
    has = {name: release in own for name, own in read_table(target.path)["operators"].items()}
    for port, info in ports(analysis):
        yield from engine.of_port(port, info)
    causes: dict[Refusal, set[Node]] = {}
    for site in _sites(analysis):
        if not has.get(_key(site.node)):
            found = [_of_operator(site.node, has)]
        else:
            found = [] if site.node in site.frame.skipped else list(engine.of_node(site.op))
        for each in found:
            timed = each._replace(fails=engine.REFUSES_AT) if each.fails == "load" else each
            causes.setdefault(site.placed(timed, analysis)._replace(subject=None), set()).add(site.node)
    for cause, nodes in causes.items():
        count = f" It is one of {len(nodes):,} such nodes{op_types_of(nodes)}." if len(nodes) > 1 else ""
        yield said_once(cause, nodes, count)


def _sites(analysis: Analysis) -> Iterator[Site]:
    """It does not look into local functions."""
    for graph in analysis.model.main_scopes:
        [frame, *_] = analysis.frames.get(graph) or [Frame(graph)]
        yield from (Site(node, frame) for node in graph.nodes)


def _key(node: Node) -> str:
    return f"{node.domain}:{node.op_type}"


def _of_operator(node: Node, has: Mapping[str, bool]) -> Refusal:
    if node.function:
        # It goes by the name, which may be that of one of its own layers.
        fails: Failure = "maybe" if has.get(f":{node.op_type}") else "load"
        cure = "Inline the functions with `onnx.inliner.inline_local_functions`."
        return Refusal(
            "calls a local function, which {runtime} does not read.", cure, fails, "operator-unsupported"
        )
    if _key(node) in has:
        return Refusal("is not among the operators of {runtime}.", _CUSTOM_LAYER, rule="operator-unsupported")
    text = f"is in {domain_label(node.domain)}, and is not known to have a layer in {{runtime}}."
    return Refusal(text, _CUSTOM_LAYER, "maybe", "custom-operator-needs-library", is_echo=True)
