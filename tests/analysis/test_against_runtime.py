"""On random graphs, the analysis never contradicts a real run."""

from random import Random

import onnx
import pytest

from onnx_doctor.analysis.algebra.dims import UNKNOWN, substitute
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.analysis.random_graphs import SIZES, Builder


def contradictions(proto, runs):
    """Errors on a graph that runs, and inferred sizes or elements that differ from the real ones."""
    model, is_valid = open_model(proto), onnx_infers(proto)
    for sizes, run in zip(SIZES, runs, strict=True):
        for bindings in (Bindings(), Bindings(dims=sizes)) if run else ():
            analysis = analyse(model, bindings)
            for kind, faults in analysis.faults.items() if is_valid else ():
                yield from (fault.text for fault in faults if fault.certain and kind != "branch-ranks-differ")
            for name, real in run.items():
                info = analysis.info(model.graph.values[name])
                for claimed, actual in ((info.shape, real.shape), (info.data, real.ravel().tolist())):
                    if claimed is not None and not agree(claimed, actual, sizes):
                        yield f"{name} is {actual} at {sizes}, not {claimed}"
                        return


def onnx_infers(proto):
    """ONNX Runtime runs a few graphs that onnx rejects, and those are errors by definition."""
    try:
        onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def agree(claimed, actual, sizes):
    values = [each if isinstance(each, float) else substitute(each, sizes) for each in claimed]
    return len(values) == len(actual) and all(a in (UNKNOWN, b) for a, b in zip(values, actual, strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_random_graph(seed):
    builder = Builder(Random(seed))
    for _ in range(14):
        assert list(contradictions(*builder.grow())) == []
    assert builder.nodes
