"""The FLOPs of each node, for sizes that the user may choose. See `Costs` in `static/facts.d.ts`."""

from collections.abc import Iterable, Mapping

from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.assumed_sizes import input_symbols
from onnx_doctor.analysis.cost.data_lengths import Length, with_lengths
from onnx_doctor.analysis.cost.flops import Cost, Costs
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.viewer.calls import by_call
from onnx_doctor.viewer.structure import Json


def describe_costs(
    analysis: Analysis, inspector: Inspector, bindings: Bindings, given: Mapping[str, int]
) -> Json:
    sizes = {name: given.get(_shown(name), size) for name, size in input_symbols(analysis).items()}
    costs = Costs(analysis, sizes)
    lengths: list[Length] = []
    if costs.total.flops.number is None:
        analysis, lengths = with_lengths(analysis.model, bindings, given)
        costs = Costs(analysis, sizes)

    def own(frame: Frame) -> dict[int, int | Json]:
        return {inspector.node_ids[node]: _flops([costs.in_frame(frame, node)]) for node in frame.graph.nodes}

    return {
        "flops": [
            _flops(costs.in_frame(frame, node) for frame in analysis.frames.get(node.graph, ()))
            for node in analysis.model.nodes
        ],
        "calls": by_call(analysis, inspector, own),
        "sizes": [
            *({"name": _shown(name), "size": size} for name, size in sizes.items()),
            *(
                {
                    "name": text(str(each)),
                    "size": given.get(str(each)),
                    "value": inspector.value_ids[each.value],
                }
                for each in lengths
            ),
        ],
    }


def _shown(symbol: str) -> str:
    return text(symbol.removeprefix(ANONYMOUS))


def _flops(calls: Iterable[Cost]) -> int | Json:
    """The count if all calls agree on one, and else what is known to be done in each."""
    counts = {(cost.flops.number, cost.known) for cost in calls}
    if len(counts) == 1 and (number := next(iter(counts))[0]) is not None:
        return number
    return {"least": min((known for _, known in counts), default=0)}
