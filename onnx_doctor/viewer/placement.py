"""Where a target would run each node. See `Placement` in `static/facts.d.ts`."""

from onnx_doctor.inspection.plain import text
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.runtimes import refusals_by_target
from onnx_doctor.model.index import Node
from onnx_doctor.targets.onnxruntime.fallback import nodes_that_matter
from onnx_doctor.viewer.structure import Json

_VERDICTS = {
    "fallback": "cpu",
    "differs": "doubtful",
    "maybe": "doubtful",
    "run": "refused",
    "load": "refused",
}
"""The gravest last."""


def describe_placements(context: Context) -> dict[str, Json]:
    """By the label of each target."""
    matter = nodes_that_matter(context.analysis)
    placements = {}
    for target, refusals in refusals_by_target(context).items():
        verdicts = {node: "supported" if node in matter else "aside" for node in context.model.nodes}
        whole = []
        for refusal in sorted(refusals, key=lambda each: list(_VERDICTS).index(each.fails)):
            if isinstance(refusal.subject, Node):
                verdicts |= dict.fromkeys(refusal.nodes or [refusal.subject], _VERDICTS[refusal.fails])
            elif refusal.is_fatal:
                whole.append(text(refusal.sentence))
        placements[target.label] = {"nodes": list(verdicts.values()), "refusals": whole}
    return placements
