"""Where a model's work is. Sizes are assumed for open dimensions, since shares need numbers."""

import heapq
from collections import Counter
from collections.abc import Mapping
from typing import Any

from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.cost.amount import Amount
from onnx_doctor.analysis.cost.assumed_sizes import costed_at, input_symbols
from onnx_doctor.analysis.cost.flops import Costs, Share
from onnx_doctor.analysis.cost.memory import Memory
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.index import Node
from onnx_doctor.stats import rows

_COSTLIEST = 10


def profile(analysis: Analysis, costs: Costs, memory: Memory, *, may_infer: bool) -> dict[str, Any]:
    sizes = input_symbols(analysis)
    if sizes:
        costs, memory = costed_at(analysis, sizes, may_infer=may_infer)
    shares = costs.shares(inside_calls=True)
    known = {node: share.known for node, share in shares.items() if share.known}
    known_per_op_type: Counter[str] = Counter()
    for node, flops in known.items():
        known_per_op_type[node.op_type] += flops
    costliest = heapq.nlargest(_COSTLIEST, known, key=known.__getitem__)
    return {
        "assumed_sizes": {name.removeprefix(ANONYMOUS): size for name, size in sizes.items()},
        "flops": costs.total.flops.number,
        "macs": costs.total.macs.number,
        "peak_activation_bytes": memory.peak(sizes),
        "flops_per_op_type": per_op_type(shares),
        "known_flops_per_op_type": dict(known_per_op_type.most_common()),
        "costliest_nodes": [rows.identity(node) | {"flops": known[node]} for node in costliest],
        "unestimated_nodes": rows.gap_rows(costs),
    }


def per_op_type(shares: Mapping[Node, Share]) -> dict[str, int | None]:
    parts: dict[str, list[Amount]] = {}
    for node, share in shares.items():
        parts.setdefault(node.op_type, []).append(share.flops)
    return {op_type: Amount.sum(amounts).number for op_type, amounts in parts.items()}
