"""The sizes of each axis at which a model is most likely to go wrong."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.expressions import terms_of
from onnx_doctor.analysis.algebra.size_sets import nearest_size
from onnx_doctor.analysis.cost.assumed_sizes import inferred_shapes
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.value_facts import INDEX_TYPES
from onnx_doctor.running.inputs.sizing import Point, Sizing
from onnx_doctor.running.inputs.usual_sizes import UsualSizes
from onnx_doctor.text.wording import decode

_MOST_ELEMENTS = 1 << 25
"""In any input or activation: the logits of 130 tokens, with a vocabulary of 250,000."""
_BATCHES = (1, 2, 3, 5)
_LENGTHS = (0, 1, 2, 3, 5, 7, 17, 33, 65, 130, 260, 520)
"""Small ones, and then just past each power of two, where windows and traced tables end."""
_MARKS = range(4, 4097)
"""Smaller constants are axes and ranks, and greater ones are open ends or vocabularies."""
_FARTHEST_CUT = 1 << 20
"""A minute of audio. What a traced length cuts off shows only well past it."""
_MOST_MARKS = 6
"""Of each kind, since each costs two or three runs."""
_LONGEST_SHAPE = 6
_TORCH_RANGES = "pkg.torch.export.ExportedProgram.range_constraints"


def swept(sizing: Sizing, usual: UsualSizes, point: Point) -> Iterator[tuple[str, int]]:
    """Each free axis with each size to try, where that is affordable beside the rest of `point`."""
    analysis, solver = sizing.analysis, sizing.solver
    contract = Contract(analysis)
    others = [(other.analysis, Contract(other.analysis), pairs) for other, pairs in sizing.others]
    lengths = {*_LENGTHS, *(size + beyond for size in _traced_sizes(analysis) for beyond in (0, 1))}
    smallest = usual.unbatched(point)
    for name in sizing.free:
        axis, pattern = solver.axes[name], contract.pattern(name)
        wanted = _BATCHES if usual.is_batch(axis) else lengths
        sizes = {size if size in pattern else pattern.rounded(size) for size in wanted}
        sizes |= _boundaries(analysis, contract, name)
        for other, its_contract, pairs in others:
            counterparts = {dims.symbol_name(theirs) for ours, theirs in pairs if ours == axis.symbol}
            sizes = sizes.union(*(_boundaries(other, its_contract, each) for each in counterparts if each))
        if allowed := solver.declared.get(name):
            sizes = {nearest_size(allowed, size) for size in sizes}
            sizes |= {end for part in allowed for end in (part[0], part[-1])}
        for size in sizes:
            elements = sizing.largest_tensor(solver.with_followers(smallest | {name: size}))
            if size >= axis.least and elements <= _MOST_ELEMENTS:
                yield name, size


def _boundaries(analysis: Analysis, contract: Contract, name: str) -> set[int]:
    """Both sides of each end of what works, and of each size at which a `min` or a test tips over."""
    pattern = contract.pattern(name)
    first, last, step = pattern.lattice
    sizes = {first - 1, first, first + 1, first + step, *((last, last + 1) if last else ())}
    derived = {dim for shape in inferred_shapes(analysis) for dim in shape}
    derived |= {frame.entered for frame in analysis.live}
    tips = {tip for dim in derived if name in dims.symbols(dim) for tip in _tipping_points(dim)}
    greatest = sorted(tip for tip in tips if tip in _MARKS)[-_MOST_MARKS:]
    wanted = {size for tip in greatest for size in (tip - 1, tip, tip + 1)}
    wanted.add(2 * max((tip for tip in tips if tip <= _FARTHEST_CUT), default=0) or first)
    return sizes | {size for size in wanted if size in pattern}


def _tipping_points(dim: dims.Dim) -> Iterator[int]:
    for atom in (atom for term in terms_of(dim) for atom in term if atom.kind != "symbol"):
        for operand in atom.operands:
            yield from [operand] if isinstance(operand, int) else _tipping_points(operand)


def _traced_sizes(analysis: Analysis) -> list[int]:
    """What the export's own sizes may have been: the ranges that torch notes, and the commonest constants."""
    notes = (entry for entry in analysis.model.graph.proto.metadata_props if entry.key == _TORCH_RANGES)
    noted = [int(end) for entry in notes for end in re.findall(r"\b[0-9]{1,9}\b", decode(entry.value))]
    counts: Counter[object] = Counter()
    for node in analysis.model.nodes:
        for info in (analysis.info(value) for value in node.inputs if value and value.constant):
            if info.dtype in INDEX_TYPES and info.data and len(info.data) <= _LONGEST_SHAPE:
                counts.update(info.data)
            elif (
                info.shape and len(info.shape) > 1 and is_among(node, {Trait.ELEMENTWISE, "Slice", "Expand"})
            ):
                counts.update(info.shape)
    common = [size for size, _ in counts.most_common() if isinstance(size, int) and size in _MARKS]
    return [*[size for size in noted if size in _MARKS][:_MOST_MARKS], *common[:_MOST_MARKS]]
