"""The FLOPs of each node, for sizes that the user may choose. See `Costs` in `static/facts.d.ts`."""

from collections import Counter
from collections.abc import Iterable, Mapping

from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.assumed_sizes import inferred_at, input_symbols
from onnx_doctor.analysis.cost.data_lengths import Length, with_lengths
from onnx_doctor.analysis.cost.flops import Cost, Costs
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.model.index import Node
from onnx_doctor.viewer.calls import by_call
from onnx_doctor.viewer.structure import Json, group_of

_COUNTED = {
    "NonZero": "matches",
    "Compress": "matches",
    "NonMaxSuppression": "boxes kept",
    "Unique": "distinct values",
}


def describe_costs(
    analysis: Analysis, inspector: Inspector, bindings: Bindings, given: Mapping[str, int]
) -> Json:
    sizes = {name: given.get(_shown(name), size) for name, size in input_symbols(analysis).items()}
    # Formulas may take a symbol to be 1 or more, so the shapes for an empty cache are inferred anew.
    if 0 in sizes.values() and (sized := inferred_at(analysis, sizes)):
        analysis, bindings = sized, sized.bindings
    costs = Costs(analysis, sizes)
    lengths: dict[Length, Counter[Node]] = {}
    if costs.total.flops.number is None:
        analysis, lengths = with_lengths(analysis.model, bindings, sizes, given)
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
                    "label": _label(each, stakes, inspector),
                    "size": given.get(str(each)),
                    "value": inspector.value_ids[each.value],
                }
                for each, stakes in lengths.items()
            ),
        ],
    }


def _label(length: Length, stakes: Counter[Node], inspector: Inspector) -> str:
    """What it counts, and the innermost module that has most of the cost that waits for it."""
    shares: Counter[tuple[str, ...]] = Counter()
    for node, flops in stakes.items():
        path = tuple(filter(None, group_of(inspector.node(node)).split("/")))
        shares.update({path[:depth]: flops for depth in range(1, len(path) + 1)})
    module = max((path for path, share in shares.items() if 2 * share > stakes.total()), key=len, default=())
    noun = _COUNTED.get(length.value.producer.op_type if length.value.producer else "", "length")
    return f"{noun} for {'/'.join(module)}" if module else f"{noun} in {text(length.value.name)}"


def _shown(symbol: str) -> str:
    return text(symbol.removeprefix(ANONYMOUS))


def _flops(calls: Iterable[Cost]) -> int | Json:
    """The count if all calls agree on one, and else what is known to be done in each."""
    counts = {(cost.flops.number, cost.known) for cost in calls}
    if len(counts) == 1 and (number := next(iter(counts))[0]) is not None:
        return number
    return {"least": min((known for _, known in counts), default=0)}
