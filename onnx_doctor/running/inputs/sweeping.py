"""The sizes of one axis at which a model is most likely to go wrong."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.expressions import terms_of
from onnx_doctor.analysis.cost.assumed_sizes import inferred_shapes
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.value_facts import INDEX_TYPES
from onnx_doctor.text.wording import decode

BATCHES = (1, 2, 3, 5)
LENGTHS = (0, 1, 2, 3, 5, 7, 17, 33, 65, 130, 260, 520)
"""Small ones, and then just past each power of two, where windows and traced tables end."""
_MARKS = range(4, 1 << 14)
"""Smaller constants are axes and ranks, and greater ones are open ends or vocabularies."""
_MOST_MARKS = 6
_TORCH_RANGES = "pkg.torch.export.ExportedProgram.range_constraints"


def boundaries(analysis: Analysis, contract: Contract, name: str) -> set[int]:
    """Both sides of each end of what works, and of each size at which a `min` or a test tips over."""
    pattern = contract.pattern(name)
    first, last, step = pattern.lattice
    sizes = {first - 1, first, first + 1, first + step, pattern.least}
    sizes |= {last, last + 1} if last else set()
    sizes |= {
        end
        for part in analysis.bindings.size_sets(analysis.model).get(name, ())
        for end in (part[0], part[-1])
    }
    derived = {dim for shape in inferred_shapes(analysis) for dim in shape} | {
        frame.entered for frame in analysis.live
    }
    tips = {
        tip
        for dim in derived
        if name in dims.symbols(dim)
        for tip in _tipping_points(dim)
        if tip < _MARKS.stop
    }
    return sizes | {tip + beyond for tip in sorted(tips)[-_MOST_MARKS:] for beyond in (-1, 0, 1)}


def _tipping_points(dim: dims.Dim) -> Iterator[int]:
    for atom in (atom for term in terms_of(dim) for atom in term if atom.kind != "symbol"):
        for operand in atom.operands:
            yield from [operand] if isinstance(operand, int) else _tipping_points(operand)


def traced_sizes(analysis: Analysis) -> list[int]:
    """What the export's own sizes may have been: the ranges that torch notes, and the commonest constants."""
    notes = (entry for entry in analysis.model.graph.proto.metadata_props if entry.key == _TORCH_RANGES)
    noted = [int(end) for entry in notes for end in re.findall(r"\b[0-9]{1,9}\b", decode(entry.value))]
    counts: Counter[object] = Counter()
    for node in analysis.model.nodes:
        for info in (analysis.info(value) for value in node.inputs if value and value.constant):
            if info.dtype in INDEX_TYPES and (info.rank or 0) < 2 and len(info.data or ()) in range(1, 7):
                counts.update(info.data)
            elif node.op_type in ("Add", "Mul", "Where", "Slice", "Expand", "And") and (info.rank or 0) > 1:
                counts.update(info.shape or ())
    common = [size for size, _ in counts.most_common() if isinstance(size, int) and size in _MARKS]
    return [*[size for size in noted if size in _MARKS][:_MOST_MARKS], *common[:_MOST_MARKS]]
