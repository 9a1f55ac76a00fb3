"""Holding a written model against its original, in ONNX Runtime."""

import numpy as np
import onnx
import pytest

from tests.compose.running import EXPORTED, assert_identical, feeds_for, names, run
from tests.models import session

EXPORTS = sorted(EXPORTED.glob("*.onnx"))
each_export = pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)


def sample(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def results(model, feeds):
    """By name. It is given those of `feeds` that it asks for."""
    loaded = session(model)
    given = {name: feeds[name] for name in names(loaded.get_inputs())}
    return dict(zip(names(loaded.get_outputs()), loaded.run(None, given), strict=True))


def assert_same(original, edited, **feeds):
    feeds = feeds or feeds_for(session(original))
    assert_identical(list(run(edited, **feeds).values()), list(results(original, feeds).values()))


def assert_close(got, wanted, tolerance):
    """For results that ONNX Runtime computes with another kernel, or with other roundings to float16."""
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance)


def op_types(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def assert_refused(operation, model, out, match, **options):
    with pytest.raises(ValueError, match=match):
        operation(model, out, **options)
    assert list(out.parent.iterdir()) == []
